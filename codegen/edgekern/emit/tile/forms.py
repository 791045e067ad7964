"""How a value varies along one row of a tile, as the lane j goes from 0 to the row's length.

All but a Vector are described by scalars, which are computed once for the row.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Uniform:
    text: str
    # Its value, for an integer or a bool that is known now.
    constant: int | None = None


@dataclass(frozen=True)
class Linear:
    """base + j * step, for a 32- or 64-bit integer, or for an address in bytes."""

    base: Uniform
    step: Uniform


@dataclass(frozen=True)
class Prefix:
    """A mask that holds for j < count."""

    count: str


@dataclass(frozen=True)
class Vector:
    """Anything else: the name of the lanes at j."""

    text: str


Form = Uniform | Linear | Prefix | Vector

TRUE = Uniform("kTrue", 1)
FALSE = Uniform("kFalse", 0)
