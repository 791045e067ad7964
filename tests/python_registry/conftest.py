"""Builds registries of Python kernels with CMake, and calls them through the C API."""

import ctypes as c
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from edgekern.native import c_api
from support.tools import cmake_build, write

PROJECT = """
cmake_minimum_required(VERSION 3.28)
project(python_kernels LANGUAGES C CXX)
add_compile_options(-Wall -Wextra -Werror)
find_package(edgekern CONFIG REQUIRED)
"""


@dataclass(frozen=True)
class Project:
    """A copy of project/, whose CMakeLists.txt ends with what a test gives."""

    folder: Path

    @classmethod
    def copied_to(cls, folder):
        shutil.copytree(Path(__file__).with_name("project"), folder)
        return cls(folder)

    def build(self, commands, *options, **how):
        write(self.folder / "CMakeLists.txt", PROJECT + commands)
        return cmake_build(self.folder, self.folder / "build", *options, **how)

    def load(self, *options):
        """Gives call(operator, *arguments), which returns a failure's message, or None."""
        # Kernels must keep their own flags.
        commands = "add_compile_options(-ffast-math)\n"
        self.build(f"{commands}edgekern_add_registry(ops YAML ops.yaml LOADABLE)", *options)
        library = c.CDLL(str(self.folder / "build/libops.so"))
        c_api.declare_functions(library)
        library.ops_kernels.restype = c_api.Registry

        def call(operator, *arguments, scratch=1 << 20):
            from support.boxed import boxed

            found = c_api.Operator()
            assert not library.edgekern_find(library.ops_kernels(), operator.encode(), found).error
            memory = c.create_string_buffer(scratch)
            values = [boxed(argument) for argument in arguments]
            stack = (c_api.Value * len(values))(*values)
            resources = c_api.Resources(c.addressof(memory), scratch)
            status = library.edgekern_invoke(found, resources, stack, len(stack))
            return status.message.decode() if status.error else None

        return call


@pytest.fixture
def project(tmp_path):
    return Project.copied_to(tmp_path / "my project (1)")


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return Project.copied_to(tmp_path_factory.mktemp("python") / "project")
