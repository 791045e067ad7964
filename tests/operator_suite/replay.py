"""Keeps recorded cases and built runners in a folder, and runs the ones on the others."""

import fcntl
import hashlib
import json
import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from operator_suite import declared
from support.tools import cmake_build, require_tool, run

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Toolchain:
    options: tuple = ()
    # Each with its Debian package.
    tools: tuple = ()
    emulator: tuple = ()


TOOLCHAINS = {
    "native": Toolchain(),
    "sanitizers": Toolchain(("-DSANITIZE=ON",)),
    "clang": Toolchain(("-DCMAKE_CXX_COMPILER=clang++",), (("clang++", "clang"),)),
    "aarch64": Toolchain(
        (
            *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
            *("-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++", "-DCMAKE_EXE_LINKER_FLAGS=-static"),
        ),
        (("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu"), ("qemu-aarch64", "qemu-user")),
        ("qemu-aarch64",),
    ),
}


@contextmanager
def _locked(folder):
    """Test processes share the folders."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def case_path(folder, name):
    return folder / "cases" / f"{name.replace('::', '.')}.cases"


def record(folder, names):
    """Records the cases that are stale. Returns each operator's faults of declaration."""
    sources = b"".join(path.read_bytes() for path in sorted(_HERE.rglob("*.py")))
    faults = {}
    with _locked(folder / "cases"):
        for name in names:
            operator, path = declared.library()[name], case_path(folder, name)
            patterns = [kernel.pattern for kernel in operator.kernels]
            facts = f"{operator.function} {patterns} {os.environ.get('EDGEKERN_FUZZ_RUNS')}"
            key, note = (
                hashlib.sha256(sources + facts.encode()).hexdigest(),
                path.with_suffix(".json"),
            )
            if not note.exists() or json.loads(note.read_text())["key"] != key:
                from operator_suite import record as recorder  # It takes seconds to import.

                note.write_text(json.dumps({"key": key, "faults": recorder.record(name, path)}))
            faults[name] = json.loads(note.read_text())["faults"]
    return faults


def build(folder, toolchain, names, isa="auto"):
    """Builds the runner with these operators, or brings it up to date. Returns its folder."""
    for tool, package in TOOLCHAINS[toolchain].tools:
        require_tool(tool, package)
    options = (f"-DOPS={';'.join(names)}", f"-DEDGEKERN_ISA={isa}", *TOOLCHAINS[toolchain].options)
    with _locked(folder / f"{toolchain}-{isa}") as place:
        cmake_build(_HERE / "runner", place, *options)
    return place


def replay(folder, toolchain, names, isa="auto", options=()):
    """The runner's process, whose output lists the cases that fail."""
    runner = build(folder, toolchain, names, isa) / "runner"
    paths = [case_path(folder, name) for name in names]
    return run(*TOOLCHAINS[toolchain].emulator, runner, *options, *paths, status=None)
