"""Dim orders: a tensor's dimensions from outermost to innermost in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Literal, TypeAlias

from edgekern._suggest import did_you_mean
from edgekern.errors import DeclarationError, Diagnostic

MAX_RANK = 16

CONTIGUOUS: Final = "contiguous"
CHANNELS_LAST: Final = "channels_last"
ANY_SPELLINGS = ("any", "*")

# A named order stands for one literal order at each rank that fits it.
DimOrder: TypeAlias = tuple[int, ...] | Literal["contiguous", "channels_last"]

_BY_NAME: dict[str, DimOrder | None] = {
    CONTIGUOUS: CONTIGUOUS,
    CHANNELS_LAST: CHANNELS_LAST,
    **dict.fromkeys(ANY_SPELLINGS),
}
ORDER_NAMES = (CONTIGUOUS, CHANNELS_LAST, "any")


def is_order_name(text: str) -> bool:
    return text.lower() in _BY_NAME


def is_dimension(value: object) -> bool:
    """Whether `value` is a whole number, or the text of a short one."""
    if isinstance(value, str):
        digits = value.removeprefix("-")
        return digits.isascii() and digits.isdigit() and len(digits) < 10
    return isinstance(value, int) and not isinstance(value, bool)


def parse_dim_order(value: object) -> DimOrder | None:
    """Reads a name or a list of dimensions. `any` gives None."""
    if isinstance(value, str):
        if not is_order_name(value):
            hint = did_you_mean(value, ORDER_NAMES)
            raise DeclarationError(Diagnostic(f"unknown dim order '{value}'", hint=hint))
        return _BY_NAME[value.lower()]
    if not isinstance(value, Sequence) or not all(map(is_dimension, value)):
        raise DeclarationError("a dim order is a list such as [0, 2, 3, 1], or a name")
    if len(value) > MAX_RANK:
        raise DeclarationError(f"the dim order is over the limit of {MAX_RANK} dimensions")
    order = tuple(map(int, value))
    if sorted(order) != list(range(len(order))):
        raise DeclarationError(f"{list(order)} is not a permutation of 0 to {len(order) - 1}")
    return order


def at_rank(order: DimOrder, rank: int) -> tuple[int, ...] | None:
    """The literal order that `order` means for a tensor of this rank, if there is one."""
    if isinstance(order, tuple):
        return order if len(order) == rank else None
    if order == CONTIGUOUS:
        return tuple(range(rank))
    return (0, *range(2, rank), 1) if rank in (4, 5) else None


def covers(wide: DimOrder, narrow: DimOrder) -> bool:
    """Whether every tensor that is literally in the order `narrow` is in `wide` too."""
    return wide == narrow or (isinstance(narrow, tuple) and at_rank(wide, len(narrow)) == narrow)


def describe_order(order: DimOrder) -> str:
    """The order as operator YAML spells it."""
    return order if isinstance(order, str) else str(list(order))
