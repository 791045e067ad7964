"""Calls the built-in kernels on torch tensors, through a generated registry and the C API."""

import ctypes as c
import json

import pytest
import torch

from edgekern.native.c_api import Value
from support import transformer
from support.boxed import Stored, boxed
from support.tools import cmake_build, edgekern, write

# A Debug build with -ffast-math: the kernels must keep their own flags.
PROJECT = """
cmake_minimum_required(VERSION 3.28)
project(builtin LANGUAGES C CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-g0 -Wall -Wextra -Werror -ffast-math)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_registry(ops YAML builtin OPS ${OPS})
add_library(plugin SHARED plugin.c)
target_link_libraries(plugin PRIVATE ops m)
target_link_options(plugin PRIVATE -Wl,--no-undefined)
set_target_properties(plugin PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")  # No libstdc++.
"""
PLUGIN = """
#include <ops/registry.h>

edgekern_error call(const char* name, edgekern_value* args, size_t count) {
  static char scratch[1 << 18];
  const edgekern_resources resources = {.scratch = scratch, .scratch_size = sizeof scratch};
  const edgekern_registry registry = ops_kernels();
  edgekern_operator op;
  edgekern_find(&registry, name, &op);
  return edgekern_invoke(&op, &resources, args, count).error;
}
"""


def _build(source, operators, *options):
    write(source / "CMakeLists.txt", PROJECT)
    write(source / "plugin.c", PLUGIN)
    selection = f"-DOPS={';'.join(sorted(operators))}"
    cmake_build(source, source / "build", "-DCMAKE_BUILD_TYPE=Debug", selection, *options)
    return source / "build"


@pytest.fixture(scope="session")
def builtin_build(tmp_path_factory):
    """All but the transformer operators, which take long to build for every instruction set."""
    listed = {entry["op"] for entry in json.loads(edgekern("list", "builtin", "--json").stdout)}
    return _build(tmp_path_factory.mktemp("builtin"), listed - set(transformer.OPERATORS))


@pytest.fixture(scope="session")
def kernel(builtin_build):
    return _caller(builtin_build)


@pytest.fixture(scope="session")
def transformer_kernel(tmp_path_factory):
    """On the generic path, since launches from Python cover this machine's."""
    source = tmp_path_factory.mktemp("transformer")
    return _caller(_build(source, transformer.OPERATORS, "-DEDGEKERN_ISA=generic"))


def _caller(build):
    """kernel(name, arguments, outs, order_of) gives the results, or None if the call is refused.

    Only the rank and dtype of each of `outs` count. order_of(rank) picks each tensor's dim order.
    """
    plugin = c.CDLL(str(build / "libplugin.so"))

    def call(name, arguments, outs, order_of):
        stored = [Stored(a, order_of(a.dim())) if torch.is_tensor(a) else a for a in arguments]
        results = [
            Stored(out.new_zeros([1] * out.dim()), order_of(out.dim()), spare=1 << 17)
            for out in outs
        ]
        stack = [boxed(argument) for argument in stored + results]
        error = plugin.call(name.encode(), (Value * len(stack))(*stack), c.c_size_t(len(stack)))
        return None if error else [result.tensor() for result in results]

    return call
