"""One of the loops that together cover a row, and what that loop may take for granted.

A row is split in up to three stretches. In the first, every mask of the form `offsets < n` holds
and strides are 1, so accesses are plain. In the last, all those masks fail, and usually nothing is
left to do. Between them, a general loop takes nothing for granted.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.forms import FALSE, TRUE, Form, Linear, Prefix, Uniform, Vector
from edgekern.emit.tile.spelling import Element
from edgekern.errors import Location
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType


class Stretch(Enum):
    INSIDE = "inside"
    GENERAL = "general"
    OUTSIDE = "outside"


@dataclass
class Row:
    # Where the row's scalars go, and where its vectors go. Without lanes, they are the same.
    prologue: Code
    body: Code
    # The C++ name of j; empty where one element is computed at a time.
    lane: str = ""
    length: int = 1
    stretch: Stretch = Stretch.GENERAL
    # The stretch is empty unless all guards hold, and lies below, or above, all the limits.
    guards: dict[str, None] = field(default_factory=dict)
    limits: dict[str, None] = field(default_factory=dict)
    # The Python line and variable that is being written.
    location: Location | None = None
    hint: str = ""

    @property
    def assumes(self) -> bool:
        return self.stretch is not Stretch.GENERAL

    def scalar(self, text: str, element: Element) -> Uniform:
        type_ = spelling.held_type(element)
        return Uniform(self.prologue.define(text, self.hint, self.location, type_))

    def vector(self, text: str) -> Vector:
        return Vector(self.body.define(text, self.hint, self.location))

    def count(self, text: str) -> Prefix:
        return Prefix(self.prologue.define(text, "count", self.location, "int32_t"))

    def require(self, condition: str) -> None:
        self.guards[condition] = None

    def settle(self, form: Form) -> Form:
        """Bounds the stretch by a prefix mask, within which it is then a constant."""
        if not isinstance(form, Prefix):
            return form
        self.limits[form.count] = None
        return TRUE if self.stretch is Stretch.INSIDE else FALSE

    def as_prefix(self, mask: Form) -> Form:
        """A mask that is the same for the whole row has all or none of it as its prefix."""
        if self.assumes and isinstance(mask, Uniform) and mask.constant is None:
            return self.count(f"int32_t{{{mask.text} ? {self.length} : 0}}")
        return mask

    def lanes(self, form: Form) -> str:
        """The value as a vector."""
        match self.settle(form):
            case Uniform(text):
                return f"splat<N>({text})"
            case Linear(base, step):
                return self.vector(f"ramp<N>({base.text}, {step.text}, {self.lane})").text
            case Vector(text):
                return text
        raise AssertionError("a settled mask is a constant")

    def arithmetic(self, opcode: Opcode, element: Element, a: Uniform, b: Uniform) -> Uniform:
        """ADD, SUB or MUL of integers or addresses. Folds what it can, so that steps stay known."""
        if a.constant is not None and b.constant is not None:
            x, y = a.constant, b.constant
            return integer({Opcode.ADD: x + y, Opcode.SUB: x - y}.get(opcode, x * y), element)
        neutral = 1 if opcode is Opcode.MUL else 0
        if opcode is Opcode.MUL and 0 in (a.constant, b.constant):
            return integer(0, element)
        if b.constant == neutral:
            return a
        if a.constant == neutral and opcode is not Opcode.SUB:
            return b
        return self.scalar(f"{opcode.value}({a.text}, {b.text})", element)

    def converted(self, value: Uniform, element: Element) -> Uniform:
        """From one integer type to another, or to an address."""
        if value.constant is not None:
            return integer(value.constant, element)
        return self.scalar(f"convert<{spelling.held_type(element)}>({value.text})", element)


def integer(value: int, element: Element) -> Uniform:
    """A constant, wrapped into its type."""
    bits, is_signed = (
        (element.bits, element.is_signed) if isinstance(element, DType) else (64, True)
    )
    lowest = -(2 ** (bits - 1)) if is_signed else 0
    wrapped = (value - lowest) % 2**bits + lowest
    return Uniform(spelling.literal(wrapped, element), wrapped)
