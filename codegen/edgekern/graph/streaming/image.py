"""Where a streamed model's constants are kept: one run of bytes in the slow memory.

The resident constants come first, so one copy brings them to the fast memory, at the same offsets.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edgekern.graph.graph import Model
from edgekern.graph.rounding import round_up
from edgekern.graph.values import Array, Space, Tensor


@dataclass(frozen=True)
class Image:
    data: bytes
    # By base. Equal bytes in one space are stored once.
    offsets: dict[Tensor, int]
    # For each space that steps read constants in: where in `data` those lie.
    resident: dict[Space, range]
    # Of the mutable buffers that do not begin as zeros.
    first_state: dict[Tensor, int]


def stored_bytes(array: Array, order: Iterable[int]) -> Array:
    return np.ascontiguousarray(array.transpose(tuple(order))).reshape(-1).view(np.uint8)


def constants_of(model: Model) -> list[Tensor]:
    """The bases, in the order that they are first read."""
    read = (value for node in model.nodes() for value in node.reads())
    bases = dict.fromkeys(value.base for value in read if isinstance(value, Tensor))
    return [base for base in bases if base.data is not None]


def digest_of(constant: Tensor) -> bytes:
    assert constant.data is not None
    return hashlib.sha256(stored_bytes(constant.data, constant.order).data).digest()


def resident_bytes(model: Model, space: Space, alignment: int) -> int:
    """The length of `Image.resident[space]`."""
    sizes = {digest_of(each): each.nbytes for each in constants_of(model) if each.space is space}
    return sum(round_up(size, alignment) for size in sizes.values())


def lay_out(model: Model, alignment: int) -> Image:
    data = bytearray()

    def add(array: Array, order: Iterable[int], known: dict[bytes, int]) -> int:
        stored = stored_bytes(array, order).data
        digest = hashlib.sha256(stored).digest()
        if digest not in known:
            known[digest] = len(data)
            data.extend(stored)
            data.extend(bytes(round_up(len(data), alignment) - len(data)))
        return known[digest]

    constants, offsets, resident = constants_of(model), {}, dict[Space, range]()
    for space in Space:
        begin, known = len(data), dict[bytes, int]()
        for constant in constants:
            if constant.space is space and constant.data is not None:
                offsets[constant] = add(constant.data, constant.order, known)
        if space is not Space.SLOW:
            resident[space] = range(begin, len(data))
    first_state = {
        buffer: add(first, buffer.order, known)
        for buffer, first in model.state.items()
        if first is not None and first.tobytes().strip(b"\0")
    }
    return Image(bytes(data), offsets, resident, first_state)
