"""A plan is one way to compute a layer: an algorithm, and how it is blocked."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.graph.values import Array
from edgekern.graph.windowed.geometry import Geometry

FLOAT_BYTES = 4
LINE_FLOATS = 16

# The cost model's core starts two multiply-adds and two loads in each cycle, and a multiply-add
# takes a good four. These are the bytes that it gets in a cycle from each level beyond L1.
L2_RATE, L3_RATE, MEMORY_RATE = 32, 18, 10
_LATENCY = 4.4


class Split(Enum):
    """What threads share out."""

    NONE = "kNone"
    PLACES = "kPlaces"
    CHANNELS = "kChannels"


@dataclass(frozen=True, kw_only=True)
class Plan(ABC):
    geometry: Geometry
    target: Target
    split: Split = Split.PLACES

    @property
    @abstractmethod
    def summary(self) -> str:
        """For reports."""

    @property
    @abstractmethod
    def parts(self) -> tuple[int, int]:
        """How many pieces threads can share out: of the places, and of the channels."""

    @cached_property
    @abstractmethod
    def cycles(self) -> float:
        """An estimate for one thread, good only for comparing plans."""

    @property
    def scratch_floats(self) -> int:
        """For each thread."""
        return 0

    @property
    def weight_floats(self) -> int:
        """Once packed."""
        return 0

    @property
    def unit(self) -> int:
        """How many places it works on together."""
        return 1


@dataclass(frozen=True, kw_only=True)
class ConvolutionPlan(Plan):
    # Whether to fetch weights ahead of their use. None leaves it to their size.
    fetches_ahead: bool | None = None

    @property
    @abstractmethod
    def name(self) -> str:
        """Tells it from the layer's other plans, whatever they fetch ahead, and their split."""

    @property
    def prefetch(self) -> int:
        """How many floats of weights to fetch for each line."""
        return 0

    def _prefetch_step(self, line_floats: int, uses: int) -> int:
        """If each line is used so often."""
        pays = self.fetches_ahead
        if pays is None:
            pays = is_worth_fetching(self.weight_floats, self.target)
        return parts_of(line_floats, uses) if pays else 0

    @abstractmethod
    def pack(self, weight: Array, bias: Array) -> Array:
        """From [outputs, inputs of a group, taps down, taps across], and [outputs]."""


def register_tiles(target: Target, most_rows: int, columns: int) -> Iterator[tuple[int, int]]:
    """The rows and vectors of each tile worth trying on a matrix of that size."""
    for vectors in range(1, min(parts_of(columns, target.lanes), 6) + 1):
        fitting = min(
            (target.registers - vectors - target.factor_registers) // vectors, most_rows, 16
        )
        yield from ((rows, vectors) for rows in range(fitting, fitting // 2, -1))


@dataclass(frozen=True)
class Sweeps:
    """Register tiles that add up the lines of panels, several tiles in a row for each panel."""

    rows: int
    vectors: int
    lines: int
    tiles: int
    # How often another panel's turn comes.
    turns: int
    weight_floats: int

    def cycles(self, target: Target) -> float:
        rows, vectors, width = self.rows, self.vectors, self.vectors * target.lanes
        if target.is_single_issue:
            return self.lines * self.tiles * (rows * vectors + rows + vectors + 1)
        # For two rows, compilers load each weight twice rather than keep it.
        loads = rows + vectors * (rows if rows <= 2 else 1)
        # What overlaps in theory still gets in the way a little.
        warm = max(rows * vectors / 2, loads / 2, _LATENCY) + loads / 32
        fetching = width * FLOAT_BYTES / L2_RATE
        cold = max(warm, 1.4 * fetching) + fetching / 16

        room = target.l1_bytes * 3 // 4 // FLOAT_BYTES
        from_l2 = self.tiles if self.lines * width > room else self.turns
        from_l2 = from_l2 if self.weight_floats > room else 0
        return self.lines * (from_l2 * cold + (self.tiles - from_l2) * warm)


def is_worth_fetching(floats: int, target: Target) -> bool:
    """Ahead of their use."""
    return floats * FLOAT_BYTES > target.l2_bytes // 16 and not target.board
