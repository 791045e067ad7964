"""Makes equal calls on the same operands only once, and merges equal small constants."""

from __future__ import annotations

from collections.abc import Hashable

from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor, Value

# Weights are not worth comparing. Masks and tables that each layer builds for itself are.
_LARGEST_COMPARED_BYTES = 1 << 18


def merge_common(graph: Graph, setting: Setting) -> None:
    replacements: dict[Value, Value] = {}
    constants: dict[Hashable, Tensor] = {}
    calls: dict[Hashable, Call] = {}

    def merged(value: Value) -> Value:
        if value not in replacements and isinstance(value, Tensor) and value.data is not None:
            is_small = value.nbytes <= _LARGEST_COMPARED_BYTES
            key = (_type(value), value.data.tobytes()) if is_small else value
            replacements[value] = constants.setdefault(key, value)
        return replacements.get(value, value)

    kept = []
    for node in graph.nodes:
        node.replace_reads(merged)
        if isinstance(node, Call) and node.is_static and not node.has_effects:
            key = (node.operator, _key((*node.arguments.items(),)), *map(_type, node.outputs))
            if (first := calls.setdefault(key, node)) is not node:
                replacements.update(zip(node.outputs, first.outputs, strict=True))
                first.origins += node.origins
                continue
        kept.append(node)
    graph.nodes = kept
    graph.replace_reads(replacements)


def _type(value: Value) -> Hashable:
    return (value.dtype, value.shape, value.order) if isinstance(value, Tensor) else value


def _key(argument: object) -> Hashable:
    """Keeps apart what Python calls equal, such as 1 and 1.0, or 0.0 and -0.0."""
    if isinstance(argument, tuple | list):
        return (*map(_key, argument),)
    return argument if isinstance(argument, Tensor) else repr(argument)
