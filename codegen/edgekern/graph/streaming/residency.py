"""Which weights stream, when not all of them fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from edgekern.graph.node import Node
from edgekern.graph.streaming.weights import Demand, Weight

# Room for buffers, in a step's weights: one in use and one on its way, and more to even out the
# pace. Three may take half of the spare memory, four a third, and five a quarter.
_FEWEST_BUFFERS, _MOST_BUFFERS = 2, 5
# A weight that is this much smaller than the largest step's is not worth a transfer.
_SMALL = 32
_BISECTIONS = 20


@dataclass(frozen=True)
class Residency:
    demand: Demand
    # The bytes that the arena leaves of the budget.
    spare: int
    # Those of the arena that are free at each step.
    headroom: Mapping[Node, int]

    @property
    def can_overlap(self) -> bool:
        """Whether there is room for a transfer to run beside each step."""
        return min(self.demand.size, self._room(_FEWEST_BUFFERS)) <= self.spare

    def streamed_sets(self) -> Iterator[set[Weight]]:
        """The best first. Packing shows which of them fit."""
        weights, needed = self.demand.distinct, self.demand.size
        if needed <= self.spare:
            yield set()

        tables = sorted((w for w in weights if w.traffic < w.size), key=_cost)
        for count, table in enumerate(tables, 1):
            needed -= table.size - table.traffic
            if needed <= self.spare:
                yield set(tables[:count])
                break

        counts = range(_MOST_BUFFERS, _FEWEST_BUFFERS, -1)
        modest = (n for n in counts if self._room(n) * (n - 1) <= self.spare)
        buffers = next(modest, _FEWEST_BUFFERS)
        if (resident := self.spare - self._room(buffers)) > 0:
            yield self._all_but(resident, tables, lead=buffers * self.demand.largest_step // 3)
        yield set(weights)

    def _room(self, buffers: int) -> int:
        """By how much the arena must grow, to hold so many times each step's weights."""
        loads = self.demand.loads.items()
        return max([0, *(buffers * load - self.headroom[node] for node, load in loads)])

    def _all_but(self, resident: int, tables: Sequence[Weight], lead: int) -> set[Weight]:
        weights, excess = self.demand.distinct, self.demand.size - resident
        least = self.demand.largest_step // _SMALL
        plain = [weight for weight in weights if weight.traffic == weight.size >= least]
        wanted = excess - sum(table.size for table in tables)
        streamed = {*tables, *_spread(plain, wanted, self.demand.seconds, lead)}
        excess -= sum(weight.size for weight in streamed)
        by_cost = sorted(weights, key=_cost)
        for weight in by_cost:
            if excess > 0 and weight not in streamed:
                streamed.add(weight)
                excess -= weight.size
        for weight in reversed(by_cost):
            if weight in streamed and excess + weight.size <= 0:
                streamed.remove(weight)
                excess += weight.size
        return streamed


def _cost(weight: Weight) -> tuple[float, int]:
    """The bytes to fetch for each that streaming it frees; and large before small."""
    return weight.traffic / weight.size, -weight.size


def _spread(weights: Sequence[Weight], wanted: int, end: float, lead: int) -> list[Weight]:
    """Weights of `wanted` bytes or more, which the slowest steady transfer brings in time.

    They are picked from the last step back, and always `lead` bytes beyond an even share. So the
    transport is that far ahead of the steps, and the first steps find their weights resident.
    """

    def picked(rate: float) -> tuple[list[Weight], int]:
        chosen, size = [], 0
        for weight in reversed(weights):
            if size < wanted and size < lead + rate * (end - weight.due):
                chosen.append(weight)
                size += weight.size
        return chosen, size

    if wanted <= 0 or not weights:
        return []
    low, high = 0.0, wanted / max(end - weights[-1].due, end * 1e-4, 1e-12)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if picked(middle)[1] >= wanted else (middle, high)
    return picked(high)[0]
