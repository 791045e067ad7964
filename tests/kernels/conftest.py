"""Calls the built-in kernels on torch tensors, through a generated registry and the C API."""

import ctypes as c

import pytest
import torch

from edgekern.model import ScalarType
from support.tools import cmake_build, write

# A Debug build with -ffast-math: the kernels must keep their own flags.
PROJECT = """
cmake_minimum_required(VERSION 3.28)
project(builtin LANGUAGES C CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Werror -ffast-math)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_registry(ops YAML builtin)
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
NONE, TENSOR, INT, DOUBLE, BOOL, STRING, INT_LIST = range(7)


class RawTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("sizes", c.POINTER(c.c_int32)),
        ("dim_order", c.POINTER(c.c_uint8)),
        ("dim", c.c_int32),
        ("dtype", c.c_int32),
        ("capacity", c.c_size_t),
        ("resize", c.c_void_p),
        ("owner", c.c_void_p),
    )


class RawList(c.Structure):
    _fields_ = (("items", c.POINTER(c.c_char)), ("size", c.c_size_t))


class Payload(c.Union):
    _fields_ = (
        ("tensor", c.POINTER(RawTensor)),
        ("integer", c.c_int64),
        ("real", c.c_double),
        ("boolean", c.c_bool),
        ("list", RawList),
    )


class Value(c.Structure):
    _fields_ = (("tag", c.c_int32), ("payload", Payload))


class Stored:
    """A tensor's elements in some dim order, with room for a kernel to resize it."""

    def __init__(self, tensor, order, spare=0):
        self.order = list(order)
        elements = tensor.permute(self.order).flatten()
        self.memory = torch.cat([elements, elements.new_zeros(spare)])
        self.sizes = (c.c_int32 * tensor.dim())(*tensor.shape)
        dtype = int(ScalarType.parse(str(tensor.dtype).removeprefix("torch.")))
        dim_order = (c.c_uint8 * tensor.dim())(*order)
        self.raw = RawTensor(
            self.memory.data_ptr(), self.sizes, dim_order, tensor.dim(), dtype, self.memory.nbytes
        )

    def tensor(self):
        shape = torch.Size(self.sizes[dim] for dim in self.order)
        stored = self.memory[: shape.numel()].view(shape)
        return stored.permute([self.order.index(dim) for dim in range(len(shape))])


def _list(tag, items):
    return Value(tag, Payload(list=RawList(c.cast(items, c.POINTER(c.c_char)), len(items))))


def _boxed(argument):
    match argument:
        case None:
            return Value(NONE)
        case Stored():
            return Value(TENSOR, Payload(tensor=c.pointer(argument.raw)))
        case bool():
            return Value(BOOL, Payload(boolean=argument))
        case int():
            return Value(INT, Payload(integer=argument))
        case float():
            return Value(DOUBLE, Payload(real=argument))
        case str():
            return _list(STRING, (c.c_char * len(argument))(*argument.encode()))
    return _list(INT_LIST, (c.c_int64 * len(argument))(*argument))


@pytest.fixture(scope="session")
def builtin_build(tmp_path_factory):
    source = tmp_path_factory.mktemp("builtin")
    write(source / "CMakeLists.txt", PROJECT)
    write(source / "plugin.c", PLUGIN)
    cmake_build(source, source / "build", "-DCMAKE_BUILD_TYPE=Debug")
    return source / "build"


@pytest.fixture(scope="session")
def kernel(builtin_build):
    """kernel(name, arguments, outs, order_of) gives the results, or None if the call is refused.

    Only the rank and dtype of each of `outs` count. order_of(rank) picks each tensor's dim order.
    """
    plugin = c.CDLL(str(builtin_build / "libplugin.so"))

    def call(name, arguments, outs, order_of):
        stored = [Stored(a, order_of(a.dim())) if torch.is_tensor(a) else a for a in arguments]
        results = [
            Stored(out.new_zeros([1] * out.dim()), order_of(out.dim()), spare=1 << 17)
            for out in outs
        ]
        boxed = [_boxed(argument) for argument in stored + results]
        error = plugin.call(name.encode(), (Value * len(boxed))(*boxed), c.c_size_t(len(boxed)))
        return None if error else [result.tensor() for result in results]

    return call
