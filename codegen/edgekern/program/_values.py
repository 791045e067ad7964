"""A method's table of values."""

from __future__ import annotations

from edgekern.program._faults import Fault, read_each
from edgekern.program._flatbuffer import Table
from edgekern.program._records import (
    Argument,
    BoolList,
    DoubleList,
    Element,
    IntList,
    OptionalTensorList,
    PlannedBuffer,
    Tensor,
    TensorList,
    Value,
)
from edgekern.program._storage import FileStorage
from edgekern.program._tensors import read_tensor

_ABSENT = -1

# Export also puts bools in an IntList, and a prim op's result has its final type only once it runs.
_ELEMENT_TYPES: dict[type, tuple[type[Element], ...]] = {
    IntList: (int, float),
    TensorList: (Tensor,),
    OptionalTensorList: (Tensor, type(None)),
}
_KIND_NAMES = {type(None): "Null", bool: "Bool", int: "Int", float: "Double", str: "String"}


class Values:
    """`stored` holds the values as the file has them; `resolved` has each list's elements."""

    def __init__(
        self, plan: Table, storage: FileStorage, buffers: tuple[PlannedBuffer, ...]
    ) -> None:
        self._positions: list[int] = []

        def read(index: int, table: Table) -> Value:
            self._positions.append(table.position)
            return _read_value(index, table.union("val", "value"), storage, buffers)

        stored = read_each("value", plan.tables("values"), read)
        # Export writes a dynamic integer input as Null, though a list of sizes may hold it.
        listed = {index for v in stored if isinstance(v, IntList) for index in v.indices}
        sizes = listed.intersection(plan.numbers("inputs"))
        self.stored = tuple(0 if v is None and i in sizes else v for i, v in enumerate(stored))
        self.resolved = read_each("value", self.stored, self._resolve)

    def index(self, table: Table, field: str) -> int:
        return table.check_index(table.number(field), len(self.stored), "value")

    def indices(self, table: Table, field: str) -> tuple[int, ...]:
        indices = table.numbers(field)
        for index in indices:
            table.check_index(index, len(self.stored), "value")
        return indices

    def describe(self, index: int) -> str:
        value = self.stored[index]
        kind = _KIND_NAMES.get(type(value), type(value).__name__)
        dtype = f"{value.dtype.name} " if isinstance(value, Tensor) else ""
        return f"value {index} ({dtype}{kind})"

    def _resolve(self, index: int, value: Value) -> Argument:
        if isinstance(value, IntList | TensorList | OptionalTensorList):
            return tuple(self._element(index, item) for item in value.indices)
        return value.items if isinstance(value, DoubleList | BoolList) else value

    def _element(self, holder: int, index: int | None) -> Element:
        if index is None:
            return None
        kind, count = type(self.stored[holder]), len(self.stored)
        if not 0 <= index < count:
            cause = f"there is no value {index}: the count is {count}"
        elif isinstance(element := self.stored[index], _ELEMENT_TYPES[kind]):
            return element
        else:
            cause = f"this {kind.__name__} cannot hold {self.describe(index)}"
        raise Fault(cause, self._positions[holder])


def _read_value(
    index: int, table: Table, storage: FileStorage, buffers: tuple[PlannedBuffer, ...]
) -> Value:
    match table.kind:
        case "Tensor":
            return read_tensor(index, table, storage, buffers)
        case "Null":
            return None
        case "Int":
            return int(table.number("int_val"))
        case "Bool":
            return bool(table.number("bool_val"))
        case "Double":
            return float(table.number("double_val"))
        case "String":
            table.require("string_val")
            return table.text("string_val")
    return _read_list(table)


def _read_list(table: Table) -> Value:
    table.require("items")
    items = table.numbers("items")
    match table.kind:
        case "IntList":
            return IntList(items)
        case "DoubleList":
            return DoubleList(items)
        case "BoolList":
            return BoolList(items)
        case "TensorList":
            return TensorList(items)
    return OptionalTensorList(tuple(None if item == _ABSENT else item for item in items))
