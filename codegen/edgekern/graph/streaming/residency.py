"""Which weights stream, when not all of them fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from edgekern.graph.streaming.weights import Demand, Weight

# Room for buffers, in the weights of the largest step: one in use and one on its way, and more if
# that takes only a share of the memory.
_FEWEST_BUFFERS, _MOST_BUFFERS, _BUFFERS_SHARE = 2, 5, 4
# A weight that is this much smaller than the largest step's is not worth a transfer.
_SMALL = 32
_BISECTIONS = 20


def streamed_sets(demand: Demand, spare: int) -> Iterator[set[Weight]]:
    """The best first. `spare` are the bytes that activations leave of the budget."""
    weights = demand.distinct
    total = sum(weight.size for weight in weights)
    if total <= spare:
        yield set()

    tables = sorted((w for w in weights if w.traffic < w.size), key=_cost)
    needed = total
    for count, table in enumerate(tables, 1):
        needed -= table.size - table.traffic
        if needed <= spare:
            yield set(tables[:count])
            break

    step = demand.largest_step
    room = max(_FEWEST_BUFFERS * step, min(_MOST_BUFFERS * step, spare // _BUFFERS_SHARE))
    if room < spare:
        yield _all_but(spare - room, demand, tables, room)
    yield set(weights)


def _cost(weight: Weight) -> tuple[float, int]:
    """The bytes to fetch for each that streaming it frees; and large before small."""
    return weight.traffic / weight.size, -weight.size


def _all_but(resident: int, demand: Demand, tables: Sequence[Weight], room: int) -> set[Weight]:
    weights = demand.distinct
    excess = sum(weight.size for weight in weights) - resident
    plain = [w for w in weights if w.traffic == w.size and w.size * _SMALL >= demand.largest_step]
    wanted = excess - sum(table.size for table in tables)
    streamed = {*tables, *_spread(plain, wanted, demand.seconds, lead=room // 3)}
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


def _spread(weights: Sequence[Weight], wanted: int, end: float, lead: int) -> list[Weight]:
    """Weights of `wanted` bytes or more, which the slowest steady transfer brings in time.

    They are picked from the last step back, and always `lead` bytes beyond an even share. So the
    transport is that far ahead of the steps, and the first steps find their weights resident.
    """

    def picked(rate: float) -> tuple[list[Weight], int]:
        chosen, size = [], 0
        for weight in reversed(weights):
            if size < min(wanted, lead + rate * (end - weight.due)):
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
