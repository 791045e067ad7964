"""What the CUDA back end takes and gives."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.emit.tile.interface import Options, Site


@dataclass(frozen=True)
class Facts:
    """What the caller promises of the arguments, by their positions."""

    # Integers that are multiples of 16, and pointers whose addresses are.
    multiples_of_16: frozenset[int] = frozenset()
    # Integers that are 1.
    ones: frozenset[int] = frozenset()
    # Integers that are 0 or more.
    not_negative: frozenset[int] = frozenset()


@dataclass(frozen=True)
class CudaOptions(Options):
    # A power of two up to 32. None chooses by the sizes of the tiles.
    num_warps: int | None = None
    # How many rounds of a loop have their `dot` operands in shared memory at once.
    num_stages: int | None = None
    # With None, the launching function tests the arguments, and picks one of two kernels.
    facts: Facts | None = None


@dataclass(frozen=True)
class CudaKernel:
    """A host function `gpu::Outcome NAME(const gpu::Launch&, parameters...)`, which runs a grid.

    It returns without waiting, unless the kernel has sites. Even then it can be captured in a
    graph, where a site that fails prints its number and traps.

    Its definition needs nvcc and <cuda/tile/ops.h>, and may stand in any namespace. Its declaration
    needs only <cuda/tile/launch.h>.
    """

    declaration: str
    definition: str
    # As for a CpuKernel: a pointer is a tile::Address, and a 16-bit float is a float.
    parameter_types: tuple[str, ...]
    # The positions of the pointer parameters that the kernel may write through.
    written: frozenset[int]
    # Fault n is sites[n - 1].
    sites: tuple[Site, ...]
