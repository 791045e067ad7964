"""Builds the top-level CMake project, and runs its C++ tests, with each toolchain."""

import pytest

from support import toolchains
from support.tools import long, run


@pytest.mark.parametrize(
    "toolchain", ["sanitizers", "clang", long("emulated-avx512"), long("aarch64")]
)
def test_cpp_suite(toolchain, shared_folder):
    build = toolchains.build(shared_folder, toolchain, "all")
    done = run("ctest", "--test-dir", build, "--output-on-failure", "--no-tests=error")
    assert "100% tests passed" in done.stdout
