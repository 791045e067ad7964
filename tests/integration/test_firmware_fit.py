"""The runtime and a registry need no RAM, heap, constructor or libstdc++, however linked."""

import re

import pytest

from support.native import COMPILERS, RUNTIME_SOURCES, compile_cpp
from support.tools import ROOT, edgekern, run

FIXTURES = ROOT / "tests/cpp/runtime"
C_LIBRARY = {"memcmp", "memcpy", "memset", "strlen", "__stack_chk_fail"}
BARE = ("-fno-exceptions", "-fno-rtti", "-ffunction-sections", "-fdata-sections")


def compile_objects(folder, *flags, compiler="g++"):
    edgekern("gen", FIXTURES / "ops.yaml", "-o", folder, "--name", "test_ops")
    sources = [*RUNTIME_SOURCES, folder / "test_ops/registry.cpp", FIXTURES / "kernels.cpp"]
    objects = [folder / f"{i}.o" for i in range(len(sources))]
    for source, output in zip(sources, objects, strict=True):
        compile_cpp("-c", *BARE, *flags, f"-I{folder}", source, "-o", output, compiler=compiler)
    return objects


@pytest.mark.parametrize(("compiler", "level"), [*((c, "-O2") for c in COMPILERS), ("g++", "-O0")])
def test_no_ram_and_nothing_from_a_library_even_if_position_independent(compiler, level, tmp_path):
    objects = compile_objects(tmp_path, level, "-fPIC", "-ffreestanding", compiler=compiler)
    run("ld", "-r", *objects, "-o", tmp_path / "all.o")
    sections = re.findall(r"(?m)^(\.\S+) +[1-9]", run("size", "-A", tmp_path / "all.o").stdout)
    assert [name for name in sections if re.match(r"\.(t?data|t?bss|init|ctors)", name)] == []
    undefined = set(run("nm", "-uj", tmp_path / "all.o").stdout.split())
    assert undefined <= C_LIBRARY | {"_GLOBAL_OFFSET_TABLE_"}


def test_every_kernel_is_found_in_a_plain_archive_after_lto_and_garbage_collection(tmp_path):
    objects = compile_objects(tmp_path, "-Os", "-flto", "-DEDGEKERN_NO_MESSAGES")
    run("gcc-ar", "rcs", tmp_path / "libops.a", *objects)
    includes = (f"-I{tmp_path}", f"-I{ROOT / 'runtime/include'}")
    inputs = (FIXTURES / "c_api_test.c", tmp_path / "libops.a")
    link = ("-Os", "-flto", "-Wl,--gc-sections", "-o", tmp_path / "app")
    run("gcc", "-std=c99", "-pedantic", "-Werror", *includes, *inputs, *link)
    assert run(tmp_path / "app").stdout == ""
    assert b"no kernel takes" not in (tmp_path / "app").read_bytes()
