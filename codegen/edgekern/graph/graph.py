"""A model is methods; a method is graphs and jumps; a graph is pure, straight-line code.

Passes see one graph at a time. Whatever outlives a graph is a *variable* of the method: an input,
an output, a mutable buffer, or a value that crosses a jump. A graph reads variables as its inputs,
and assigns them all at once when it ends.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from edgekern.graph.node import Node, Origin
from edgekern.graph.values import Array, Number, Tensor, Value


@dataclass(eq=False)
class Result:
    variable: Value
    value: Value | bool | int | float


@dataclass(eq=False)
class Graph:
    # As in "forward", or "forward.2" for a part of a method with control flow.
    name: str
    # Variables. Their layouts are fixed.
    inputs: list[Value] = field(default_factory=list)
    # Each after those whose outputs it reads. Constants have no node.
    nodes: list[Node] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    def producers(self) -> dict[Value, Node]:
        return {value: node for node in self.nodes for value in node.outputs}

    def readers(self) -> dict[Value, list[Node | Result]]:
        """Empty for a value that nothing reads."""
        readers: dict[Value, list[Node | Result]] = defaultdict(list)
        for node in self.nodes:
            for value in node.reads():
                readers[value].append(node)
        for result in self.results:
            if isinstance(result.value, Tensor | Number):
                readers[result.value].append(result)
        return readers

    def replace_reads(self, replacements: Mapping[Value, Value]) -> None:
        """Costs one walk over the graph, so collect the replacements first."""
        for node in self.nodes:
            node.replace_reads(lambda value: replacements.get(value, value))
        for result in self.results:
            if isinstance(result.value, Tensor | Number):
                result.value = replacements.get(result.value, result.value)


@dataclass(eq=False)
class Jump:
    """Goes on at `Method.parts[target]` unless the variable, or each of its elements, is true."""

    condition: Value | bool
    target: int


Part: TypeAlias = Graph | Jump


@dataclass(eq=False)
class Method:
    name: str
    # Text and None are constants, and need no variable.
    inputs: list[Value | str | None]
    outputs: list[Value | str | None]
    parts: list[Part]
    # The inputs that export took for constants, and so may have no other value.
    fixed: dict[Number, bool | int | float] = field(default_factory=dict)
    # What the `.pte` itself plans for its tensors.
    planned_bytes: int = 0
    # All that the `.pte` makes, whatever has become of them.
    calls: tuple[Origin, ...] = ()

    @property
    def port_bytes(self) -> int:
        """Of the inputs and outputs, which are the caller's."""
        return sum(v.nbytes for v in (*self.inputs, *self.outputs) if isinstance(v, Tensor))

    def graphs(self) -> Iterator[Graph]:
        return (part for part in self.parts if isinstance(part, Graph))


@dataclass(eq=False)
class Model:
    # Of the `.pte`, as the user spelt it.
    path: str
    methods: list[Method]
    # The mutable buffers, which last from call to call, with their first values. None means zeros.
    state: dict[Tensor, Array | None]

    def graphs(self) -> Iterator[Graph]:
        return (graph for method in self.methods for graph in method.graphs())

    def nodes(self) -> Iterator[Node]:
        return (node for graph in self.graphs() for node in graph.nodes)
