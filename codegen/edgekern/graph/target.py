"""What the compiler knows of the machine that will run a model."""

from __future__ import annotations

from dataclasses import dataclass

# For each instruction set of kernels/simd/: floats in a vector, and vector registers.
VECTORS = {
    "generic": (1, 16),
    "avx2": (8, 16),
    "avx512": (16, 32),
    "neon": (4, 32),
    "helium": (4, 8),
}


# Instructions beyond those of the `isa`, which kernels may use.
EXTENSIONS = ("dotprod", "dsp", "helium", "vnni")


@dataclass(frozen=True)
class Board:
    """The memories of a microcontroller, and the clock of its timer."""

    flash_origin: int = 0
    flash_bytes: int = 0
    ram_origin: int = 0
    ram_bytes: int = 0
    clock_hz: int = 1_000_000_000


@dataclass(frozen=True)
class Target:
    name: str
    isa: str
    # As `uname -m` prints it. Empty if the code suits any.
    processor: str
    # For the compiler, when it builds the model's own kernels; for a board, whenever it builds.
    flags: tuple[str, ...]
    # The data caches of one core.
    l1_bytes: int
    l2_bytes: int
    # What a processor must have, as /proc/cpuinfo names it.
    features: frozenset[str] = frozenset()
    # For building and running on another kind of machine.
    cross_compiler: str = ""
    emulator: tuple[str, ...] = ()
    extensions: frozenset[str] = frozenset()
    # None if there is an operating system.
    board: Board | None = None
    # Whether less code is worth more instructions.
    for_size: bool = False

    @property
    def alignment(self) -> int:
        """Of the memory that a model owns: a cache line, if there are vectors to gain from it."""
        return 64 if self.lanes > 1 and not self.board else 16

    @property
    def lanes(self) -> int:
        return VECTORS[self.isa][0]

    @property
    def registers(self) -> int:
        return VECTORS[self.isa][1]

    @property
    def is_single_issue(self) -> bool:
        """Whether a tile costs just its vector instructions, loads included."""
        return self.isa == "helium"

    @property
    def can_shuffle(self) -> bool:
        """Whether moving lanes about is cheap."""
        return self.lanes > 1 and self.isa != "helium"

    @property
    def factor_registers(self) -> int:
        """How many vector registers it takes to multiply by a scalar."""
        return int(self.isa != "helium")
