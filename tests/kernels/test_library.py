"""What the kernel library's object files may and may not hold."""

import re

import pytest

from operator_suite import declared, replay
from support.tools import run

LIBRARIES = ("edgekern_kernels", "edgekern_launch", "ops")
# What a compiler may call in freestanding code, and libm's functions.
OUTSIDE = {"memcmp", "memcpy", "memmove", "memset", "strlen", "__stack_chk_fail"}
LIBM = """acos acosh asin asinh atan atan2 atanh ceil cos cosh erf erfc exp expm1 floor fmod hypot
log log10 log1p log2 pow rint sin sincos sinh sqrt tan tanh trunc"""
OUTSIDE |= {name + suffix for name in LIBM.split() for suffix in ("", "f")}


@pytest.fixture(scope="module")
def symbols(shared_folder):
    """The object file, nm's letter and the name of each symbol."""
    build = replay.build(shared_folder, "native", sorted(declared.operators()))
    libraries = [next(build.rglob(f"lib{name}.a")) for name in LIBRARIES]
    listing = run("nm", "--print-file-name", "--demangle", *libraries).stdout
    found = re.findall(r"([^:\n]+):[0-9a-f ]+ (\w) (.+)$", listing, re.MULTILINE)
    assert len(found) > 50
    return found


def test_needs_no_heap_and_no_cpp_library(symbols):
    needed = {name for _, kind, name in symbols if kind == "U" and "edgekern" not in name}
    assert needed <= OUTSIDE | {"_GLOBAL_OFFSET_TABLE_"}


def test_has_no_static_constructor(symbols):
    assert not [name for _, _, name in symbols if "_GLOBAL__sub_I" in name]


def test_tuned_code_exports_only_names_of_its_own_path(symbols):
    """Otherwise the linker could give baseline code a function that was compiled for AVX."""
    exported = [
        (path[1], name)
        for file, kind, name in symbols
        if (path := re.search(r"_(generic|avx2|avx512|neon)\.cpp\.o$", file))
        and kind not in "Uabdnrt"
    ]
    assert exported
    assert [name for path, name in exported if f"::{path}::" not in name] == []
