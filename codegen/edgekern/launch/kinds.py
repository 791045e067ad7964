"""The types that a run-time argument can have."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from edgekern.ir.types import DType, Pointer, Tile


# There is one object for each, so that a launch's key hashes quickly.
@dataclass(frozen=True, eq=False)
class Kind:
    tile: Tile
    # Its member of the union Word in host/packet.h, and the code that struct packs that with.
    member: str
    code: str
    read_only: bool = False
    # The number of the GPU that an array is on.
    gpu: int | None = None
    # For an array on a GPU: whether its address is a multiple of 16.
    is_aligned: bool = False

    @property
    def pointee(self) -> DType | None:
        element = self.tile.element
        return element.element if isinstance(element, Pointer) else None

    @property
    def is_integer(self) -> bool:
        element = self.tile.element
        return isinstance(element, DType) and not element.is_float and element is not DType.BOOL

    def __str__(self) -> str:
        if isinstance(element := self.tile.element, DType):
            return element.name.lower()
        unaligned = "unaligned " * (self.gpu is not None and not self.is_aligned)
        where = "" if self.gpu is None else f" on GPU {self.gpu}"
        return f"{'read-only ' * self.read_only}{unaligned}{element.element.name.lower()}[]{where}"


def _scalar(dtype: DType) -> Kind:
    if dtype.is_float:
        return Kind(Tile(dtype), "real", "d")
    return Kind(Tile(dtype), *(("integer", "q") if dtype.is_signed else ("natural", "Q")))


@cache
def pointer_kind(dtype: DType, read_only: bool, gpu: int | None, is_aligned: bool, /) -> Kind:
    return Kind(Tile(Pointer(dtype)), "natural", "Q", read_only, gpu, is_aligned)


SCALARS = {dtype: _scalar(dtype) for dtype in DType}

# NumPy, torch and Triton spell these alike.
DTYPES_BY_NAME = {dtype.name.lower(): dtype for dtype in DType}


class BadArgument(Exception):  # The launcher adds the argument's name and place.
    def __init__(self, problem: str, hint: str = "") -> None:
        self.problem = problem
        self.hint = hint
