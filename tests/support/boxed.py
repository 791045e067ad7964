"""Torch tensors and Python values as the C API's boxed arguments."""

import ctypes as c

import torch

from edgekern.model import ScalarType
from edgekern.native import c_api
from edgekern.native.c_api import Tag, Value


class Stored:
    """A tensor's elements in some dim order, with room for a kernel to resize it.

    If `memory` is given, they are put at its start.
    """

    def __init__(self, tensor, order=None, spare=0, memory=None):
        self.order = list(range(tensor.dim()) if order is None else order)
        elements = tensor.permute(self.order).flatten()
        self.memory = elements.new_zeros(len(elements) + spare) if memory is None else memory
        self.memory[: len(elements)] = elements
        self.sizes = (c.c_int32 * tensor.dim())(*tensor.shape)
        dtype = int(ScalarType.parse(str(tensor.dtype)))
        dim_order = (c.c_uint8 * tensor.dim())(*self.order)
        self.raw = c_api.Tensor(
            self.memory.data_ptr(), self.sizes, dim_order, tensor.dim(), dtype, self.memory.nbytes
        )

    def tensor(self):
        shape = torch.Size(self.sizes[dim] for dim in self.order)
        stored = self.memory[: shape.numel()].view(shape)
        return stored.permute([self.order.index(dim) for dim in range(len(shape))])


def _list(tag, items):
    value = Value(tag, list=c_api.List(c.addressof(items), len(items)))
    value.items = items  # Keeps them alive.
    return value


def boxed(argument):
    match argument:
        case None:
            return Value(Tag.NONE)
        case Stored():
            return Value(Tag.TENSOR, tensor=c.pointer(argument.raw))
        case bool():
            return Value(Tag.BOOL, boolean=argument)
        case int():
            return Value(Tag.INT, integer=argument)
        case float():
            return Value(Tag.DOUBLE, real=argument)
        case str():
            data = argument.encode()
            return _list(Tag.STRING, (c.c_char * len(data))(*data))
    return _list(Tag.INT_LIST, (c.c_int64 * len(argument))(*argument))
