"""The types that each operation takes and gives. One function an operation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import singledispatch

from edgekern.ir import ops
from edgekern.ir.builder import COMPARISONS
from edgekern.ir.numbers import integer_range, represent
from edgekern.ir.opcodes import AtomicKind, Opcode
from edgekern.ir.ops import Op, Value
from edgekern.ir.types import DType, Pointer, Tile

_BOOL = Tile(DType.BOOL)
_INTEGERS = frozenset(dtype for dtype in DType if dtype.is_integer)
_FLOATS = frozenset(dtype for dtype in DType if dtype.is_float)
_NUMBERS = _INTEGERS | _FLOATS

# The number of operands, and their dtypes. Any other opcode takes one float.
_UNIFORM: dict[Opcode, tuple[int, frozenset[DType]]] = {
    Opcode[name]: (count, dtypes)
    for names, count, dtypes in [
        ("ADD SUB MUL DIV REM MIN MAX EQ NE LT LE GT GE", 2, _NUMBERS),
        ("NEG ABS", 1, _NUMBERS),
        ("AND OR XOR", 2, _INTEGERS | {DType.BOOL}),
        ("NOT", 1, _INTEGERS | {DType.BOOL}),
        ("SHL SHR", 2, _INTEGERS),
        ("MULHI", 2, frozenset({DType.UINT32, DType.UINT64})),
        ("MIN_NAN MAX_NAN POW HYPOT COPYSIGN ATAN2", 2, _FLOATS),
        ("FMA", 3, _FLOATS),
    ]
    for name in names.split()
}


class BrokenRule(Exception):
    pass


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise BrokenRule(rule)


def types_of(values: Sequence[Value]) -> list[Tile]:
    return [value.type for value in values]


def _operands(op: Op, *counts: int) -> list[Tile]:
    require(len(op.operands) in counts, "wrong number of operands")
    return types_of(op.operands)


def _result(op: Op) -> Tile:
    require(len(op.results) == 1, "it must have one result")
    return op.result.type


def _has_type(
    op: Op,
    operands: Sequence[Tile],
    results: Sequence[Tile],
    *blocks: tuple[Sequence[Tile], Sequence[Tile]],
) -> None:
    """Each block is given as what it takes and what it yields."""
    require(len(op.blocks) == len(blocks), "wrong number of blocks")
    parts = [("operands", op.operands, operands), ("results", op.results, results)]
    for block, (params, yields) in zip(op.blocks, blocks, strict=True):
        parts += [("block's params", block.params, params), ("yields", block.yields, yields)]
    for what, values, expected in parts:
        if types_of(values) != list(expected):
            raise BrokenRule(f"the {what} must be ({', '.join(map(str, expected))})")


def _pointee(pointers: Tile) -> Tile:
    if not isinstance(pointers.element, Pointer):
        raise BrokenRule("the first operand must be pointers")
    return Tile(pointers.element.element, pointers.shape)


def _mask(like: Tile) -> Tile:
    return Tile(DType.BOOL, like.shape)


@singledispatch
def check_types(op: Op) -> None:
    """Raises BrokenRule. An operation that a back end defines for itself has no rule here."""


@check_types.register
def _constant(op: ops.Constant) -> None:
    dtype = _result(op).element
    if isinstance(dtype, Pointer):
        raise BrokenRule("a constant is not a pointer")
    _has_type(op, [], [Tile(dtype)])
    if math.isfinite(op.value):
        require(represent(op.value, dtype) == op.value, f"{op.value} does not fit its dtype")
    else:
        require(dtype.is_float, f"{op.value} does not fit its dtype")


@check_types.register
def _arange(op: ops.Arange) -> None:
    size = _result(op).numel
    _has_type(op, [], [Tile(DType.INT32, (size,))])
    int32 = integer_range(DType.INT32)
    require(op.start in int32 and op.start + size - 1 in int32, "it does not fit int32")


@check_types.register(ops.ProgramId)
@check_types.register(ops.NumPrograms)
def _grid(op: ops.ProgramId | ops.NumPrograms) -> None:
    require(op.axis in (0, 1, 2), "the axis must be 0, 1 or 2")
    _has_type(op, [], [Tile(DType.INT32)])


@check_types.register
def _elementwise(op: ops.Elementwise) -> None:
    result = _result(op)
    if op.opcode is Opcode.SELECT:
        _has_type(op, [_mask(result), result, result], [result])
    elif op.opcode is Opcode.ADD_POINTER:
        pointers, offsets = _operands(op, 2)
        _pointee(pointers)
        require(offsets.element in _INTEGERS, "the offsets must be integers")
        _has_type(op, [result, Tile(offsets.element, result.shape)], [result])
    elif op.opcode in (Opcode.CAST, Opcode.BITCAST):
        (source,) = _operands(op, 1)
        _has_type(op, [Tile(source.element, result.shape)], [result])
        require(_converts(op.opcode, source.element, result.element), "no such conversion")
    else:
        count, dtypes = _UNIFORM.get(op.opcode, (1, _FLOATS))
        first = _operands(op, count)[0]
        require(first.element in dtypes, f"it is not defined for {first.element}")
        _has_type(op, [first] * count, [_mask(first) if op.opcode in COMPARISONS else first])


def _converts(opcode: Opcode, source: DType | Pointer, target: DType | Pointer) -> bool:
    dtypes = [element for element in (source, target) if isinstance(element, DType)]
    if opcode is Opcode.BITCAST:
        return len(dtypes) == 2 and dtypes[0].bits == dtypes[1].bits
    return len(dtypes) != 1 or dtypes[0] in (DType.INT64, DType.UINT64)


@check_types.register
def _broadcast(op: ops.Broadcast) -> None:
    (source,), shape = _operands(op, 1), _result(op).shape
    _has_type(op, [source], [Tile(source.element, shape)])
    require(len(source.shape) in (0, len(shape)), "the ranks differ")
    sizes = zip(source.shape, shape, strict=False)
    require(all(old in (1, new) for old, new in sizes), "only a size of 1 can be repeated")


@check_types.register
def _reshape(op: ops.Reshape) -> None:
    (source,), result = _operands(op, 1), _result(op)
    _has_type(op, [source], [Tile(source.element, result.shape)])
    require(source.numel == result.numel, "the number of elements changes")


@check_types.register
def _permute(op: ops.Permute) -> None:
    (source,) = _operands(op, 1)
    require(sorted(op.order) == list(range(len(source.shape))), "the order is not a permutation")
    _has_type(op, [source], [Tile(source.element, tuple(source.shape[i] for i in op.order))])


@check_types.register
def _join(op: ops.Join) -> None:
    half = _operands(op, 2)[0]
    _has_type(op, [half, half], [Tile(half.element, (*half.shape, 2))])


@check_types.register
def _split(op: ops.Split) -> None:
    (whole,) = _operands(op, 1)
    half = Tile(whole.element, whole.shape[:-1])
    _has_type(op, [Tile(half.element, (*half.shape, 2))], [half, half])


@check_types.register
def _load(op: ops.Load) -> None:
    pointers = _operands(op, 1, 3)[0]
    values = _pointee(pointers)
    _has_type(op, [pointers, _mask(values), values][: len(op.operands)], [values])


@check_types.register
def _store(op: ops.Store) -> None:
    pointers = _operands(op, 2, 3)[0]
    _has_type(op, [pointers, _pointee(pointers), _mask(pointers)][: len(op.operands)], [])


@check_types.register
def _atomic(op: ops.Atomic) -> None:
    pointers = _operands(op, 3)[0]
    values = _pointee(pointers)
    _has_type(op, [pointers, values, _mask(values)], [values])
    if op.kind in (AtomicKind.AND, AtomicKind.OR, AtomicKind.XOR):
        require(values.element in _INTEGERS, f"it is not defined for {values.element}")


@check_types.register
def _compare_and_swap(op: ops.CompareAndSwap) -> None:
    pointers = _operands(op, 3)[0]
    values = _pointee(pointers)
    _has_type(op, [pointers, values, values], [values])


@check_types.register(ops.Reduce)
@check_types.register(ops.Scan)
def _fold(op: ops.Reduce | ops.Scan) -> None:
    require(bool(op.operands), "wrong number of operands")
    shape = op.operands[0].type.shape
    require(0 <= op.axis < len(shape), "there is no such axis")
    folded = shape if isinstance(op, ops.Scan) else shape[: op.axis] + shape[op.axis + 1 :]
    operands, results, scalars = (
        [Tile(value.type.element, sizes) for value in op.operands] for sizes in (shape, folded, ())
    )
    _has_type(op, operands, results, (scalars * 2, scalars))


@check_types.register
def _sort(op: ops.Sort) -> None:
    (source,) = _operands(op, 1)
    require(source.element in _NUMBERS and bool(source.shape), "it needs a tile of numbers")
    _has_type(op, [source], [source])


@check_types.register
def _dot(op: ops.Dot) -> None:
    a, _, c = _operands(op, 3)
    require(len(a.shape) == len(c.shape) and len(c.shape) in (2, 3), "the rank must be 2 or 3")
    same_kind = any({a.element, c.element} <= kind for kind in (_INTEGERS, _FLOATS))
    require(same_kind, "the operands must be all integers or all floats")
    *batch, m, n = c.shape
    k = a.shape[-1]
    _has_type(op, [Tile(a.element, (*batch, m, k)), Tile(a.element, (*batch, k, n)), c], [c])


@check_types.register
def _if(op: ops.If) -> None:
    results = types_of(op.results)
    _has_type(op, [_BOOL], results, ([], results), ([], results))


@check_types.register
def _for(op: ops.For) -> None:
    require(len(op.operands) >= 3, "wrong number of operands")
    index, carried = Tile(op.operands[0].type.element), types_of(op.results)
    require(index.element in _INTEGERS, "the bounds must be integers")
    _has_type(op, [index] * 3 + carried, carried, ([index, *carried], carried))


@check_types.register
def _while(op: ops.While) -> None:
    carried = types_of(op.results)
    _has_type(op, carried, carried, (carried, [_BOOL]), (carried, carried))


@check_types.register
def _fence(op: ops.Fence) -> None:
    _has_type(op, [], [])


@check_types.register
def _assert(op: ops.Assert) -> None:
    _has_type(op, [_mask(_operands(op, 1)[0])], [])


@check_types.register
def _print(op: ops.Print) -> None:
    _has_type(op, types_of(op.operands), [])
