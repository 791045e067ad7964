"""Runs a loop at build time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, Index, address
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest, strides_for
from edgekern.graph.fused.numpy_ops import compute, function_of
from edgekern.graph.fused.terms import Apply, Checked, Literal, Load, Position, Reduce, Term
from edgekern.graph.numpy_dtypes import NUMPY_ELEMENTS
from edgekern.graph.values import NUMPY_DTYPES, Array, Shape, Tensor


class _Fails(Exception):
    """That is for the model to report when it runs."""


def evaluate(loop: Loop, arrays: Mapping[Tensor, Array]) -> Array | None:
    """None if the loop would fail. A view of an operand shares its memory."""
    output = loop.output
    if len(loop.nests) == 1 and (load := loop.nests[0].copied):
        source = arrays[load.tensor]
        steps = address(load.index, source.strides)
        if (strides := strides_for(loop.nests[0].index, steps, [0] * output.rank)) is not None:
            return as_strided(_from_first(source, load.index), output.shape, strides)
    result = np.empty(output.shape, NUMPY_DTYPES[output.dtype])
    try:
        for nest in loop.nests:
            run_nest(nest, arrays, result)
    except _Fails:
        return None
    return result


def run_nest(nest: Nest, arrays: Mapping[Tensor, Array], output: Array) -> None:
    order = terms.walk(nest.value)
    uses = Counter(operand for term in order for operand in term.operands)
    values: dict[Term, Array] = {}
    for term in order:
        values[term] = _compute(term, [values[each] for each in term.operands], nest, arrays)
        uses.subtract(term.operands)
        for operand in {each for each in term.operands if not uses[each]}:
            del values[operand]
    _at(output, nest.index, nest.shape)[...] = values[nest.value]


def _compute(
    term: Term, operands: list[Array], nest: Nest, arrays: Mapping[Tensor, Array]
) -> Array:
    match term:
        case Literal():
            return np.asarray(term.value, NUMPY_ELEMENTS[term.dtype])
        case Position():
            return _positions(term.affine, nest.shape)
        case Load(picked=()):
            return _at(arrays[term.tensor], term.index, nest.shape)
        case Load():
            index = [_positions(each, nest.shape) for each in term.index]
            for dim, picks in zip(term.picked, operands, strict=True):
                index[dim] = index[dim] + picks
            return np.asarray(arrays[term.tensor][tuple(index)])
        case Checked():
            if ((operands[0] < 0) | (operands[0] >= term.limit)).any():
                raise _Fails
            return operands[0]
        case Reduce():
            whole = np.broadcast_to(operands[0], nest.shape)
            wide = np.float64 if term.dtype.is_float else whole.dtype
            with np.errstate(all="ignore"):
                fold = function_of(term.opcode).reduce
                return np.asarray(fold(whole, (*nest.reduced,), wide, keepdims=True), whole.dtype)
    assert isinstance(term, Apply)
    return compute(term.opcode, term.dtype, operands)


def _positions(affine: Affine, shape: Shape) -> Array:
    grids = np.indices(shape, np.int64, sparse=True)
    steps = (factor * grids[axis] for axis, factor in affine.steps)
    return np.asarray(sum(steps, affine.offset), np.int64)


def _at(array: Array, index: Index, shape: Shape) -> Array:
    """A view over the axes, of size 1 along those that the index ignores."""
    used = frozenset[int]().union(*(each.axes for each in index))
    steps = address(index, array.strides)
    sizes = [size if axis in used else 1 for axis, size in enumerate(shape)]
    return as_strided(_from_first(array, index), sizes, [*map(steps.step, range(len(shape)))])


def _from_first(array: Array, index: Index) -> Array:
    return array[tuple(slice(each.offset, None) for each in index)] if index else array
