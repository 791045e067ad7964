"""Finds nvcc, and the CUDA libraries of its toolkit or of NVIDIA's wheels."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from edgekern._config import Options
from edgekern.errors import CUDACompileError, Diagnostic, InvalidCxxCompiler
from edgekern.toolchain.cache import digest
from edgekern.toolchain.compiler import find_compiler
from edgekern.toolchain.process import capture, split_command

_HINT = "install the CUDA toolkit, or set cuda_compiler or CUDACXX to its nvcc"
_HOMES = ("CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH")
_FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


@dataclass(frozen=True)
class Toolkit:
    command: tuple[str, ...]
    # Differs between versions of nvcc, and of the C++ compiler that it runs.
    identity: str
    major_version: int
    # Holds the shared CUDA runtime.
    cudart_dir: Path

    @property
    def cudart_name(self) -> str:
        return f"libcudart.so.{self.major_version}"

    def run(self, arguments: Sequence[str]) -> None:
        command = (*self.command, *arguments)
        done = capture(command, _HINT)
        if done.returncode != 0:
            raise CUDACompileError(command, done.stdout)


def find_toolkit(options: Options) -> Toolkit:
    """It looks where cmake/EdgekernCuda.cmake does."""
    name, *arguments = split_command(options.cuda_compiler, "cuda_compiler", _HINT) or [""]
    path = shutil.which(name) if name else next(filter(None, map(shutil.which, _usual())), None)
    if path is None:
        missing = f"the CUDA compiler '{name}' does not exist or is not executable"
        raise _invalid(missing if name else "found no nvcc on PATH or in /usr/local/cuda")
    flags = tuple(os.environ.get(variable, "") for variable in _FLAG_VARIABLES)
    host = find_compiler(os.environ.get("NVCC_CCBIN", "")).identity
    return _probe((str(Path(path).absolute()), *arguments), digest(host, flags))


def _usual() -> Iterator[str]:
    yield from (f"{home}/bin/nvcc" for name in _HOMES if (home := os.environ.get(name)))
    yield from ("nvcc", "/usr/local/cuda/bin/nvcc")
    yield from (str(wheel / "bin/nvcc") for wheel in _wheels())


def _wheels() -> list[Path]:
    return [wheel for folder in sys.path if folder for wheel in Path(folder).glob("nvidia/*")]


@cache
def _probe(command: tuple[str, ...], surroundings: str) -> Toolkit:
    version = capture((*command, "--version"), _HINT).stdout
    plan = capture((*command, "--dryrun", "-E", "-x", "cu", os.devnull), _HINT).stdout
    release = re.search(r"release ([0-9]+)\.", version)
    if not release or "#$ " not in plan:
        said = plan.strip().partition("\n")[0]
        raise _invalid(f"'{shlex.join(command)}' is not a usable nvcc" + (said and f": {said}"))
    linked = (Path(a or b) for a, b in re.findall(r'"-L([^"]+)"|(?<!")-L(\S+)', plan))
    tops = (Path(top, "lib") for top in re.findall(r"^#\$ TOP=(.+)$", plan, re.MULTILINE))
    folders = (*linked, *tops, *(wheel / "lib" for wheel in _wheels()))
    name = f"libcudart.so.{release[1]}"
    if (cudart_dir := next((f for f in folders if (f / name).exists()), None)) is None:
        raise _invalid(f"the toolkit of '{shlex.join(command)}' has no {name}")
    identity = digest(command[1:], version, surroundings)
    return Toolkit(command, identity, int(release[1]), cudart_dir.resolve())


def _invalid(message: str) -> InvalidCxxCompiler:
    return InvalidCxxCompiler(Diagnostic(message, hint=_HINT))
