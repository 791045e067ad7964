"""Puts the work of one loop in place of another's loads of its output."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, along, combined, identity
from edgekern.graph.fused.arithmetic import simplified
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest, digit_axes
from edgekern.graph.fused.terms import Load, Term
from edgekern.graph.values import Shape, Tensor

# More would make long code for little gain.
_MOST_NESTS = 8


def inlined(producer: Loop, nests: Sequence[Nest]) -> tuple[Nest, ...] | None:
    """A nest falls into parts if it reads what several of the producer's write.

    None if some element's place in the producer is not linear in the reader's axes.
    """
    done, pending = [], list(reversed(nests))
    while pending:
        nest = pending.pop()
        load = _first_load(nest, producer.output)
        if load is None:
            done.append(nest)
            continue
        if load.picked:
            return None
        parts = [p for source in producer.nests if (p := _part(nest, source, producer.output))]
        # Each part is right where it is defined, and no two overlap. So this proves the whole.
        if sum(part.written for part in parts) != nest.written:
            return None
        pending += reversed(parts)
        if len(done) + len(pending) > max(_MOST_NESTS, len(nests)):
            return None
    return tuple(done)


def _first_load(nest: Nest, tensor: Tensor) -> Load | None:
    return next((load for load in terms.loads(nest.value) if load.tensor is tensor), None)


def _part(nest: Nest, source: Nest, tensor: Tensor) -> Nest | None:
    """The points whose first load of the tensor `source` serves, with its value for that load."""
    while (load := _first_load(nest, tensor)) and (split := _needed_split(load, nest, source)):
        nest = nest.split(*split)
    assert load
    digits = _digits(load, source)
    box = _box(nest.shape, [(d, 1 if axis is None else source.shape[axis]) for axis, d in digits])
    if box is None or any(len(box[axis]) < nest.shape[axis] for axis in nest.reduced):
        return None
    shape = tuple(map(len, box))
    inside = [each + span.start for each, span in zip(identity(shape), box, strict=True)]
    index = tuple(each.at(inside) for each in load.index)
    nest = nest.moved(shape, inside) if shape != nest.shape else nest
    positions = {axis: digit.at(inside) for axis, digit in digits if axis is not None}
    if source.reduced:
        bound = _with_reduced_axes(nest, source, positions)
        if bound is None:
            return None
        nest = bound
    value = terms.moved(
        source.value, [positions.get(a, Affine()) for a in range(len(source.shape))]
    )

    def substitute(term: Term) -> Term:
        is_it = isinstance(term, Load) and term.tensor is tensor and term.index == index
        return value if is_it else term

    return replace(nest, value=terms.rewritten(terms.rewritten(nest.value, substitute), simplified))


def _needed_split(load: Load, nest: Nest, source: Nest) -> tuple[int, int] | None:
    """Of an axis that runs through several of the source's."""
    for read, written in zip(load.index, source.index, strict=True):
        for _, factor in written.steps:
            for axis, step in read.steps:
                inner, rest = divmod(factor, abs(step))
                if not rest and 1 < inner < nest.shape[axis] and nest.shape[axis] % inner == 0:
                    return axis, inner
    return None


def _digits(load: Load, source: Nest) -> list[tuple[int | None, Affine]]:
    """The load's index in the source's axes. What is left over, under None, must come to 0."""
    digits: list[tuple[int | None, Affine]] = []
    for read, written in zip(load.index, source.index, strict=True):
        steps, offset, start = dict(read.steps), read.offset, written.offset
        for axis, factor in sorted(written.steps, key=lambda step: -step[1]):
            own = tuple((a, steps.pop(a) // factor) for a in [*steps] if steps[a] % factor == 0)
            digits.append((axis, Affine(offset // factor - start // factor, own)))
            offset, start = offset % factor, start % factor
        digits.append((None, Affine(offset - start, tuple(steps.items()))))
    return digits


def _box(shape: Shape, limits: list[tuple[Affine, int]]) -> list[range] | None:
    """Some points at which each number is at least 0 and below its limit: usually all of them."""
    box = [range(size) for size in shape]
    for number, limit in limits:
        axis, step = max(number.steps, key=lambda each: abs(each[1]), default=(0, 0))
        low, high = combined([(1, number), (-step, along(axis))]).bounds(shape)
        if step:
            # Where 0 <= low + step * position, and high + step * position < limit.
            least, most = (-low, limit - 1 - high) if step > 0 else (high - limit + 1, low)
            first, stop = -(-least // abs(step)), most // abs(step) + 1
            box[axis] = range(max(box[axis].start, first), min(box[axis].stop, stop))
        elif not 0 <= low < limit:
            return None
    return box if all(box) else None


def _with_reduced_axes(nest: Nest, source: Nest, positions: dict[int, Affine]) -> Nest | None:
    """Finds the reader's axes for the source's reductions to fold over, and adds to `positions`."""
    own = sorted(source.reduced)
    rows = {a for axis, each in positions.items() if axis not in own for a in each.axes}
    free = [axis for axis, size in enumerate(nest.shape) if size > 1 and axis not in rows]
    if own[0] not in positions:
        if not free:
            free = [len(nest.shape) + i for i in range(len(own))]
            nest = replace(nest, shape=(*nest.shape, *(source.shape[axis] for axis in own)))
        # Each of the source's axes takes as many of the free ones as make up its size.
        rest = list(free)
        for axis in reversed(own):
            positions[axis], size = Affine(), 1
            while rest and size < source.shape[axis]:
                positions[axis] = combined([(1, positions[axis]), (size, along(rest[-1]))])
                size *= nest.shape[rest.pop()]
    found = [digit_axes(positions[axis], nest.shape, source.shape[axis]) for axis in own]
    if None in found or sorted(chain.from_iterable(filter(None, found))) != free:
        return None
    reduced = frozenset(free)
    return replace(nest, reduced=reduced) if nest.reduced in (reduced, frozenset()) else None
