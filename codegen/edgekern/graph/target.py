"""What the compiler knows of the machine that will run a model."""

from __future__ import annotations

from dataclasses import dataclass

# For each instruction set of kernels/simd/: floats in a vector, and vector registers.
VECTORS = {"generic": (1, 16), "avx2": (8, 16), "avx512": (16, 32), "neon": (4, 32)}


@dataclass(frozen=True)
class Target:
    name: str
    isa: str
    # As `uname -m` prints it. Empty if the code suits any.
    processor: str
    # For the compiler, when it builds the model's own kernels.
    flags: tuple[str, ...]
    # The data caches of one core.
    l1_bytes: int
    l2_bytes: int

    @property
    def lanes(self) -> int:
        return VECTORS[self.isa][0]

    @property
    def registers(self) -> int:
        return VECTORS[self.isa][1]
