"""Measures what the built-in kernels add to a program, for tests and benchmarks."""

from support.tools import ROOT, cmake_build, run

FOR_SIZE = "-DCMAKE_BUILD_TYPE=MinSizeRel"


def added_bytes(build, *options):
    """Code, constants and data, with the registry, our runtime and the error messages."""
    cmake_build(ROOT / "benchmarks/code_size_project", build, *options)
    _, *rows = run("size", build / "without", build / "with").stdout.splitlines()
    without, with_kernels = (sum(map(int, row.split()[:2])) for row in rows)
    return with_kernels - without
