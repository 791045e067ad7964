"""Types as a kernel sees them, with the names and methods that Triton gives them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Any

from edgekern.ir.numbers import integer_range
from edgekern.ir.types import DType, Pointer, Tile
from edgekern.language._faults import fault, unsupported

_IR_DTYPES = {
    "int1": DType.BOOL,
    **{dtype.name.lower(): dtype for dtype in DType if dtype.is_integer},
    **{dtype.value: dtype for dtype in DType if dtype.is_float},
}
_NAMES = {dtype: name for name, dtype in _IR_DTYPES.items()}
# Kernels may compare a dtype with these, but no value has one.
_FLOAT8 = ("fp8e4nv", "fp8e4b8", "fp8e4b15", "fp8e5", "fp8e5b16")
_MANTISSA_BITS = {"fp16": 10, "bf16": 7, "fp32": 23, "fp64": 52}


class dtype:
    """An element type. As in Triton, `int1` is an unsigned integer."""

    class SIGNEDNESS(Enum):
        SIGNED = 0
        UNSIGNED = 1

    def __init__(self, name: str) -> None:
        if name not in (*_IR_DTYPES, *_FLOAT8, "void"):
            raise fault(f"there is no dtype {name!r}")
        self.name = name

    def __eq__(self, other: object) -> bool:
        return self.name == other.name if isinstance(other, dtype) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name

    def __getattr__(self, attribute: str) -> Any:
        """Gives is_fp16(), is_int8() and so on."""
        name = attribute.removeprefix("is_")
        if name != attribute and name in (*_IR_DTYPES, *_FLOAT8, "void"):
            return lambda: self.name == name
        raise AttributeError(attribute)

    @property
    def scalar(self) -> dtype:
        return self

    @property
    def primitive_bitwidth(self) -> int:
        return 8 if self.is_fp8() else _IR_DTYPES[self.name].bits

    @property
    def itemsize(self) -> int:
        return self.primitive_bitwidth // 8

    @property
    def int_bitwidth(self) -> int:
        return self._integer().bits

    @property
    def int_signedness(self) -> dtype.SIGNEDNESS:
        return self.SIGNEDNESS.SIGNED if self._integer().is_signed else self.SIGNEDNESS.UNSIGNED

    @property
    def fp_mantissa_width(self) -> int:
        return _MANTISSA_BITS[self.name]

    @property
    def exponent_bias(self) -> int:
        return (1 << self.primitive_bitwidth - self.fp_mantissa_width - 2) - 1

    def get_int_min_value(self) -> int:
        return integer_range(self._integer()).start

    def get_int_max_value(self) -> int:
        return integer_range(self._integer()).stop - 1

    def is_bool(self) -> bool:
        return self.name == "int1"

    def is_int(self) -> bool:
        return self.name.startswith(("int", "uint"))

    def is_int_signed(self) -> bool:
        return self.name.startswith("int") and not self.is_bool()

    def is_int_unsigned(self) -> bool:
        return self.is_int() and not self.is_int_signed()

    def is_fp8(self) -> bool:
        return self.name in _FLOAT8

    def is_standard_floating(self) -> bool:
        return self.name in _MANTISSA_BITS

    def is_floating(self) -> bool:
        return self.is_standard_floating() or self.is_fp8()

    def is_ptr(self) -> bool:
        return isinstance(self, pointer_type)

    def is_block(self) -> bool:
        return isinstance(self, block_type)

    def _integer(self) -> DType:
        if not self.is_int():
            raise fault(f"{self} is not an integer type")
        return _IR_DTYPES[self.name]


class pointer_type(dtype):
    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        self.element_ty = element_ty
        self.name = f"pointer<{element_ty}>"


class block_type(dtype):
    """The `.type` of a tile."""

    def __init__(self, element_ty: dtype, shape: tuple[int, ...]) -> None:
        self.element_ty = element_ty
        self.shape = tuple(shape)
        self.numel = Tile(DType.BOOL, self.shape).numel
        self.name = f"{element_ty}{list(self.shape)}"

    @property
    def scalar(self) -> dtype:
        return self.element_ty


@dataclass(frozen=True)
class const:
    """Annotates a pointer parameter that the kernel only reads."""


class tensor_descriptor:
    """For `isinstance`. No value is one."""


def from_ir(type: DType | Pointer | Tile) -> dtype:
    if isinstance(type, Tile):
        return (
            block_type(from_ir(type.element), type.shape) if type.shape else from_ir(type.element)
        )
    if isinstance(type, Pointer):
        return pointer_type(from_ir(type.element))
    return dtype(_NAMES[type])


def to_ir(type: dtype) -> DType | Pointer:
    """The element type."""
    scalar = type.scalar
    if isinstance(scalar, pointer_type):
        pointee = scalar.element_ty
        if isinstance(pointee, dtype) and pointee.name in _IR_DTYPES:
            return Pointer(_IR_DTYPES[pointee.name])
    elif isinstance(scalar, dtype) and scalar.name in _IR_DTYPES:
        return _IR_DTYPES[scalar.name]
    raise unsupported(f"the type {scalar}")


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    return dtype("int1" if bitwidth == 1 else f"{'' if signed else 'u'}int{bitwidth}")
