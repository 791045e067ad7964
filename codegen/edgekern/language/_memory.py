"""Loads, stores and atomics."""

from __future__ import annotations

import math
from typing import Any

from edgekern.ir import ops
from edgekern.ir.builder import Builder
from edgekern.ir.opcodes import AtomicKind
from edgekern.ir.ops import Value
from edgekern.ir.types import DType, Pointer, Tile
from edgekern.language._block_pointers import addresses
from edgekern.language._builtin import Builtin, Context, as_choice, as_flag
from edgekern.language._convert import as_tensor, broadcast_all, broadcast_to, convert, filled
from edgekern.language._faults import fault
from edgekern.language._types import from_ir
from edgekern.language._values import BlockPointer, describe

_EVICTION_POLICIES = ("evict_first", "evict_last")
_BITWISE = (AtomicKind.AND, AtomicKind.OR, AtomicKind.XOR)


def _pointee(pointer: Any) -> DType:
    if isinstance(pointer, Value) and isinstance(pointer.type.element, Pointer):
        return pointer.type.element.element
    raise fault(f"expected pointers, not {describe(pointer)}")


def _mask(b: Builder, mask: Any) -> Value:
    tile = as_tensor(b, mask)
    if tile.type.element is not DType.BOOL:
        raise fault(f"a mask must be bools, not {describe(mask)}")
    return tile


def _as_stored(b: Builder, value: Any, dtype: DType) -> Value:
    """A bool in memory is a byte to Triton, so 256 and 0.5 are both stored as false."""
    tile = as_tensor(b, value)
    if dtype is DType.BOOL and tile.type.element is not DType.BOOL:
        tile = convert(b, tile, DType.INT8)
    return convert(b, tile, dtype)


def _values_for(b: Builder, pointers: Value, value: Any) -> Value:
    stored = _as_stored(b, value, _pointee(pointers))
    return broadcast_to(b, stored, pointers.type.shape, "the value")


def mask_for(b: Builder, tile: Value, mask: Any) -> Value:
    return broadcast_to(b, _mask(b, mask), tile.type.shape, "the mask")


def _is_given(option: Any) -> bool:
    return option is not None and option != ()


@Builtin
def load(
    b: Context,
    pointer: Any,
    mask: Any = None,
    other: Any = None,
    boundary_check: Any = (),
    padding_option: Any = "",
    cache_modifier: Any = "",
    eviction_policy: Any = "",
    volatile: Any = False,
) -> Value:
    as_choice(cache_modifier, "cache_modifier", (".ca", ".cg", ".cv"))
    as_choice(eviction_policy, "eviction_policy", _EVICTION_POLICIES)
    padding = as_choice(padding_option, "padding_option", ("zero", "nan"))
    if isinstance(pointer, BlockPointer):
        if mask is not None or other is not None:
            raise fault("a block pointer takes boundary_check, not mask or other")
        if padding == "nan" and not _pointee(pointer.base).is_float:
            raise fault("only floats can be padded with NaN")
        pointer, mask = addresses(b, pointer, boundary_check)
        other = math.nan if padding == "nan" else None
    elif padding or _is_given(boundary_check):
        raise fault("boundary_check and padding_option are for block pointers", "use a mask")
    elif mask is None and other is not None:
        raise fault("`other` needs a mask")
    dtype, operands = _pointee(pointer), [pointer]
    if mask is not None:
        fallback = filled(b, 0, Tile(dtype)) if other is None else _as_stored(b, other, dtype)
        operands = broadcast_all(b, pointer, _mask(b, mask), fallback)
        if operands[0].type.shape and not pointer.type.shape:
            raise fault("a load through one pointer takes a scalar mask and a scalar `other`")
    is_volatile = as_flag(volatile, "volatile") or cache_modifier == ".cv"
    if is_volatile:
        b.add(ops.Fence())
    values = b.value(ops.Load(operands=operands), Tile(dtype, operands[0].type.shape))
    if is_volatile:
        b.add(ops.Fence())
    return values


@Builtin
def store(
    b: Context,
    pointer: Any,
    value: Any,
    mask: Any = None,
    boundary_check: Any = (),
    cache_modifier: Any = "",
    eviction_policy: Any = "",
) -> None:
    as_choice(cache_modifier, "cache_modifier", (".wb", ".cg", ".cs", ".wt"))
    as_choice(eviction_policy, "eviction_policy", _EVICTION_POLICIES)
    if isinstance(pointer, BlockPointer):
        if mask is not None:
            raise fault("a block pointer takes boundary_check, not mask")
        pointer, mask = addresses(b, pointer, boundary_check)
    elif _is_given(boundary_check):
        raise fault("boundary_check is for block pointers", "use a mask")
    operands = [pointer, _values_for(b, pointer, value)]
    if mask is not None:
        operands.append(mask_for(b, pointer, mask))
    b.add(ops.Store(operands=operands))


def _check_atomic(name: str, dtype: DType, is_defined: bool, sem: Any, scope: Any) -> None:
    as_choice(sem, "sem", ("acquire", "release", "acq_rel", "relaxed"))
    as_choice(scope, "scope", ("gpu", "cta", "sys"))
    if not is_defined:
        raise fault(f"tl.{name} is not defined for {from_ir(dtype)}")


def _atomic(name: str, kind: AtomicKind) -> Builtin:
    def lower(
        b: Context, pointer: Any, val: Any, mask: Any = None, sem: Any = None, scope: Any = None
    ) -> Value:
        dtype = _pointee(pointer)
        is_wide_enough = dtype.bits >= 32 or (dtype.is_float and kind is AtomicKind.ADD)
        is_defined = is_wide_enough and not (dtype.is_float and kind in _BITWISE)
        _check_atomic(name, dtype, is_defined, sem, scope)
        values = _values_for(b, pointer, val)
        operands = [pointer, values, mask_for(b, pointer, True if mask is None else mask)]
        op = ops.Atomic(kind=kind, is_relaxed=sem == "relaxed", operands=operands)
        return b.value(op, values.type)

    return Builtin(lower, name)


atomic_add = _atomic("atomic_add", AtomicKind.ADD)
atomic_min = _atomic("atomic_min", AtomicKind.MIN)
atomic_max = _atomic("atomic_max", AtomicKind.MAX)
atomic_and = _atomic("atomic_and", AtomicKind.AND)
atomic_or = _atomic("atomic_or", AtomicKind.OR)
atomic_xor = _atomic("atomic_xor", AtomicKind.XOR)
atomic_xchg = _atomic("atomic_xchg", AtomicKind.EXCHANGE)


@Builtin
def atomic_cas(
    b: Context, pointer: Any, cmp: Any, val: Any, sem: Any = None, scope: Any = None
) -> Value:
    dtype = _pointee(pointer)
    _check_atomic("atomic_cas", dtype, dtype.bits >= 16, sem, scope)
    expected, desired = _values_for(b, pointer, cmp), _values_for(b, pointer, val)
    return b.value(ops.CompareAndSwap(operands=[pointer, expected, desired]), desired.type)
