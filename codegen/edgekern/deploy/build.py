"""Builds a compiled model into a program, with CMake and Ninja.

Each toolchain has one build tree in the cache, so the library is compiled once for all models.
"""

from __future__ import annotations

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgekern._files import write_changed
from edgekern._resources import DATA_DIR
from edgekern.deploy import trees
from edgekern.deploy.compiler import Compiled
from edgekern.deploy.toolchains import Toolchain, find_tool, find_toolchain
from edgekern.deploy.user_sources import contents_digest, source_path, take_included
from edgekern.errors import CppCompileError, CUDACompileError
from edgekern.toolchain.cache import Cache, Entry, digest, tree_digest

_LOG = logging.getLogger("edgekern.cache")
_RUNNER = Path(__file__).with_name("runner")
_OWN_SOURCES = (DATA_DIR / "runtime", DATA_DIR / "kernels", DATA_DIR / "cmake", _RUNNER)


@dataclass(frozen=True)
class Built:
    compiled: Compiled
    entry: Entry

    @property
    def program(self) -> Path:
        return self.entry.folder / "runner"

    @property
    def was_cached(self) -> bool:
        return self.entry.was_cached


def build_model(compiled: Compiled, progress: Callable[[str], None]) -> Built:
    job = compiled.job
    toolchain, store = find_toolchain(job.target, job.options), Cache(job.options)
    sources = [source_path(source) for source in job.sources]
    key = _key(compiled, toolchain, sources)

    def find() -> Entry | None:
        included = store.note("headers", key) if sources else ""
        if included is None:
            return None
        return store.find("programs", key + contents_digest(filter(None, included.split("\0"))))

    def build(tree: Path) -> Entry:
        # Another process may have built it while we waited for the tree.
        if entry := find():
            return entry
        trees.forget_unseen_changes(tree, _OWN_SOURCES)
        trees.forget_other_models(tree, job.name)
        began = time.time_ns()
        try:
            program = _build(compiled, tree, toolchain, sources, progress)
        finally:
            included = take_included(tree, sources) if sources else []
        if sources:
            store.set_note("headers", key, "\0".join(included))
        whole_key = key + contents_digest(included, began)
        kept = [program]
        if job.target.is_streamed:
            kept.append(tree / f"generated/{job.name}/weights.bin")
        return store.entry("programs", whole_key, lambda to: [shutil.copy(f, to) for f in kept])

    tree_key = digest(str(DATA_DIR), toolchain.identity, toolchain.flags, toolchain.options)
    built = Built(compiled, find() or store.workspace("trees", tree_key, build))
    _LOG.debug("%s %s for %s", "found" if built.was_cached else "built", built.program, job.model)
    return built


def _key(compiled: Compiled, toolchain: Toolchain, sources: list[str]) -> str:
    """It does not depend on where edgekern is installed."""
    contents = hashlib.sha256(tree_digest(*_OWN_SOURCES).encode())
    for path, text in compiled.files.items():
        contents.update(f"{path}\0{len(text)}\0".encode())
        contents.update(text.encode() if isinstance(text, str) else text)
    return digest(toolchain.key, contents.hexdigest(), *sources)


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
        f"-DON_CUDA={bool(toolchain.cuda)}",
    ]
    failure = CUDACompileError if toolchain.cuda else CppCompileError
    if toolchain.cuda:
        trees.forget_other_toolkits(folder, toolchain.cuda)
        configure.append(f"-DCMAKE_CUDA_COMPILER={';'.join(toolchain.cuda.command)}")
    _run(configure, failure, progress, CXXFLAGS=toolchain.flags)
    _run([cmake, "--build", str(folder), "--target", "runner"], failure, progress)
    return folder / "runner"


def _run(
    command: list[str],
    failure: type[CppCompileError],
    progress: Callable[[str], None],
    **variables: str,
) -> None:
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
        raise failure(command, "".join(lines))
