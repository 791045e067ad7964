import ctypes
import pickle
import shlex
from dataclasses import replace

import pytest

from edgekern._config import current
from edgekern.errors import CppCompileError, InvalidCxxCompiler
from edgekern.toolchain.cache import Cache
from edgekern.toolchain.compiler import find_compiler
from edgekern.toolchain.library import Build
from support.native import COMPILERS
from support.tools import require_tool, run, write

PRELUDE = "#include <outer.h>\n"
SOURCE = PRELUDE + 'extern "C" int answer() { return kAnswer + EXTRA; }\n'


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return shlex.quote(str(path))


class Project:
    """Builds through a wrapper that notes each run of the compiler."""

    def __init__(self, folder, compiler="g++"):
        require_tool(compiler, COMPILERS[compiler])
        self.folder = folder
        self.log = folder / "log"
        self.cxx = script(folder / "cxx", f'echo "$@" >> "{self.log}"\nexec {compiler} "$@"')
        write(folder / "include/outer.h", '#pragma once\n#include "inner.h"\n')
        self.set_answer(40)

    def set_answer(self, answer):
        write(self.folder / "include/inner.h", f"constexpr int kAnswer = {answer};\n")

    def load(self, source=SOURCE, extra=2):
        cache = Cache(replace(current(), cache_dir=self.folder / "cache"))
        flags = (f"-DEXTRA={extra}",)
        build = Build(find_compiler(self.cxx), cache, flags, (self.folder / "include",))
        return build.load(source, PRELUDE)

    def runs(self, word):
        return sum(word in line.split() for line in self.log.read_text().splitlines())


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_only_a_change_of_content_compiles_again(project):
    assert project.load().answer() == 42
    project.set_answer(40)
    assert project.load().answer() == 42
    assert project.runs("-shared") == 1

    project.set_answer(50)
    assert project.load().answer() == 52
    assert project.load(extra=3).answer() == 53
    assert project.load(SOURCE.replace("+", "-")).answer() == 48


@pytest.mark.parametrize("compiler", COMPILERS)
def test_sources_share_one_precompiled_prelude(tmp_path, compiler):
    project = Project(tmp_path, compiler)
    assert project.load().answer() == 42
    assert project.load(SOURCE.replace("+", "*")).answer() == 80
    assert (project.runs("c++-header"), project.runs("-include"), project.runs("-shared")) == (
        1,
        2,
        2,
    )


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_damaged_prelude_does_no_harm(tmp_path, compiler):
    project = Project(tmp_path, compiler)
    project.load()
    (precompiled,) = tmp_path.rglob("*.gch")
    precompiled.write_bytes(b"damaged")
    assert project.load(SOURCE.replace("+", "*")).answer() == 80


def test_a_damaged_library_is_built_again(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "CDLL", lambda path: None)
        project.load()
    (library,) = project.folder.rglob("*.so")
    library.write_bytes(b"damaged")
    assert project.load().answer() == 42


def test_a_compile_error_holds_a_command_that_repeats_it(project):
    with pytest.raises(CppCompileError) as caught:
        project.load(PRELUDE + '#line 7 "kernel.py"\nint broken = undeclared;\n')
    error = pickle.loads(pickle.dumps(caught.value))
    assert "kernel.py:7" in error.output
    assert shlex.join(error.command) in str(error)
    assert "undeclared" in str(error)
    assert "undeclared" in run(*error.command, status=1).stderr
    assert not list(project.folder.glob("cache/*/libraries/*/seal"))


@pytest.mark.parametrize(
    ("cxx", "said"),
    [
        ("no-such-compiler", "'no-such-compiler' does not exist"),
        ("false", "is not a usable C\\+\\+ compiler"),
        ("true", "is not a usable C\\+\\+ compiler"),
        ("g++ --no-such-flag", "--no-such-flag"),
        ("g++ 'unclosed", "not a command line"),
    ],
)
def test_an_unusable_compiler(cxx, said):
    with pytest.raises(InvalidCxxCompiler, match=said):
        find_compiler(cxx)


def test_no_compiler_at_all(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InvalidCxxCompiler, match="found no C"):
        find_compiler("")
