"""PyTorch's rules for mixing dtypes. kernels/cpu/dtypes.h holds the same."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

from edgekern.model._scalar_type import ScalarType

S = ScalarType


class DtypeClass(IntEnum):
    """In promotion, a later class wins."""

    BOOLEAN = 0
    INTEGER = 1
    FLOATING = 2
    COMPLEX = 3
    OTHER = 4


_WIDE_UNSIGNED = {S.UInt16, S.UInt32, S.UInt64}
_PARTS = {S.ComplexHalf: S.Half, S.ComplexFloat: S.Float, S.ComplexDouble: S.Double}
_CLASSES = {
    S.Bool: DtypeClass.BOOLEAN,
    **dict.fromkeys([S.Byte, S.Char, S.Short, S.Int, S.Long, *_WIDE_UNSIGNED], DtypeClass.INTEGER),
    **dict.fromkeys([S.Half, S.BFloat16, S.Float, S.Double], DtypeClass.FLOATING),
    **dict.fromkeys(_PARTS, DtypeClass.COMPLEX),
}
# What promotion gives where PyTorch refuses. It is no number, so nothing is built for it.
NO_COMMON_DTYPE = S.Bits1x8
# The dtype that a Scalar of each kind promotes as.
SCALAR_DTYPES: dict[type, ScalarType] = {bool: S.Bool, int: S.Long, float: S.Float}


def class_of(dtype: ScalarType) -> DtypeClass:
    return _CLASSES.get(dtype, DtypeClass.OTHER)


def real_dtype(dtype: ScalarType) -> ScalarType:
    return _PARTS.get(dtype, dtype)


def _complex_dtype(part: ScalarType) -> ScalarType:
    return next((dtype for dtype in _PARTS if _PARTS[dtype] is part), S.ComplexFloat)


def can_cast(source: ScalarType, target: ScalarType) -> bool:
    return source is target or class_of(source) <= class_of(target) < DtypeClass.OTHER


def promote_types(a: ScalarType, b: ScalarType) -> ScalarType:
    low, high = sorted((a, b), key=class_of)
    if a is b:
        return a
    if class_of(high) is DtypeClass.OTHER or _WIDE_UNSIGNED & {a, b}:
        return high if class_of(high) is DtypeClass.FLOATING else NO_COMMON_DTYPE
    if class_of(high) is DtypeClass.COMPLEX and class_of(low) >= DtypeClass.FLOATING:
        return _complex_dtype(promote_types(real_dtype(a), real_dtype(b)))
    if class_of(low) < class_of(high):
        return high
    if a.itemsize != b.itemsize:
        return a if a.itemsize > b.itemsize else b
    return S.Short if class_of(a) is DtypeClass.INTEGER else S.Float


def _overrule(strong: ScalarType, weak: ScalarType) -> ScalarType:
    """`weak` counts only if it is of a higher class."""
    if class_of(weak) <= class_of(strong):
        return strong
    is_widened = (class_of(strong), class_of(weak)) == (DtypeClass.FLOATING, DtypeClass.COMPLEX)
    return _complex_dtype(strong) if is_widened else weak


@dataclass(frozen=True, slots=True)
class ResultType:
    """torch.result_type, an operand at a time. Bool also stands for "none yet"."""

    tensors: ScalarType = S.Bool
    rank_0: ScalarType = S.Bool
    scalars: ScalarType = S.Bool

    def with_tensor(self, dtype: ScalarType, rank: int) -> ResultType:
        earlier = self.tensors if rank else self.rank_0
        both = dtype if earlier is S.Bool else promote_types(earlier, dtype)
        return replace(self, tensors=both) if rank else replace(self, rank_0=both)

    def with_scalar(self, kind: type) -> ResultType:
        return replace(self, scalars=_overrule(self.scalars, SCALAR_DTYPES[kind]))

    @property
    def dtype(self) -> ScalarType:
        return _overrule(self.tensors, _overrule(self.rank_0, self.scalars))
