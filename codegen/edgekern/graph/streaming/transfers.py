"""Gives a model its transfers, in the order that loads each step's weights and then computes."""

from __future__ import annotations

import copy
import heapq
from collections.abc import Collection, Iterator
from dataclasses import replace

from edgekern.graph.graph import Graph, Model
from edgekern.graph.node import Node
from edgekern.graph.streaming.nodes import Start, Wait, arrived
from edgekern.graph.streaming.rows import by_rows, fetched_bytes
from edgekern.graph.streaming.weights import Demand, Weight
from edgekern.graph.values import Space, Tensor, Value
from edgekern.graph.view import View


def with_transfers(model: Model, demand: Demand, streamed: Collection[Weight]) -> Model:
    """A copy, which shares the nodes that stay as they are."""
    twins = {weight: replace(weight.tensor, space=Space.SLOW) for weight in streamed}
    sources = {base: twins[weight] for base, weight in demand.weights.items() if weight in twins}

    def nodes(graph: Graph) -> Iterator[Node]:
        loader = _Loader(sources)
        for node in graph.nodes:
            is_resident = twins.keys().isdisjoint(demand.steps.get(node, ()))
            yield from [node] if is_resident else loader.steps_for(node)

    methods = [
        replace(
            method,
            parts=[
                replace(part, nodes=list(nodes(part))) if isinstance(part, Graph) else part
                for part in method.parts
            ],
        )
        for method in model.methods
    ]
    return replace(model, methods=methods)


class _Loader:
    """For one graph."""

    def __init__(self, sources: dict[Tensor, Tensor]) -> None:
        self._sources = sources
        # By source, for the last step that had any. The next one need not fetch them again.
        self._held: dict[Tensor, Wait] = {}

    def steps_for(self, node: Node) -> list[Node]:
        if isinstance(node, View):
            # Its readers get windows on a buffer instead.
            return []
        tables = {t: self._sources[t] for t in fetched_bytes(node) if t in self._sources}
        steps = by_rows(node, tables) if tables else [node]
        return [new for step in steps for new in self._with_whole_weights(step)]

    def _with_whole_weights(self, node: Node) -> list[Node]:
        steps: list[Node] = []
        waits: dict[Tensor, Wait] = {}
        windows: dict[Value, Value] = {}
        for value in node.reads():
            if isinstance(value, Tensor) and (source := self._sources.get(value.base)):
                if source not in waits and source not in self._held:
                    buffer = Tensor(source.name, source.dtype, source.shape, source.order)
                    self._held[source] = Wait(outputs=[], origins=(), buffer=buffer, held=())
                    steps += Start(outputs=[buffer], origins=(), source=source), self._held[source]
                waits[source] = wait = self._held[source]
                windows[value] = arrived(value, wait.buffer)
                wait.outputs.append(windows[value])
        if waits:
            self._held, node = waits, copy.copy(node)
            node.replace_reads(lambda value: windows.get(value, value))
        return [*steps, node]


def number_slots(model: Model) -> int:
    """Gives each transfer the lowest slot that is free, and returns how many there are."""
    count = 0
    free: list[int] = []
    taken: dict[Tensor, int] = {}
    for node in model.nodes():
        if isinstance(node, Start):
            if not free:
                free.append(count)
                count += 1
            node.slot = taken[node.output] = heapq.heappop(free)
        elif isinstance(node, Wait):
            node.slot = taken.pop(node.buffer)
            heapq.heappush(free, node.slot)
    return count
