"""Wraps a kernel's C++ in a shared library that ctypes can call, and loads it."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from edgekern._config import Options
from edgekern._resources import DATA_DIR
from edgekern._suggest import did_you_mean
from edgekern.emit.tile.interface import CpuKernel
from edgekern.errors import Diagnostic, LaunchError
from edgekern.launch.kinds import Kind
from edgekern.toolchain.cache import Cache
from edgekern.toolchain.compiler import Compiler, InstructionSet, find_compiler
from edgekern.toolchain.library import Build

PROGRAM = "run_program"

_HOST_DIR = Path(__file__).with_name("host")
_INCLUDE_DIRS = (DATA_DIR / "kernels", DATA_DIR / "runtime" / "include", _HOST_DIR)
_FLAGS = ("-O2", "-ffp-contract=fast", "-fno-math-errno", "-fno-exceptions", "-fvisibility=hidden")
_PRELUDE = "#include <tile/ops.h>\n#include <entry.h>\n"

# All launches of a process share one pool.
_pool: list[int] = []
_making_pool = threading.Lock()

# The definition comes last, since it leaves #line pointing at the Python.
_SOURCE = """\
{prelude}
namespace edgekern::launch {{

{declaration}

extern "C" __attribute__((visibility("default")))
const Failure* edgekern_launch(const Launch* launch) {{
{unpack}
  const auto body = [=](const tile::Program& program) {{ return {program}({arguments}); }};
  const Failure* failure = run(*launch, {count}, {frame_bytes}, body);
{flush}  return failure;
}}

{definition}
}}  // namespace edgekern::launch
"""


def source(kernel: CpuKernel, kinds: Sequence[Kind], prints: bool) -> str:
    unpack = (
        f"  const auto a{i} = static_cast<{cpp_type}>(launch->arguments()[{i}].{kind.member});"
        for i, (cpp_type, kind) in enumerate(zip(kernel.parameter_types, kinds, strict=True))
    )
    return _SOURCE.format(
        prelude=_PRELUDE,
        declaration=kernel.declaration,
        definition=kernel.definition,
        program=PROGRAM,
        unpack="\n".join(unpack),
        arguments=", ".join(["program", *(f"a{i}" for i in range(len(kinds)))]),
        count=len(kinds),
        frame_bytes=kernel.frame_bytes,
        flush="  std::fflush(stdout);\n" if prints else "",
    )


def load_entry(text: str, options: Options) -> Callable[[bytes], int | None]:
    """The function takes a packed Launch, and gives the address of a Failure or None."""
    compiler = find_compiler(options.cxx)
    isa = _instruction_set(compiler, options.isa)
    flags = (*_FLAGS, *isa.flags, f"-DEDGEKERN_SIMD_{isa.name.upper()}")
    build = Build(compiler, Cache(options), flags, _INCLUDE_DIRS)
    entry = build.load(text, _PRELUDE).edgekern_launch
    entry.restype = ctypes.c_void_p
    return entry


def _instruction_set(compiler: Compiler, name: str) -> InstructionSet:
    choices = {"auto": compiler.instruction_sets[0]}
    choices |= {isa.name: isa for isa in compiler.instruction_sets}
    if name not in choices:
        message = f"'{name}' is not an instruction set that this machine runs"
        raise LaunchError(Diagnostic(message, hint=did_you_mean("", choices)))
    return choices[name]


def parallel_for(options: Options) -> int:
    """The address of the context's hook, which one thread does not need."""
    if options.threads == 1:
        return 0
    with _making_pool:
        if not _pool:
            _pool.append(_thread_pool(options))
    return _pool[0]


def _thread_pool(options: Options) -> int:
    include_dirs = (DATA_DIR / "runtime", *_INCLUDE_DIRS)
    build = Build(find_compiler(options.cxx), Cache(options), ("-O2", "-pthread"), include_dirs)
    hook = build.load((_HOST_DIR / "pool.cpp").read_text(encoding="utf-8")).edgekern_parallel_for
    return ctypes.cast(hook, ctypes.c_void_p).value or 0
