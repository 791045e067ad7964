"""When each step and each transfer of a method would run, by the estimates.

Steps run one after another, and so do transfers, in the order that they start. Each part of a
method with control flow counts once.
"""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.memory import MemoryPlan
from edgekern.graph.node import Node
from edgekern.graph.streaming.estimates import Estimates
from edgekern.graph.streaming.nodes import Start, Wait
from edgekern.graph.values import Tensor


@dataclass(frozen=True, slots=True)
class Span:
    node: Node
    # In seconds from the call.
    begins: float
    ends: float
    # For a step: the bytes of activations and buffers that are live.
    live: int = 0


@dataclass(frozen=True)
class Timeline:
    # A wait's lasts for as long as it holds the steps up.
    steps: list[Span]
    # Each has its start for a node.
    transfers: list[Span]

    @property
    def seconds(self) -> float:
        return self.steps[-1].ends if self.steps else 0.0

    @property
    def exposed(self) -> float:
        """The seconds in which nothing computes."""
        return sum(span.ends - span.begins for span in self.steps if isinstance(span.node, Wait))


def timeline_of(plan: MemoryPlan, estimates: Estimates) -> Timeline:
    steps, transfers = [], []
    arrivals: dict[Tensor, float] = {}
    clock = idle_from = 0.0
    for node, live in zip(plan.steps, plan.live_bytes, strict=True):
        if node is None:
            continue
        ends = clock + estimates.step(node)
        if isinstance(node, Start):
            begins = max(clock, idle_from)
            arrivals[node.output] = idle_from = begins + estimates.transfer(node)
            transfers.append(Span(node, begins, idle_from))
        elif isinstance(node, Wait):
            ends = max(clock, arrivals[node.buffer])
        steps.append(Span(node, clock, ends, live))
        clock = ends
    return Timeline(steps, transfers)
