"""What the scheduler knows of each step of a graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from edgekern.graph.graph import Graph
from edgekern.graph.memory import Block
from edgekern.graph.node import Node
from edgekern.graph.streaming.estimates import Estimates
from edgekern.graph.streaming.nodes import Start, Wait
from edgekern.graph.values import Tensor, Value


@dataclass(eq=False, slots=True)
class Step:
    node: Node
    seconds: float
    # Numbers, and pieces of memory. Tensors that take over one another's memory count as one.
    reads: frozenset[Hashable]
    writes: frozenset[Hashable]
    position: int = 0
    # The seconds of the steps before it.
    begins: float = 0.0
    # If it is a start or a wait.
    transfer: Transfer | None = None
    is_start: bool = False


@dataclass(eq=False, slots=True)
class Transfer:
    start: Step
    wait: Step
    seconds: float
    # Those that are in flight when it starts, and so are served first: how many, and their time.
    ahead: int = 0
    seconds_ahead: float = 0.0


def steps_of(graph: Graph, blocks: Mapping[Tensor, Block], estimates: Estimates) -> list[Step]:
    """Of a graph in which each wait follows its start at once."""
    steps: list[Step] = []
    clock = 0.0
    for position, node in enumerate(graph.nodes):
        reads, writes = places(node.reads(), blocks), places(node.outputs, blocks)
        step = Step(node, estimates.step(node), reads, writes, position, clock)
        if isinstance(node, Wait):
            start = steps[-1]
            assert isinstance(start.node, Start)
            start.is_start = True
            start.transfer = step.transfer = Transfer(start, step, estimates.transfer(start.node))
        steps.append(step)
        clock += step.seconds
    return steps


def places(values: Iterable[Value], blocks: Mapping[Tensor, Block]) -> frozenset[Hashable]:
    return frozenset([blocks.get(v.base) or v.base if isinstance(v, Tensor) else v for v in values])
