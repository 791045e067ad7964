"""Runs edgekern and outside tools for tests."""

import contextlib
import io
import os
import shutil
import site
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from edgekern.cli import main

ROOT = Path(__file__).resolve().parents[2]
# The virtual environment's CMake and Ninja come first, whether or not it is activated.
ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
# Where NVIDIA's wheels put what the toolkit may lack.
WHEEL_FOLDERS = [Path(folder) / "nvidia/cu13" for folder in site.getsitepackages()]


def long(*values):
    """A case of `parametrize` that only `make test-long` runs."""
    return pytest.param(*values, marks=pytest.mark.long)


def missing(what, remedy):
    """Skips the test, or fails it where every tool must be there."""
    stop = pytest.fail if os.environ.get("EDGEKERN_REQUIRE_TOOLS") else pytest.skip
    stop(f"{what} is missing: {remedy}")


def require_tool(name, debian_package):
    if shutil.which(name, path=ENVIRONMENT["PATH"]) is None:
        missing(name, f"apt-get install {debian_package}")
    return name


def run(*command, status=0, env=None, **options):
    """Runs a program, and shows all its output if it does not end with `status` (None: any)."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, env=env or ENVIRONMENT, check=False, **options
    )
    assert status in (None, done.returncode), f"{words}\n{done.stdout}\n{done.stderr}"
    return done


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str


def edgekern(*arguments, status=0):
    """Runs the command in this process, where a traceback fails the test as an exception."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
    assert status in (None, code), stderr.getvalue()
    return Outcome(code, stdout.getvalue(), stderr.getvalue())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def cmake_configure(source, build, *options, generator="Ninja"):
    """Configures a project that finds this checkout's package."""
    package = f"-Dedgekern_DIR={ROOT / 'cmake'}"
    python = f"-DEDGEKERN_PYTHON={sys.executable}"
    run("cmake", "-S", source, "-B", build, "-G", generator, package, python, *options)


def cmake_build(source, build, *options, generator="Ninja"):
    cmake_configure(source, build, *options, generator=generator)
    return run("cmake", "--build", build)
