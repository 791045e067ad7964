"""Scratch memory for kernels, which grows to what they ask for."""

from __future__ import annotations

import ctypes
import threading

from edgekern.native import c_api


class Scratch(threading.local):
    """One arena for each thread.

    What does not fit is allocated as the kernel asks, so that no call runs twice. Before the next
    call, the arena grows to hold it all.
    """

    def __init__(self) -> None:
        self.wanted_size = 0
        self._arena = ctypes.create_string_buffer(0)
        self._overflow: list[object] = []
        self._allocate_hook = c_api.Allocate(self._allocate)

    def lend(self) -> c_api.Resources:
        """Ends the life of all that the previous call took."""
        self._overflow.clear()
        if self.wanted_size > len(self._arena):
            self._arena = ctypes.create_string_buffer(self.wanted_size)
        return c_api.Resources(ctypes.addressof(self._arena), len(self._arena), self._allocate_hook)

    def _allocate(self, _allocator: object, size: int, alignment: int) -> int | None:
        try:
            block = ctypes.create_string_buffer(size + alignment)
        except (MemoryError, OverflowError):
            return None
        self._overflow.append(block)
        start = ctypes.addressof(block)
        return start + -start % alignment
