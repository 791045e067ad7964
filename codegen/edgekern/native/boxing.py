"""Turns Python values into the C API's boxed arguments, and a boxed result back."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edgekern.errors import KernelError
from edgekern.model import Device, ListType, OptionalType, ScalarType
from edgekern.model._dim_order import MAX_RANK
from edgekern.model._schema import Type
from edgekern.native import c_api
from edgekern.native.c_api import Tag

_LISTS: dict[str, tuple[Tag, Any]] = {
    "int": (Tag.INT_LIST, ctypes.c_int64),
    "SymInt": (Tag.INT_LIST, ctypes.c_int64),
    "float": (Tag.DOUBLE_LIST, ctypes.c_double),
    "bool": (Tag.BOOL_LIST, ctypes.c_bool),
    "SymBool": (Tag.BOOL_LIST, ctypes.c_bool),
}
_LARGEST_SIZE = 2**31 - 1


@dataclass(frozen=True, slots=True)
class TensorView:
    """Dense memory that somebody else keeps alive."""

    address: int
    dtype: ScalarType
    sizes: tuple[int, ...]
    order: tuple[int, ...]
    device: Device = Device.CPU


class Frame:
    """The arguments of one call. It owns everything that they point to, but for tensors' data."""

    def __init__(self) -> None:
        self.values: list[c_api.Value] = []
        # The sizes that the kernel asked for and did not get, by argument.
        self.refused_sizes: dict[str, tuple[int, ...]] = {}
        self._owned: list[object] = []

    def add(self, name: str, type_: Type, value: object, is_written: bool = False) -> None:
        """A dtype or a memory format is given by its number."""
        self.values.append(self._box(name, type_, value, is_written))

    def add_result(self) -> None:
        """The entry that receives a new value."""
        self.values.append(c_api.Value(Tag.TENSOR, tensor=ctypes.pointer(c_api.Tensor())))

    def _box(self, name: str, type_: Type, value: Any, is_written: bool) -> c_api.Value:
        if value is None:
            return c_api.Value(Tag.NONE)
        if isinstance(type_, OptionalType):
            type_ = type_.elem
        if isinstance(type_, ListType):
            if str(type_.elem) in _LISTS:
                return self._list(*_LISTS[str(type_.elem)], value)
            items = [
                self._box(f"{name}[{index}]", type_.elem, item, is_written)
                for index, item in enumerate(value)
            ]
            return self._list(Tag.TENSOR_LIST, c_api.Value, items)
        match value:
            case TensorView():
                tensor = self._tensor(name, value, is_written)
                return c_api.Value(Tag.TENSOR, tensor=ctypes.pointer(tensor))
            case bool():
                return c_api.Value(Tag.BOOL, boolean=value)
            case int() if -(2**63) <= value < 2**63:
                return c_api.Value(Tag.INT, integer=value)
            case float():
                return c_api.Value(Tag.DOUBLE, real=value)
            case str():
                return self._list(Tag.STRING, ctypes.c_uint8, value.encode())
        raise KernelError(f"an edge runtime cannot pass {value!r} as '{name}'")

    def _list(self, tag: Tag, element: Any, items: Sequence[object]) -> c_api.Value:
        array = (element * len(items))(*items)
        self._owned.append(array)
        return c_api.Value(tag, list=c_api.List(ctypes.addressof(array), len(items)))

    def _tensor(self, name: str, view: TensorView, is_written: bool) -> c_api.Tensor:
        rank = len(view.sizes)
        if rank > MAX_RANK or max(view.sizes, default=0) > _LARGEST_SIZE:
            limits = f"{MAX_RANK} dimensions, and of {_LARGEST_SIZE:,} elements along one"
            raise KernelError(f"'{name}' is over the runtime's limit of {limits}")
        sizes, order = (ctypes.c_int32 * rank)(*view.sizes), (ctypes.c_uint8 * rank)(*view.order)
        tensor = c_api.Tensor(view.address, sizes, order, rank, view.dtype, device=view.device)

        def refuse(_owner: object, wanted: Any, count: int) -> int:
            refused[name] = tuple(wanted[:count])
            return c_api.INVALID_ARGUMENT

        # The hook only listens. It would make the runtime disregard ties of size-1 dimensions,
        # and so perhaps choose another kernel: a tensor that has one goes without.
        refused = self.refused_sizes
        if is_written and min(view.sizes, default=0) > 1:
            tensor.resize = c_api.Resize(refuse)
        self._owned.append(tensor)
        return tensor


def unbox(value: c_api.Value) -> TensorView | int | float | bool:
    """A tensor still borrows the memory that the kernel returned."""
    if value.tag != Tag.TENSOR:
        field = {Tag.INT: "integer", Tag.DOUBLE: "real", Tag.BOOL: "boolean"}[value.tag]
        number: int | float | bool = getattr(value, field)
        return number
    raw = value.tensor.contents
    order = raw.dim_order[: raw.dim] if raw.dim_order else range(raw.dim)
    sizes = raw.sizes[: raw.dim] if raw.dim else ()
    dtype, device = ScalarType(raw.dtype), Device(raw.device)
    return TensorView(raw.data or 0, dtype, tuple(sizes), tuple(order), device)
