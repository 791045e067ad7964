"""Builds the top-level CMake project, and runs its C++ tests, with each toolchain."""

import pytest

from support.tools import ROOT, cmake_build, require_tool, run

AARCH64 = (
    *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
    *("-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc", "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++"),
    *("-DCMAKE_EXE_LINKER_FLAGS=-static", "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64"),
)
# The tools that each needs, with their Debian packages, and its CMake options.
TOOLCHAINS = {
    "gcc-sanitizers": ({}, ["-DEDGEKERN_SANITIZE=ON"]),
    "clang": ({"clang++": "clang"}, ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++"]),
    "emulated-avx512": ({}, ["-DEDGEKERN_ISA=avx512", "-DEDGEKERN_EMULATE_AVX512=ON"]),
    "aarch64": (
        {"aarch64-linux-gnu-g++": "g++-aarch64-linux-gnu", "qemu-aarch64": "qemu-user"},
        AARCH64,
    ),
}


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_cpp_suite(toolchain, tmp_path):
    tools, options = TOOLCHAINS[toolchain]
    for tool, package in tools.items():
        require_tool(tool, package)
    cmake_build(ROOT, tmp_path, *options)
    done = run("ctest", "--test-dir", tmp_path, "--output-on-failure", "--no-tests=error")
    assert "100% tests passed" in done.stdout
