"""What the parts of the back end share while they write one kernel."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from edgekern.emit.tile.cpu.frame import Buffer, Frame
from edgekern.emit.tile.cpu.placement import Placement
from edgekern.emit.tile.cpu.schedule import Schedule
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.sites import Sites
from edgekern.ir.ops import Value

# One position for each axis: a C++ expression, or LANES for the axis that a vector runs along.
Index = tuple[str, ...]
LANES = "lanes"


@dataclass(frozen=True)
class Tail:
    """C++ variables for a row that is stored only up to `start`, and is `value` after that."""

    start: str
    value: str


@dataclass(frozen=True)
class Context:
    placement: Placement
    steps: Schedule
    frame: Frame
    buffer_names: dict[Buffer, str]
    checked: bool
    # The held rows that could have a tail, and those that have.
    may_have_tail: set[Value]
    tails: dict[Value, Tail] = field(default_factory=dict)
    # The scalars that have been written so far.
    scalars: dict[Value, Uniform] = field(default_factory=dict)
    sites: Sites = field(default_factory=Sites)

    def buffer(self, value: Value) -> str:
        return self.buffer_names[self.frame.buffers[value]]


def locate(shape: tuple[int, ...], index: Index) -> tuple[str, int]:
    """An element's offset in a row-major tile at lane 0, and the step to the next lane, if any."""
    terms, step = [], 0
    for axis, position in enumerate(index):
        stride = math.prod(shape[axis + 1 :])
        if position == LANES:
            step = stride
        elif position != "0":
            terms.append(position if stride == 1 else f"{position} * {stride}")
    return " + ".join(terms) or "0", step


def plus(*terms: str) -> str:
    return " + ".join(term for term in terms if term != "0") or "0"
