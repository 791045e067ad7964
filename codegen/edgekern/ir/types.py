"""The types of the tile IR."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum


class DType(Enum):
    """An element type. The values are Triton's short names."""

    BOOL = "i1"
    INT8 = "i8"
    INT16 = "i16"
    INT32 = "i32"
    INT64 = "i64"
    UINT8 = "u8"
    UINT16 = "u16"
    UINT32 = "u32"
    UINT64 = "u64"
    FLOAT16 = "fp16"
    BFLOAT16 = "bf16"
    FLOAT32 = "fp32"
    FLOAT64 = "fp64"

    @property
    def bits(self) -> int:
        return int(self.value.lstrip("iufpb"))

    @property
    def itemsize(self) -> int:
        """Bytes in memory. A bool takes one, and any value but 0 is true."""
        return max(self.bits // 8, 1)

    @property
    def is_float(self) -> bool:
        return self.value[0] in "fb"

    @property
    def is_integer(self) -> bool:
        """A bool is not one."""
        return not self.is_float and self is not DType.BOOL

    @property
    def is_signed(self) -> bool:
        """Whether this is a signed integer."""
        return self.is_integer and self.value[0] == "i"

    def __str__(self) -> str:
        return self.value


HALVES = (DType.FLOAT16, DType.BFLOAT16)


@dataclass(frozen=True, slots=True)
class Pointer:
    element: DType

    def __str__(self) -> str:
        return f"*{self.element}"


@dataclass(frozen=True, slots=True)
class Tile:
    """The type of every value. The shape () is a scalar; every size is a power of two."""

    element: DType | Pointer
    shape: tuple[int, ...] = ()

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.element}{list(self.shape) if self.shape else ''}"
