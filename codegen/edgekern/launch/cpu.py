"""A launch on this machine's processor."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Mapping

from edgekern._config import Options
from edgekern._resources import DATA_DIR
from edgekern._suggest import did_you_mean
from edgekern.emit.tile import interface
from edgekern.emit.tile.cpu.kernel import render_kernel
from edgekern.errors import Diagnostic, LaunchError
from edgekern.ir.ops import Module
from edgekern.launch.library import HOST_DIR, INCLUDE_DIRS, PROGRAM, Library
from edgekern.toolchain.cache import Cache
from edgekern.toolchain.compiler import InstructionSet, find_compiler
from edgekern.toolchain.library import Build

_FLAGS = ("-O2", "-ffp-contract=fast", "-fno-math-errno", "-fno-exceptions", "-fvisibility=hidden")
# GCC would clear and copy a tile's short rows with string instructions, which are slow to start.
_GCC_FLAGS = ("-fno-tree-loop-distribute-patterns",)

# All launches of a process share one pool.
_pool: list[int] = []
_making_pool = threading.Lock()


class CpuLibrary(Library):
    kernel: interface.CpuKernel
    suffix = ".cpp"
    includes = "#include <tile/ops.h>\n#include <cpu_entry.h>\n"

    def __init__(self, module: Module, back_end: interface.Options, options: Options) -> None:
        self.kernel, self._options = render_kernel(module, PROGRAM, back_end), options
        self._place = options.threads, _parallel_for(options) if options.threads > 1 else 0

    def place(self, arguments: Mapping[str, object]) -> tuple[int, int]:
        return self._place

    def _need(self, prints: bool) -> str:
        return f"/*frame_bytes=*/{self.kernel.frame_bytes}"

    def _build(self, source: str) -> ctypes.CDLL:
        isa, compiler = instruction_set(self._options), find_compiler(self._options.cxx)
        own = () if compiler.is_clang else _GCC_FLAGS
        flags = (*_FLAGS, *own, *isa.flags, f"-DEDGEKERN_SIMD_{isa.name.upper()}")
        build = Build(compiler, Cache(self._options), flags, INCLUDE_DIRS)
        return build.load(source, self.includes)


def instruction_set(options: Options) -> InstructionSet:
    available = find_compiler(options.cxx).instruction_sets
    choices = {"auto": available[0]} | {isa.name: isa for isa in available}
    if options.isa not in choices:
        message = f"'{options.isa}' is not an instruction set that this machine runs"
        raise LaunchError(Diagnostic(message, hint=did_you_mean("", choices)))
    return choices[options.isa]


def _parallel_for(options: Options) -> int:
    """The address of the context's hook."""
    with _making_pool:
        if not _pool:
            folders, flags = (DATA_DIR / "runtime", *INCLUDE_DIRS), ("-O2", "-pthread")
            build = Build(find_compiler(options.cxx), Cache(options), flags, folders)
            library = build.load((HOST_DIR / "pool.cpp").read_text(encoding="utf-8"))
            _pool.append(ctypes.cast(library.edgekern_parallel_for, ctypes.c_void_p).value or 0)
    return _pool[0]
