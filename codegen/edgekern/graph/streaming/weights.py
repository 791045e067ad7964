"""The constants that could stream, and what streaming each one would cost."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from edgekern.graph.graph import Model
from edgekern.graph.node import Node
from edgekern.graph.rounding import round_up
from edgekern.graph.streaming.estimates import Estimates
from edgekern.graph.streaming.image import digest_of
from edgekern.graph.streaming.rows import fetched_bytes
from edgekern.graph.values import Space, Tensor


@dataclass(eq=False)
class Weight:
    """All the constants that have the same bytes."""

    tensor: Tensor
    # With its alignment, as is `traffic`.
    size: int
    # In seconds of computing: when a step first needs it.
    due: float
    # What would be fetched of it, if each method ran once.
    traffic: int = 0


@dataclass(frozen=True)
class Demand:
    # By base.
    weights: dict[Tensor, Weight]
    # Those that each step reads. A step that reads none is not here.
    steps: dict[Node, list[Weight]]
    # The bytes that each of them would have to fetch.
    loads: dict[Node, int]
    # Of all the steps.
    seconds: float

    @cached_property
    def distinct(self) -> list[Weight]:
        """In the order that they are first needed."""
        return list(dict.fromkeys(self.weights.values()))

    @cached_property
    def size(self) -> int:
        return sum(weight.size for weight in self.distinct)

    @cached_property
    def largest_step(self) -> int:
        return max(self.loads.values(), default=0)


def demand_of(model: Model, estimates: Estimates, alignment: int) -> Demand:
    weights: dict[Tensor, Weight] = {}
    by_digest: dict[bytes, Weight] = {}
    steps: dict[Node, list[Weight]] = {}
    loads: dict[Node, int] = {}
    clock = 0.0
    for graph in model.graphs():
        before: dict[Weight, int] = {}
        for node in graph.nodes:
            needs: dict[Weight, int] = {}
            bases = _streamable(node)
            rows = fetched_bytes(node) if bases else {}
            for base in bases:
                if base not in weights:
                    new = Weight(base, round_up(base.nbytes, alignment), clock)
                    weights[base] = by_digest.setdefault(digest_of(base), new)
                weight = weights[base]
                needs[weight] = round_up(rows.get(base, base.nbytes), alignment)
                if base in rows or before.get(weight) != weight.size:
                    weight.traffic += needs[weight]
            if needs:
                steps[node], loads[node], before = list(needs), sum(needs.values()), needs
            clock += estimates.step(node)
    return Demand(weights, steps, loads, clock)


def _streamable(node: Node) -> list[Tensor]:
    bases = dict.fromkeys(value.base for value in node.reads() if isinstance(value, Tensor))
    constants = (base for base in bases if base.data is not None and base.space is Space.MAIN)
    return [base for base in constants if base.nbytes]
