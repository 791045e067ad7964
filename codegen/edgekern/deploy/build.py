"""Builds a compiled model into a program, with CMake and Ninja.

Each toolchain has one build tree in the cache, so the library is compiled once for all models.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from edgekern._files import write_changed
from edgekern._resources import DATA_DIR
from edgekern.deploy.compiler import Compiled
from edgekern.deploy.toolchains import Toolchain, find_tool, find_toolchain
from edgekern.errors import CppCompileError, Diagnostic, EdgekernError, Location
from edgekern.toolchain.cache import Cache, digest

_RUNNER = Path(__file__).with_name("runner")
# A program holds its weights, so it may be large.
_PROGRAMS_KEPT = 24


@dataclass(frozen=True)
class Built:
    compiled: Compiled
    program: Path
    was_cached: bool


def build_model(compiled: Compiled, progress: Callable[[str], None]) -> Built:
    job = compiled.job
    toolchain = find_toolchain(job.target)
    tree = digest(str(DATA_DIR), toolchain.identity, toolchain.flags, toolchain.options)
    sources = [_source_path(source) for source in job.sources]
    contents = hashlib.sha256(_own_sources_digest())
    for path, text in compiled.files.items():
        contents.update(f"{path}\0{len(text)}\0".encode())
        contents.update(text.encode() if isinstance(text, str) else text)
    store, was_cached = Cache(job.options.cache_dir), True

    def make(staged: Path) -> None:
        nonlocal was_cached
        was_cached = False
        with _locked(store.folder(f"trees/{tree}")) as folder:
            shutil.copy(_build(compiled, folder, toolchain, sources, progress), staged)

    name = f"programs/{digest(tree, contents.hexdigest(), tuple(sources))}"
    if sources:
        # Only Ninja knows which headers they include.
        store.discard(store.folder("programs") / Path(name).name)
    program = store.file(name, make)
    with contextlib.suppress(OSError):
        program.touch()
    store.keep_newest("programs/[!.]*", _PROGRAMS_KEPT)
    return Built(compiled, program, was_cached)


def _build(
    compiled: Compiled,
    folder: Path,
    toolchain: Toolchain,
    sources: list[str],
    progress: Callable[[str], None],
) -> Path:
    write_changed(folder / "generated", compiled.files)
    progress("configuring the build")
    cmake = find_tool("cmake")
    configure = [
        *(cmake, "-S", str(_RUNNER), "-B", str(folder), "-G", "Ninja", *toolchain.options),
        f"-DCMAKE_MAKE_PROGRAM={find_tool('ninja')}",
        f"-Dedgekern_DIR={DATA_DIR / 'cmake'}",
        f"-DEDGEKERN_PYTHON={sys.executable}",
        f"-DMODEL={compiled.job.name}",
        f"-DKERNEL_SOURCES={';'.join(sources)}",
    ]
    _run(configure, progress, CXXFLAGS=toolchain.flags)
    _run([cmake, "--build", str(folder), "--target", "runner"], progress)
    return folder / "runner"


def _source_path(source: str) -> str:
    path = Path(source).absolute()
    if not path.is_file():
        raise EdgekernError(Diagnostic("there is no such source file", Location(source)))
    if ";" in str(path):
        raise EdgekernError(Diagnostic("CMake cannot take a path with ';'", Location(source)))
    return str(path)


@cache
def _own_sources_digest() -> bytes:
    folders = (*(DATA_DIR / name for name in ("runtime", "kernels", "cmake")), _RUNNER)
    paths = sorted(p for folder in folders for p in folder.rglob("*.*") if p.suffix != ".pyc")
    return hashlib.sha256(b"\0".join(p.read_bytes() for p in paths if p.is_file())).digest()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def _run(command: list[str], progress: Callable[[str], None], **variables: str) -> None:
    lines = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env={**os.environ, **variables, "NINJA_STATUS": "[%f/%t] "},
    ) as process:
        for line in process.stdout or ():
            if step := re.match(r"\[([0-9]+)/([0-9]+)\] ", line):
                progress(f"building: {step[1]} of {step[2]} files")
            else:
                lines.append(line)
    if process.returncode != 0:
        raise CppCompileError(command, "".join(lines))
