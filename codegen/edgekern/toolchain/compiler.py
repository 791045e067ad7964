"""Finds the C++ compiler, asks what it can do on this machine, and runs it."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from edgekern.errors import CppCompileError, Diagnostic, InvalidCxxCompiler
from edgekern.toolchain.cache import digest
from edgekern.toolchain.process import capture, split_command

_USUAL_NAMES = ("c++", "g++", "clang++")
_HINT = "set cxx, or CXX, to a GCC or Clang that builds C++17 for this machine"


@dataclass(frozen=True)
class InstructionSet:
    name: str
    # What the compiler predefines if this processor runs it.
    macros: frozenset[str] = frozenset()
    flags: tuple[str, ...] = ()


# The best comes first.
INSTRUCTION_SETS = (
    InstructionSet("avx512", frozenset({"__AVX512F__"}), ("-mavx512f", "-mfma", "-mf16c")),
    InstructionSet(
        "avx2", frozenset({"__AVX2__", "__FMA__", "__F16C__"}), ("-mavx2", "-mfma", "-mf16c")
    ),
    InstructionSet("neon", frozenset({"__aarch64__", "__ARM_NEON"})),
    InstructionSet("generic"),
)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    # Differs between versions, and between machines that share a cache but not a processor.
    identity: str
    is_clang: bool
    # Those that this processor runs, the best first.
    instruction_sets: tuple[InstructionSet, ...]

    def run(self, arguments: Sequence[str]) -> None:
        command = (*self.command, *arguments)
        done = capture(command, _HINT)
        if done.returncode != 0:
            raise CppCompileError(command, done.stdout)


def find_compiler(cxx: str) -> Compiler:
    """`cxx` is a command line such as `ccache g++`. If it is empty, the usual names are tried."""
    words = split_command(cxx, "the C++ compiler", _HINT)
    name, *arguments = words or [next(filter(shutil.which, _USUAL_NAMES), "")]
    if not name:
        raise _invalid(f"found no C++ compiler on PATH, under the names {', '.join(_USUAL_NAMES)}")
    if (path := shutil.which(name)) is None:
        raise _invalid(f"the C++ compiler '{name}' does not exist or is not executable")
    return _probe((os.path.abspath(path), *arguments))  # noqa: PTH100 (a link's name can matter)


@cache
def _probe(command: tuple[str, ...]) -> Compiler:
    native = ("-march=native",) if platform.machine().lower() in ("x86_64", "amd64") else ()
    identity, macros = identify(command, native)
    return Compiler(
        command,
        identity,
        is_clang="__clang__" in macros,
        instruction_sets=tuple(isa for isa in INSTRUCTION_SETS if isa.macros <= macros),
    )


@cache
def identify(command: tuple[str, ...], flags: tuple[str, ...] = ()) -> tuple[str, frozenset[str]]:
    """A digest that tells this compiler from others wherever it is, and its predefined macros."""
    done = capture((*command, "-std=c++17", *flags, "-dM", "-E", "-x", "c++", os.devnull), _HINT)
    definitions = sorted(line for line in done.stdout.splitlines() if line.startswith("#define "))
    macros = frozenset(line.split()[1] for line in definitions)
    if done.returncode != 0 or not {"__cplusplus", "__GNUC__"} <= macros:
        said = done.stdout.strip().partition("\n")[0] if done.returncode else ""
        problem = f"'{shlex.join(command)}' is not a usable C++ compiler"
        raise _invalid(f"{problem}: {said}" if said else problem)
    # The macros miss a vendor's patches, and the flags that a wrapper script adds.
    program = hashlib.sha256(Path(command[0]).read_bytes()).hexdigest()
    return digest(program, Path(command[0]).name, command[1:], tuple(definitions)), macros


def search_paths() -> tuple[str, ...]:
    """The variables that change which headers and libraries a compiler finds."""
    names = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
    return tuple(os.environ.get(name, "") for name in names)


def _invalid(message: str) -> InvalidCxxCompiler:
    return InvalidCxxCompiler(Diagnostic(message, hint=_HINT))
