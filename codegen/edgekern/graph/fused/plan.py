"""How a nest runs on a processor with vectors: its loops, its lanes, and its passes over a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, address, runs
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Checked, Load, Reduce, Term
from edgekern.graph.values import Tensor
from edgekern.ir.types import DType

# The choice of the lanes' axis assumes vectors of this width, whatever the target's.
_TYPICAL_LANES = 8
_MOST_LANES = 16
_FOLDING_LANES_COST = 12
# A value that several passes over a row need is kept in scratch memory if it costs this much.
_WORTH_KEEPING = 5
_MOST_KEPT_BYTES = 16 * 1024
# Each takes a square of floats on the stack.
_MOST_CROSSED = 2

# An axis, standing for the neighbours that were merged into it, and their length together.
Run = tuple[int, int]


@dataclass(frozen=True)
class Plan:
    nest: Nest
    target: Affine
    # Outermost first. The lanes run along one of these, which is the last of its list.
    outer: list[Run]
    reduced: list[Run]
    lane_axis: int | None
    # The reductions that each pass over a row computes.
    passes: list[list[Reduce]]
    # Where each kept value's row starts in scratch memory, in bytes.
    kept: dict[Term, int]
    kept_bytes: int
    # Loads that are contiguous along the last but one of `outer`, and not along the lanes. They are
    # transposed a square at a time.
    crossed: list[Load]


def plan(nest: Nest, output: Tensor) -> Plan:
    target, sources = address(nest.index, output.strides), terms.addresses(nest.value)
    addresses = [target, *sources]

    def in_memory_order(axes: Sequence[int]) -> list[Run]:
        by_steps = sorted(axes, key=lambda axis: [-abs(each.step(axis)) for each in addresses])
        return runs(by_steps, nest.shape, addresses)

    outer = in_memory_order([axis for axis in range(len(nest.shape)) if axis not in nest.reduced])
    reduced = in_memory_order(sorted(nest.reduced))
    varying = terms.varying_axes(nest.value, nest.reduced)
    gathered = {
        axis for term, axes in varying.items() if isinstance(term, Checked) for axis in axes
    }
    candidates = [run for run in (*outer, *reduced) if run[0] not in gathered]
    lanes = min(candidates[::-1], key=partial(_cost_of_lanes, nest, target, sources), default=None)
    across, crossed = _crossing(nest, target, candidates)
    lanes = outer[-1] if crossed else lanes
    for group in (outer, reduced):
        group.sort(key=lambda run: (run == lanes, run == across))

    passes = row_passes(nest.value)
    kept, size = {}, 0
    for term in _shared_between(passes, nest, varying) if lanes in reduced else ():
        row_bytes = nest.row_length // reduced[-1][1] * padded(reduced[-1][1]) * term.dtype.itemsize
        if term.dtype.is_float and term.dtype.bits > 16 and size + row_bytes <= _MOST_KEPT_BYTES:
            kept[term], size = size, size + row_bytes
    return Plan(
        nest, target, outer, reduced, lanes[0] if lanes else None, passes, kept, size, crossed
    )


def padded(length: int) -> int:
    """To whole vectors of any target."""
    return ceil(length / _MOST_LANES) * _MOST_LANES


def _crossing(nest: Nest, target: Affine, candidates: list[Run]) -> tuple[Run | None, list[Load]]:
    long = [run for run in candidates if run[1] >= _TYPICAL_LANES]
    if not nest.reduced and long and target.step(long[-1][0]) == 1:
        loads = [each for each in terms.loads(nest.value) if each.address.step(long[-1][0]) > 1]
        for run in long[:-1]:
            crossed = [
                load
                for load in loads
                if load.address.step(run[0]) == 1
                and load.dtype is DType.FLOAT32
                and not load.picked
            ]
            if crossed:
                return run, crossed[:_MOST_CROSSED]
    return None, []


def _cost_of_lanes(nest: Nest, target: Affine, sources: list[Affine], run: Run) -> float:
    """For each element."""
    axis, length = run
    lanes = min(length, _TYPICAL_LANES)

    def access(address: Affine, each_lane: float) -> float:
        share = 1 if address.axes & nest.reduced else 1 / nest.row_length
        return share * (1 if address.step(axis) in (0, 1) else each_lane * lanes)

    vector = terms.cost(nest.value) + access(target, 2) + sum(access(a, 1.5) for a in sources)
    folding = _FOLDING_LANES_COST / nest.row_length if axis in nest.reduced else 0
    return vector * ceil(length / _TYPICAL_LANES) / length + folding


def row_passes(value: Term) -> list[list[Reduce]]:
    """The reductions, grouped so that each needs only those of earlier groups."""
    depths: dict[Term, int] = {}
    for term in terms.walk(value):
        depths[term] = max(map(depths.__getitem__, term.operands), default=0)
        depths[term] += isinstance(term, Reduce)
    reductions = [term for term in depths if isinstance(term, Reduce)]
    return [[r for r in reductions if depths[r] == d + 1] for d in range(depths[value])]


def _shared_between(
    passes: list[list[Reduce]], nest: Nest, varying: dict[Term, frozenset[int]]
) -> list[Term]:
    """The costly values along a row that a pass takes from an earlier one."""
    computed: set[Term] = set()
    shared: dict[Term, None] = {}

    def is_per_row(term: Term) -> bool:
        return not varying[term] & nest.reduced

    def is_worth_keeping(term: Term) -> bool:
        work = (t.cost for t in terms.walk(term, stop=is_per_row) if not is_per_row(t))
        return term in computed and sum(work) >= _WORTH_KEEPING

    for roots in (*([r.operands[0] for r in each] for each in passes), [nest.value]):
        needed = terms.walk(*roots, stop=lambda t: is_per_row(t) or is_worth_keeping(t))
        shared.update(dict.fromkeys(filter(is_worth_keeping, needed)))
        computed.update(term for term in needed if not is_per_row(term))
    return list(shared)
