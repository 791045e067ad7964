"""The types that a run-time argument can have."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.ir.types import DType, Pointer, Tile


# There is one object for each, so that a launch's key hashes quickly.
@dataclass(frozen=True, eq=False)
class Kind:
    tile: Tile
    # Its member of the union Word in host/entry.h, and the code that struct packs that with.
    member: str
    code: str
    read_only: bool = False


def _scalar(dtype: DType) -> Kind:
    if dtype.is_float:
        return Kind(Tile(dtype), "real", "d")
    return Kind(Tile(dtype), *(("integer", "q") if dtype.is_signed else ("natural", "Q")))


SCALARS = {dtype: _scalar(dtype) for dtype in DType}
POINTERS = {dtype: Kind(Tile(Pointer(dtype)), "natural", "Q") for dtype in DType}
READ_ONLY_POINTERS = {dtype: Kind(Tile(Pointer(dtype)), "natural", "Q", True) for dtype in DType}

# NumPy, torch and Triton spell these alike.
DTYPES_BY_NAME = {dtype.name.lower(): dtype for dtype in DType}


class BadArgument(Exception):  # The launcher adds the argument's name and place.
    def __init__(self, problem: str, hint: str = "") -> None:
        self.problem = problem
        self.hint = hint
