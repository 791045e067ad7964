"""Writes the inner functions in Thumb-2.

They need all 14 registers, and loads of several at once. A compiler gives inline assembly fewer
registers when there is a frame pointer, and seldom loads several itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edgekern.graph.integer.arithmetic import HIGHEST, LOWEST, Requantization

# In the order in which `ldm` fills them. The arguments arrive in the first three.
REGISTERS = (*(f"r{number}" for number in range(13)), "lr")
# What a load or a store can add to its register.
OFFSETS = range(-255, 4096)

_SAVED = "r4-r11"
_FRAME_BYTES = 12


class Listing:
    """A function that may change every register, and the words at sp, sp + 4 and sp + 8."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._labels = 0

    def __call__(self, mnemonic: str, *operands: str | int) -> None:
        spelt = (f"#{operand}" if isinstance(operand, int) else operand for operand in operands)
        self.lines.append(f"  {mnemonic} {', '.join(spelt)}")

    def function(self) -> str:
        enter = f"  push {{{_SAVED}, lr}}", f"  sub sp, #{_FRAME_BYTES}"
        leave = f"  add sp, #{_FRAME_BYTES}", f"  pop {{{_SAVED}, pc}}"
        return "\n".join([*enter, *self.lines, *leave])

    def comment(self, text: str) -> None:
        self.lines.append(f"  @ {text}")

    def new_label(self) -> int:
        self._labels += 1
        return self._labels

    def place(self, label: int) -> None:
        self.lines.append(f"{label}:")

    def set_aside(self, write: Callable[[], None]) -> list[str]:
        """What `write` writes, for the caller to put in its place."""
        before, self.lines = self.lines, []
        write()
        written, self.lines = self.lines, before
        return written

    def move(self, register: str, value: int) -> None:
        self("movw", register, value & 0xFFFF)
        if value >> 16:
            self("movt", register, value >> 16)

    def add(self, result: str, source: str, value: int) -> None:
        """Leaves the flags alone."""
        mnemonic, rest = "add" if value >= 0 else "sub", abs(value)
        while rest or result != source:
            # An immediate has 12 bits at the bottom, or 8 anywhere.
            shift = 0 if rest < 1 << 12 else rest.bit_length() - 8
            self(mnemonic if shift else f"{mnemonic}w", result, source, rest >> shift << shift)
            source, rest = result, rest % (1 << shift)

    def load_words(self, registers: Sequence[str], pointer: str) -> None:
        """From an aligned address, which it advances."""
        if len(registers) == 1:
            self("ldr", registers[0], f"[{pointer}]", 4)
        else:
            self("ldm", f"{pointer}!", f"{{{', '.join(registers)}}}")

    def requantize(self, total: str, multiplier: str, offset: str, scales: Requantization) -> None:
        if scales.left:
            self("lsl", total, total, scales.left)
        self("smmla", total, total, multiplier, offset)
        self("ssat", total, 8, total, f"asr #{scales.right}")
        for bound, widest, beyond in (scales.low, LOWEST, "lt"), (scales.high, HIGHEST, "gt"):
            if bound != widest:
                self("cmp", total, bound)
                self("it", beyond)
                self(f"mov{beyond}", total, bound)


@dataclass
class Cursor:
    """A pointer whose place in its tensor is known here, so that it moves only when it must."""

    code: Listing
    register: str
    place: int = 0

    def move_to(self, place: int) -> None:
        self.code.add(self.register, self.register, place - self.place)
        self.place = place

    def address(self, place: int) -> str:
        if place - self.place not in OFFSETS:
            self.move_to(place)
        return f"[{self.register}, #{place - self.place}]"
