"""Calls the transformer kernels on torch tensors, through a generated registry and the C API."""

import ctypes as c

import pytest
import torch

from edgekern.native.c_api import Value
from support.boxed import Stored, boxed
from support.tools import ROOT, cmake_build, write

# A Debug build with -ffast-math: the kernels must keep their own flags.
PROJECT = """
cmake_minimum_required(VERSION 3.28)
project(builtin LANGUAGES C CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-g0 -Wall -Wextra -Werror -ffast-math)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_registry(ops YAML "${LIBRARY}")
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


@pytest.fixture(scope="session")
def transformer_kernel(tmp_path_factory):
    """On the generic path, since launches from Python cover this machine's."""
    source = tmp_path_factory.mktemp("transformer")
    write(source / "CMakeLists.txt", PROJECT)
    write(source / "plugin.c", PLUGIN)
    library = f"-DLIBRARY={ROOT / 'yaml/builtin/transformer.yaml'}"
    cmake_build(
        source, source / "build", "-DCMAKE_BUILD_TYPE=Debug", "-DEDGEKERN_ISA=generic", library
    )
    return _caller(source / "build")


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
