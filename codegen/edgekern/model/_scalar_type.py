"""Element types."""

from __future__ import annotations

from enum import IntEnum

from edgekern._suggest import did_you_mean
from edgekern.errors import DeclarationError, Diagnostic


class ScalarType(IntEnum):
    """A dtype, with the name and the number that ExecuTorch's runtime gives it."""

    Byte = 0
    Char = 1
    Short = 2
    Int = 3
    Long = 4
    Half = 5
    Float = 6
    Double = 7
    ComplexHalf = 8
    ComplexFloat = 9
    ComplexDouble = 10
    Bool = 11
    QInt8 = 12
    QUInt8 = 13
    QInt32 = 14
    BFloat16 = 15
    QUInt4x2 = 16
    QUInt2x4 = 17
    Bits1x8 = 18
    Bits2x4 = 19
    Bits4x2 = 20
    Bits8 = 21
    Bits16 = 22
    Float8_e5m2 = 23
    Float8_e4m3fn = 24
    Float8_e5m2fnuz = 25
    Float8_e4m3fnuz = 26
    UInt16 = 27
    UInt32 = 28
    UInt64 = 29

    @classmethod
    def parse(cls, name: str) -> ScalarType:
        """Reads `Float`, `float`, `float32` or `torch.float32`, in any letter case."""
        dtype = _look_up(name)
        if dtype is None:
            hint = did_you_mean(name, [*cls.__members__, *_TORCH_NAMES])
            raise DeclarationError(Diagnostic(f"unknown dtype '{name}'", hint=hint))
        return dtype

    @property
    def itemsize(self) -> int:
        """Bytes in one element."""
        return _ITEMSIZES.get(self, 1)


_TORCH_NAMES = {
    "uint8": ScalarType.Byte,
    "int8": ScalarType.Char,
    "int16": ScalarType.Short,
    "int32": ScalarType.Int,
    "int64": ScalarType.Long,
    "float16": ScalarType.Half,
    "float32": ScalarType.Float,
    "float64": ScalarType.Double,
    "complex32": ScalarType.ComplexHalf,
    "complex64": ScalarType.ComplexFloat,
    "complex128": ScalarType.ComplexDouble,
    "chalf": ScalarType.ComplexHalf,
    "cfloat": ScalarType.ComplexFloat,
    "cdouble": ScalarType.ComplexDouble,
}
_BY_LOWER_NAME = {dtype.name.lower(): dtype for dtype in ScalarType} | _TORCH_NAMES
_WIDER_THAN_A_BYTE = {
    size: {ScalarType[name] for name in names.split()}
    for size, names in {
        2: "Short Half BFloat16 Bits16 UInt16",
        4: "Int Float ComplexHalf QInt32 UInt32",
        8: "Long Double ComplexFloat UInt64",
        16: "ComplexDouble",
    }.items()
}
_ITEMSIZES = {dtype: size for size, dtypes in _WIDER_THAN_A_BYTE.items() for dtype in dtypes}


def _look_up(name: str) -> ScalarType | None:
    return _BY_LOWER_NAME.get(name.lower().removeprefix("torch."))


def is_dtype_name(name: str) -> bool:
    return _look_up(name) is not None
