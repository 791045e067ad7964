"""Finds the C++ compiler, asks what it can do on this machine, and runs it."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from edgekern.errors import CppCompileError, Diagnostic, InvalidCxxCompiler

_USUAL_NAMES = ("c++", "g++", "clang++")
_HINT = "set CXX to a GCC or Clang that builds C++17 for this machine"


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
        done = _execute(command)
        if done.returncode != 0:
            raise CppCompileError(command, done.stdout)


def find_compiler(cxx: str) -> Compiler:
    """`cxx` is a command line such as `ccache g++`. If it is empty, the usual names are tried."""
    try:
        name, *arguments = shlex.split(cxx) or [next(filter(shutil.which, _USUAL_NAMES), "")]
    except ValueError as error:
        raise _invalid(f"CXX is not a command line ({error}): {cxx}") from None
    if not name:
        raise _invalid(f"found no C++ compiler on PATH, under the names {', '.join(_USUAL_NAMES)}")
    if (path := shutil.which(name)) is None:
        raise _invalid(f"the C++ compiler '{name}' does not exist or is not executable")
    return _probe((os.path.abspath(path), *arguments))  # noqa: PTH100 (a link's name can matter)


@cache
def _probe(command: tuple[str, ...]) -> Compiler:
    native = ("-march=native",) if platform.machine().lower() in ("x86_64", "amd64") else ()
    done = _execute((*command, "-std=c++17", *native, "-dM", "-E", "-x", "c++", os.devnull))
    definitions = sorted(line for line in done.stdout.splitlines() if line.startswith("#define "))
    macros = {line.split()[1] for line in definitions}
    if done.returncode != 0 or not {"__cplusplus", "__GNUC__"} <= macros:
        said = done.stdout.strip().partition("\n")[0] if done.returncode else ""
        problem = f"'{shlex.join(command)}' is not a usable C++ compiler"
        raise _invalid(f"{problem}: {said}" if said else problem)
    return Compiler(
        command,
        identity=hashlib.sha256(repr((command, definitions)).encode()).hexdigest(),
        is_clang="__clang__" in macros,
        instruction_sets=tuple(isa for isa in INSTRUCTION_SETS if isa.macros <= macros),
    )


def _execute(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise _invalid(f"cannot run the C++ compiler '{command[0]}': {error.strerror}") from None


def _invalid(message: str) -> InvalidCxxCompiler:
    return InvalidCxxCompiler(Diagnostic(message, hint=_HINT))
