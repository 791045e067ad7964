"""How many neighbouring elements a thread can move at once."""

from __future__ import annotations

from math import gcd

from edgekern.graph.values import Tensor

WARP = 32
# The widest access. Every base tensor starts at a multiple of it.
PACK_BYTES = 16


def power_above(count: int) -> int:
    """The least power of two that is not below it."""
    return 1 << max(count - 1, 0).bit_length()


def lanes_of(tensor: Tensor, *numbers: int) -> int:
    """The most that divide all the numbers, and the tensor's offset."""
    return gcd(PACK_BYTES // tensor.dtype.itemsize, tensor.offset, *numbers)
