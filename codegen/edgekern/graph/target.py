"""What the compiler knows of the machine that will run a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from edgekern.model import ScalarType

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

# Of a well-known device of each architecture: A100, AGX Orin, H100, AGX Thor.
_MULTIPROCESSORS = {80: 108, 87: 16, 90: 132, 110: 20}


@dataclass(frozen=True)
class Board:
    """The memories of a microcontroller, and the clock of its timer."""

    flash_origin: int = 0
    flash_bytes: int = 0
    ram_origin: int = 0
    ram_bytes: int = 0
    clock_hz: int = 1_000_000_000


@dataclass(frozen=True)
class Gpu:
    """The CUDA devices that a model is built for."""

    # Compute capabilities, as in sm_87, oldest first. The code must suit each.
    archs: tuple[int, ...] = (87, 90)
    # Of the device that it is tuned for. 0 leaves it to the newest of `archs`.
    given_multiprocessors: int = 0
    # The most that a block may ask for on every device since sm_80.
    shared_bytes: ClassVar[int] = 99 << 10

    @property
    def multiprocessors(self) -> int:
        return self.given_multiprocessors or _MULTIPROCESSORS.get(self.archs[-1], 48)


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
    # If there is one, it runs the model. The rest then describes the CPU beside it.
    gpu: Gpu | None = None
    # Whether a transport brings the weights, because the model has a memory budget.
    is_streamed: bool = False

    @property
    def alignment(self) -> int:
        """Of the memory that a model owns: a cache line, if there are vectors to gain from it."""
        if self.gpu:
            # What cudaMalloc gives, and cuBLASLt assumes.
            return 256
        # A transport may discard whole lines of the cache.
        return 64 if self.is_streamed or (self.lanes > 1 and not self.board) else 16

    @property
    def kernel_floats(self) -> tuple[ScalarType, ...]:
        """The dtypes in which it has products, convolutions, pools and attention."""
        halves = (ScalarType.Half, ScalarType.BFloat16) if self.gpu else ()
        return (ScalarType.Float, *halves)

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
