"""What the CPU back end takes and gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from edgekern.errors import Location


@dataclass(frozen=True)
class Options:
    # Pairs of pointer parameters, by position, whose memory may overlap. All others must not,
    # unless neither is written.
    overlaps: frozenset[tuple[int, int]] = frozenset()
    # Tests every access against Program::extents.
    checked: bool = False
    # What `#line` shows for a Python file's path.
    line_name: Callable[[str], str] = str
    # Gets the name of each pass and the IR's text after it.
    dump: Callable[[str, str], None] | None = None


@dataclass(frozen=True)
class Site:
    """An assertion, or a checked access, that can fail."""

    message: str
    location: Location | None
    is_access: bool = False
    # For an access: the positions of the parameters that its pointers may come from, if known.
    parameters: frozenset[int] = frozenset()


@dataclass(frozen=True)
class CpuKernel:
    """A function `Fault NAME(const Program&, parameters...)`, which runs one program.

    Its definition needs <tile/ops.h>, and may be compiled once for each instruction set, in
    different namespaces. Its declaration needs only <tile/program.h>.
    """

    declaration: str
    definition: str
    # In C++. A pointer is an Address, a 16-bit float is a float, and a bool is a bool.
    parameter_types: tuple[str, ...]
    # The positions of the pointer parameters that the kernel may write through.
    written: frozenset[int]
    # For Grid::frame_bytes. The same for every instruction set.
    frame_bytes: int
    # Fault n is sites[n - 1].
    sites: tuple[Site, ...]
