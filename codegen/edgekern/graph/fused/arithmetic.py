"""Makes terms, and leaves out work whose result is known."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from edgekern.graph.fused.affine import Index, along
from edgekern.graph.fused.numpy_ops import compute
from edgekern.graph.fused.terms import Apply, Literal, Load, Term
from edgekern.graph.numpy_dtypes import NUMPY_ELEMENTS
from edgekern.graph.values import Shape, Tensor
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.numbers import represent
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType

_COMPARISONS = {Opcode.EQ, Opcode.NE, Opcode.LT, Opcode.LE, Opcode.GT, Opcode.GE}


def literal(value: bool | int | float, dtype: DType) -> Literal:
    return Literal(dtype, (), represent(value, dtype))


def load(tensor: Tensor, index: Index) -> Term:
    if tensor.data is not None and tensor.numel == 1:
        return literal(tensor.data.item(), ELEMENTS[tensor.dtype])
    return Load(ELEMENTS[tensor.dtype], (), tensor, index)


def broadcast(tensor: Tensor, shape: Shape) -> Term:
    """Along the last of the axes of `shape`."""
    first = len(shape) - tensor.rank
    return load(tensor, tuple(along(first + d, int(n != 1)) for d, n in enumerate(tensor.shape)))


def cast(term: Term, dtype: DType) -> Term:
    return simplified(Apply(dtype, (term,), Opcode.CAST))


def widened(term: Term) -> Term:
    """16-bit floats are computed with as float32."""
    return cast(term, DType.FLOAT32) if term.dtype.is_float and term.dtype.bits == 16 else term


def apply(opcode: Opcode, *operands: Term | float) -> Term:
    """A plain number takes the dtype of the last term."""
    dtype = next(each.dtype for each in reversed(operands) if isinstance(each, Term))
    held = tuple(each if isinstance(each, Term) else literal(each, dtype) for each in operands)
    return simplified(Apply(DType.BOOL if opcode in _COMPARISONS else dtype, held, opcode))


add, subtract = partial(apply, Opcode.ADD), partial(apply, Opcode.SUB)
multiply, divide = partial(apply, Opcode.MUL), partial(apply, Opcode.DIV)
select = partial(apply, Opcode.SELECT)

# PyTorch treats the same exponents apart.
_POWERS: dict[float | None, Callable[[Term], Term]] = {
    1: lambda x: x,
    2: lambda x: multiply(x, x),
    3: lambda x: multiply(multiply(x, x), x),
    -1: lambda x: divide(1, x),
    -2: lambda x: divide(1, multiply(x, x)),
    0.5: partial(apply, Opcode.SQRT),
    -0.5: partial(apply, Opcode.RSQRT),
}


def simplified(term: Term) -> Term:
    """It looks no deeper than the operands."""
    if not isinstance(term, Apply):
        return term
    first, last = term.operands[0], term.operands[-1]
    known = [each.value if isinstance(each, Literal) else None for each in term.operands]
    if None not in known:
        pairs = zip(known, term.operands, strict=True)
        arrays = [np.asarray(value, NUMPY_ELEMENTS[each.dtype]) for value, each in pairs]
        return literal(compute(term.opcode, term.dtype, arrays).item(), term.dtype)
    match term.opcode:
        case Opcode.CAST if first.dtype is term.dtype:
            return first
        case Opcode.SELECT if known[0] is not None:
            return term.operands[1] if known[0] else last
        case Opcode.MUL | Opcode.DIV if known[1] == 1:
            return first
        case Opcode.MUL if known[0] == 1:
            return last
        case Opcode.POW if known[1] in _POWERS:
            return _POWERS[known[1]](first)
        case Opcode.AND | Opcode.OR if term.dtype is DType.BOOL and known != [None, None]:
            constant, other = (first, last) if known[1] is None else (last, first)
            return other if (term.opcode is Opcode.AND) in known else constant
    return term
