"""Builds of the top-level CMake project, which tests share."""

import fcntl
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.tools import ROOT, cmake_configure, require_tool, run


def _best_isa():
    """One path builds in half the time of all three."""
    features = Path("/proc/cpuinfo").read_text().split()
    return "avx512" if "avx512f" in features else "avx2" if "avx2" in features else "auto"


@dataclass(frozen=True)
class Toolchain:
    options: tuple
    # Each with its Debian package.
    tools: tuple = ()
    emulator: tuple = ()
    isa: str = "auto"


TOOLCHAINS = {
    # The kernels must keep their own flags, whatever the project's.
    "native": Toolchain(("-DCMAKE_CXX_FLAGS=-ffast-math",)),
    "sanitizers": Toolchain(("-DEDGEKERN_SANITIZE=ON",), isa=_best_isa()),
    # For size, since the kernels then take other paths.
    "clang": Toolchain(
        (
            "-DCMAKE_C_COMPILER=clang",
            "-DCMAKE_CXX_COMPILER=clang++",
            "-DCMAKE_BUILD_TYPE=MinSizeRel",
        ),
        (("clang++", "clang"),),
        isa=_best_isa(),
    ),
    "emulated-avx512": Toolchain(("-DEDGEKERN_EMULATE_AVX512=ON",), isa="avx512"),
    "aarch64": Toolchain(
        (
            *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
            "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
            "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
            *("-DCMAKE_EXE_LINKER_FLAGS=-static", "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64"),
        ),
        (("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu"), ("qemu-aarch64", "qemu-user")),
        ("qemu-aarch64",),
    ),
}


@contextmanager
def locked(folder):
    """Keeps other test processes out of a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def build(folder, name, target, *options, isa=None):
    """Brings a target up to date in the toolchain's part of `folder`, and returns that part."""
    toolchain = TOOLCHAINS[name]
    for tool, package in toolchain.tools:
        require_tool(tool, package)
    isa = isa or toolchain.isa
    with locked(folder / f"{name}-{isa}") as place:
        cmake_configure(ROOT, place, f"-DEDGEKERN_ISA={isa}", *toolchain.options, *options)
        run("cmake", "--build", place, "--target", target)
    return place
