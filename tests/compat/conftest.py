import contextlib
import importlib
import io
import sys

import pytest

from generator import peer_command
from support.native import COMPILERS
from support.tools import Outcome, require_tool, run


@pytest.fixture(scope="session")
def tool():
    """Runs a drop-in tool in this process, where a traceback fails the test as an exception."""

    def run_tool(name, *arguments, status=0):
        main = importlib.import_module(f"edgekern.compat.executorch.{name}").main
        stdout, stderr = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
            try:
                code = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                code = stop.code
        assert code == status, stderr.getvalue()
        return Outcome(code, stdout.getvalue(), stderr.getvalue())

    return run_tool


@pytest.fixture
def reference(tmp_path, monkeypatch):
    """Runs ExecuTorch's own tool of that name."""

    def run_tool(name, *arguments):
        words = [str(argument) for argument in arguments]
        if name != "gen":
            return importlib.import_module(f"executorch.codegen.tools.{name}").main(words)
        monkeypatch.setattr(sys, "argv", ["gen", *peer_command(tmp_path / "peer")[3:], *words])
        importlib.import_module("executorch.codegen.gen").main()

    return run_tool


@pytest.fixture(scope="session")
def cxx(executorch):
    """Compiles as a user's build would: with ExecuTorch's headers and library, and none of ours."""

    def compile_(*arguments, library=None, compiler="g++", version=executorch):
        require_tool(compiler, COMPILERS[compiler])
        flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", *version.compile_flags, *arguments]
        if library:
            flags += ["-shared", "-fPIC", "-Wl,--no-undefined", "-o", library, *version.link_flags]
        run(compiler, *flags)
        return library

    return compile_
