"""runtime/include/edgekern/c_api.h, for ctypes. A test compares the two."""

from __future__ import annotations

from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    Union,
    c_bool,
    c_char_p,
    c_double,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint32,
    c_void_p,
)
from enum import IntEnum

ABI_VERSION = 1
OK = 0x00
INVALID_ARGUMENT = 0x12


class Tag(IntEnum):
    NONE = 0
    TENSOR = 1
    INT = 2
    DOUBLE = 3
    BOOL = 4
    STRING = 5
    INT_LIST = 6
    DOUBLE_LIST = 7
    BOOL_LIST = 8
    TENSOR_LIST = 9


Resize = CFUNCTYPE(c_int32, c_void_p, POINTER(c_int32), c_int32)
Allocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)


class Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("sizes", POINTER(c_int32)),
        ("dim_order", POINTER(c_uint8)),
        ("dim", c_int32),
        ("dtype", c_int32),
        ("capacity", c_size_t),
        ("resize", Resize),
        ("owner", c_void_p),
        ("device", c_int32),
    )


class List(Structure):
    _fields_ = (("items", c_void_p), ("size", c_size_t))


class _Payload(Union):
    _fields_ = (
        ("tensor", POINTER(Tensor)),
        ("integer", c_int64),
        ("real", c_double),
        ("boolean", c_bool),
        ("list", List),
    )


class Value(Structure):
    _anonymous_ = ("as",)
    _fields_ = (("tag", c_int32), ("as", _Payload))


class Resources(Structure):
    _fields_ = (
        ("scratch", c_void_p),
        ("scratch_size", c_size_t),
        ("allocate", Allocate),
        ("allocator", c_void_p),
        ("parallel_for", c_void_p),
        ("pool", c_void_p),
        ("threads", c_size_t),
        ("stream", c_void_p),
    )


class Status(Structure):
    _fields_ = (
        ("error", c_int32),
        ("message", c_char_p),
        ("argument", c_int32),
        ("scratch_peak", c_size_t),
    )


class Registry(Structure):
    _fields_ = (
        ("abi_version", c_uint32),
        ("size", c_uint32),
        ("names", c_void_p),
        ("name_offsets", c_void_p),
        ("slots", c_void_p),
        ("slot_mask", c_uint32),
        ("dispatch", c_void_p),
    )


class Operator(Structure):
    _fields_ = (("name", c_void_p), ("index", c_uint32), ("dispatch", c_void_p))


def declare_functions(library: CDLL) -> None:
    """Raises AttributeError if the library lacks one."""
    find, invoke = library.edgekern_find, library.edgekern_invoke
    find.argtypes = (POINTER(Registry), c_char_p, POINTER(Operator))
    invoke.argtypes = (POINTER(Operator), POINTER(Resources), POINTER(Value), c_size_t)
    find.restype = invoke.restype = Status
    library.edgekern_error_name.argtypes = (c_int32,)
    library.edgekern_error_name.restype = c_char_p
