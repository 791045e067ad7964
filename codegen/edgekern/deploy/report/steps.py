"""What the report says of each step."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from edgekern.deploy.compiler import Compiled
from edgekern.deploy.image import Image
from edgekern.graph.calls import Call
from edgekern.graph.node import Node, Origin
from edgekern.graph.printer import describe
from edgekern.graph.streaming.nodes import Start, Wait
from edgekern.graph.values import Number, Tensor
from edgekern.graph.view import View
from edgekern.model import ScalarType


@dataclass(frozen=True)
class Step:
    number: int
    kernel: str
    # The C++ name, which equal steps share.
    function: str
    outputs: list[str]
    origins: tuple[Origin, ...]
    weight_bytes: int
    is_streamed: bool
    # None if there is no function of its own, or it was not built.
    code_bytes: int | None
    # Why it is a call of the library, if it is.
    fallback: str
    is_free: bool


def describe_steps(compiled: Compiled, image: Image | None) -> dict[Node, Step]:
    """All but those of transfers, which the timeline shows."""
    buffers = {node.output for node in compiled.model.nodes() if isinstance(node, Start)}
    functions = {node: _function(node, compiled) for node in compiled.model.nodes()}
    names = set(filter(None, functions.values()))
    sizes = image.bytes_by_identifier(names) if image else Counter[str]()
    return {
        node: Step(
            number=number,
            kernel=node.kernel,
            function=function,
            outputs=[describe(value) for value in node.outputs],
            origins=node.origins,
            weight_bytes=0 if isinstance(node, View) else _weight_bytes(node, buffers),
            is_streamed=not buffers.isdisjoint(_bases(node)),
            code_bytes=sizes.get(function),
            fallback=_why_library(node, compiled) if isinstance(node, Call) else "",
            is_free=isinstance(node, View),
        )
        for number, (node, function) in enumerate(functions.items())
        if not isinstance(node, Start | Wait)
    }


def _function(node: Node, compiled: Compiled) -> str:
    if isinstance(node, Call) and node.binding:
        return compiled.library_functions[node.operator, node.binding.number]
    return compiled.functions[node].name if node in compiled.functions else ""


def _weight_bytes(node: Node, buffers: set[Tensor]) -> int:
    return sum(base.nbytes for base in _bases(node) if base.data is not None or base in buffers)


def _bases(node: Node) -> set[Tensor]:
    return {value.base for value in node.reads() if isinstance(value, Tensor)}


def _why_library(call: Call, compiled: Compiled) -> str:
    if not call.is_standard and call.binding:
        return f"Its kernel comes from {call.binding.library}, and fusion never bypasses that."
    values = [*call.reads(), *call.outputs]
    if any(isinstance(value, Number) or value.is_dynamic for value in values):
        return "A size or a number is known only at run time."
    if disabled := compiled.job.options.disabled_passes:
        return f"No pass that ran replaces it. These are off: {', '.join(sorted(disabled))}."
    if any(isinstance(value, Tensor) and value.dtype is ScalarType.Float for value in values):
        return "No pass specialises this operator with these arguments."
    dtypes = dict.fromkeys(value.dtype.name for value in values if isinstance(value, Tensor))
    return f"No pass specialises this operator for {', '.join(dtypes)}."
