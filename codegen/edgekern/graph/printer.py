"""A graph as text, for dumps."""

from __future__ import annotations

from dataclasses import fields, is_dataclass

import numpy as np

from edgekern.graph.calls import Call
from edgekern.graph.fused.epilogue import Epilogue
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.text import formula
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.values import Number, Space, Tensor, Value


def to_text(graph: Graph) -> str:
    names: dict[Value, str] = {}

    def name(value: Value) -> str:
        return names.setdefault(value, f"%{len(names)}.{value.name}")

    def declared(value: Value) -> str:
        text = f"{name(value)}: {describe(value)}"
        if isinstance(value, Tensor) and value.window:
            text += f" in {name(value.base)} + {value.offset} by {list(value.strides)}"
        return text

    def held(item: object, seen: dict[int, int]) -> str:
        if isinstance(item, Tensor | Number):
            is_constant = isinstance(item, Tensor) and item.base.data is not None
            return declared(item) if is_constant else name(item)
        if isinstance(item, Nest | Epilogue):
            return formula(item, name)
        if isinstance(item, np.ndarray):
            return f"{item.dtype}{list(item.shape)}"
        if isinstance(item, tuple | list):
            return f"[{', '.join(held(part, seen) for part in item)}]"
        if isinstance(item, dict):
            return ", ".join(f"{key}={held(part, seen)}" for key, part in item.items())
        if is_dataclass(item) and type(item).__module__.startswith("edgekern.graph."):
            if id(item) in seen:
                return f"#{seen[id(item)]}"
            number = seen[id(item)] = len(seen)
            parts = (held(getattr(item, field.name), seen) for field in fields(item))
            return f"{type(item).__name__}#{number}({', '.join(parts)})"
        return repr(item) if isinstance(item, str) else str(getattr(item, "name", item))

    def line(node: Node) -> str:
        title = node.operator if isinstance(node, Call) else type(node).__name__
        settings = node.arguments if isinstance(node, Call) else node.settings()
        return f"  {', '.join(map(declared, node.outputs))} = {title}({held(settings, {})})"

    lines = [f"graph {graph.name!r}({', '.join(map(declared, graph.inputs))}):"]
    lines += map(line, graph.nodes)
    lines += (f"  {name(r.variable)} <- {held(r.value, {})}" for r in graph.results)
    return "\n".join(lines) + "\n"


def describe(value: Value) -> str:
    """As in `Float[1, 3, 8, 8] order [0, 2, 3, 1]`."""
    if isinstance(value, Number):
        return value.kind.__name__
    text = f"{value.dtype.name}{'<=' if value.is_dynamic else ''}{list(value.shape)}"
    if value.base.space is not Space.MAIN:
        text += f" on {value.base.space.value}"
    is_plain = value.window or list(value.order) == sorted(value.order)
    return text if is_plain else f"{text} order {list(value.order)}"
