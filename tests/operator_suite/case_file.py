"""Writes cases in the form that runner/cases.cpp reads: 64-bit words, and blobs padded to them."""

import ctypes
import struct
from dataclasses import dataclass
from enum import IntEnum

import torch

from edgekern.native.c_api import Tag
from operator_suite.calls import scalar_type

_MEMORY_FORMATS = (
    *(torch.contiguous_format, torch.preserve_format),
    *(torch.channels_last, torch.channels_last_3d),
)
_LISTS = {"int": (Tag.INT_LIST, "q"), "float": (Tag.DOUBLE_LIST, "d"), "bool": (Tag.BOOL_LIST, "?")}


class Outcome(IntEnum):
    AGREES = 0
    REFUSED = 1
    SURVIVES = 2


class Role(IntEnum):
    INPUT = 0
    UPDATED = 1
    OUTPUT = 2
    # An output of which only the rank and the dtype are known.
    SPARE = 3


@dataclass
class Slot:
    """A tensor argument. Values are stored in logical order, and the runner lays them out."""

    role: Role
    tensor: torch.Tensor
    # The one dim order that the call makes sense in, if there is such a thing.
    order: list | None = None
    expected: torch.Tensor | None = None
    # An element may be near this instead, which is usually the same call's result in Double.
    precise: torch.Tensor | None = None
    rtol: float = 0
    atol: float = 0
    has_signed_zeros: bool = False


def _words(*numbers):
    return struct.pack(f"<{len(numbers)}q", *numbers)


def _blob(data):
    return _words(len(data)) + data + bytes(-len(data) % 8)


def _array(code, items):
    return _blob(struct.pack(f"<{len(items)}{code}", *items))


def _elements(tensor):
    if tensor is None or tensor.numel() == 0:
        return _blob(b"")
    dense = tensor.resolve_conj().resolve_neg().contiguous()
    return _blob(ctypes.string_at(dense.data_ptr(), dense.nbytes))


def _slot(slot):
    has_values = slot.role in (Role.INPUT, Role.UPDATED)
    parts = (
        _words(Tag.TENSOR, scalar_type(slot.tensor.dtype), slot.role, slot.has_signed_zeros),
        struct.pack("<2d", slot.rtol, slot.atol),
        _array("i", slot.tensor.shape),
        _array("B", slot.order or ()),
        *map(_elements, (slot.tensor if has_values else None, slot.expected, slot.precise)),
    )
    return b"".join(parts)


def _value(value, type_name):
    match value:
        case None:
            return _words(Tag.NONE)
        case Slot():
            return _slot(value)
        case bool() if "int" not in type_name:
            return _words(Tag.BOOL, value)
        case int():
            return _words(Tag.INT, value)
        case float():
            return _words(Tag.DOUBLE) + struct.pack("<d", value)
        case str():
            return _words(Tag.STRING, len(value.encode())) + _blob(value.encode())
        case torch.dtype():
            return _words(Tag.INT, scalar_type(value))
        case torch.memory_format():
            return _words(Tag.INT, _MEMORY_FORMATS.index(value))
    for element, (tag, code) in _LISTS.items():
        if element in type_name:
            return _words(tag, len(value)) + _array(code, value)
    return _words(Tag.TENSOR_LIST, len(value)) + b"".join(_value(item, "") for item in value)


def header(target):
    return _blob(target.name.encode())


def case(call, outcome, values):
    """`values` has each of the schema's arguments by name, with slots in place of tensors."""
    schema = call.target.schema
    stack = [_value(values[argument.name], str(argument.type)) for argument in schema.arguments]
    return _blob(str(call).encode()) + _words(outcome, len(stack)) + b"".join(stack)
