"""Reads FlatBuffers tables, checking every offset and length. The `flatbuffers` package does not.

Offsets may be shared, so a few kilobytes can describe gigabytes. Everything that is decoded is
therefore charged, before it is allocated, to an allowance that is proportional to the buffer.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from mmap import mmap
from typing import Any, TypeVar

from edgekern.program._faults import DAMAGED_OR_NEWER, Fault, quoted
from edgekern.program._records import ByteRange
from edgekern.program._schema import TABLES, UNIONS

MAX_EXPANSION = 4
"""Decoded bytes for each byte of the buffer. Without sharing, the ratio is below 1."""
MAX_ITEMS = 5_000_000
"""Tables, strings and vector elements in one file."""

WORD = 4

_NUMBERS = {code: struct.Struct(f"<{code}") for code in "?bBHiIqQd"}
_MOST_SLOTS = max(map(len, TABLES.values()))

_Enum = TypeVar("_Enum", bound=IntEnum)
_Item = TypeVar("_Item")


class Flatbuffer:
    """The part of a file that holds its tables."""

    def __init__(self, data: mmap) -> None:
        self.data = data
        self.size = len(data)
        self._bytes_left = MAX_EXPANSION * self.size
        self._items_left = MAX_ITEMS
        self._vtables: dict[int, tuple[int, ...]] = {}

    def root(self, kind: str) -> Table:
        return Table(self, self.follow(0, "the root offset"), kind)

    def charge(self, items: int, size: int, position: int) -> None:
        self._items_left -= items
        self._bytes_left -= size
        if self._bytes_left < 0:
            cause = f"shared tables expand past the limit of {MAX_EXPANSION} times their size"
            raise Fault(cause, position)
        if self._items_left < 0:
            cause = f"the file is over the limit of {MAX_ITEMS:,} tables and list elements"
            raise Fault(cause, position, hint="export the methods to separate files")

    def overrun(self, what: str, position: int) -> Fault:
        cause = f"{what} runs past byte {self.size}, where the tables end"
        return Fault(cause, position, hint="the file is truncated or damaged")

    def number(self, code: str, position: int, what: str) -> Any:
        try:
            return _NUMBERS[code].unpack_from(self.data, position)[0]
        except struct.error:
            raise self.overrun(what, position) from None

    def follow(self, position: int, what: str) -> int:
        """Where the offset at `position` points. At least a word can be read there."""
        target: int = position + self.number("I", position, what)
        if target + WORD > self.size:
            raise self.overrun(what, position)
        if target == position or target % WORD:
            raise Fault(f"{what} points to byte {target}, where nothing can start", position)
        return target

    def field_offsets(self, table: int) -> tuple[int, ...]:
        """Each slot's distance from the start of a table, or 0 for an absent field."""
        vtable = table - self.number("i", table, "a table")
        if vtable not in self._vtables:
            self._vtables[vtable] = self._read_vtable(vtable, table)
        return self._vtables[vtable]

    def _read_vtable(self, vtable: int, table: int) -> tuple[int, ...]:
        if vtable < 0 or vtable % 2:
            raise Fault(f"a table puts its vtable at byte {vtable}, where none can start", table)
        size = self.number("H", vtable, "a vtable")
        if size < WORD or size % 2:
            raise Fault(f"a vtable cannot be {size} bytes long", vtable)
        if vtable + size > self.size:
            raise self.overrun("a vtable", vtable)
        slots = min((size - WORD) // 2, _MOST_SLOTS)
        offsets = struct.unpack_from(f"<{slots}H", self.data, vtable + WORD)
        return offsets + (0,) * (_MOST_SLOTS - slots)


class Table:
    """One table, whose fields are named as in `_schema`. An absent field reads as zero or empty."""

    __slots__ = ("_fields", "_offsets", "buffer", "kind", "position")

    def __init__(self, buffer: Flatbuffer, position: int, kind: str) -> None:
        buffer.charge(1, 2 * WORD, position)
        self.buffer = buffer
        self.position = position
        self.kind = kind
        self._fields = TABLES[kind]
        self._offsets = buffer.field_offsets(position)

    def fault(self, cause: str) -> Fault:
        return Fault(cause, self.position)

    def has(self, field: str) -> bool:
        return field in self._fields and self._offsets[self._fields[field][0]] != 0

    def require(self, *fields: str) -> None:
        for field in fields:
            if not self.has(field):
                raise self._missing(field)

    def number(self, field: str) -> Any:
        slot, code = self._fields[field]
        if offset := self._offsets[slot]:
            return self.buffer.number(code, self.position + offset, field)
        return 0

    def enum(self, field: str, members: type[_Enum]) -> _Enum:
        number = self.number(field)
        try:
            return members(number)
        except ValueError:
            raise Fault(f"unknown {field} {number}", self.position, DAMAGED_OR_NEWER) from None

    def pick(self, field: str, items: Sequence[_Item], noun: str) -> _Item:
        """The item that an index field refers to."""
        return items[self.check_index(self.number(field), len(items), noun)]

    def check_index(self, index: int, count: int, noun: str) -> int:
        if not 0 <= index < count:
            raise self.fault(f"there is no {noun} {index}: the count is {count}")
        return index

    def numbers(self, field: str) -> tuple[Any, ...]:
        code = self._fields[field][1]
        width = _NUMBERS[code].size
        start, count = self._vector(field, width)
        self.buffer.charge(count, count * width, start)
        return struct.unpack_from(f"<{count}{code}", self.buffer.data, start)

    def byte_range(self, field: str) -> ByteRange:
        """Where a vector of bytes lies. The bytes are not touched."""
        return ByteRange(*self._vector(field, 1))

    def text(self, field: str) -> str:
        if not self.has(field):
            return ""
        start, size = self._vector(field, 1)
        self.buffer.charge(1, size, start)
        if self.buffer.number("B", start + size, field) != 0:
            raise Fault(f"the string {field} has no terminator", start)
        try:
            return self.buffer.data[start : start + size].decode()
        except UnicodeDecodeError as error:
            raise Fault(f"the string {field} is not UTF-8", start + error.start) from None

    def name(self, field: str, *, required: bool = True) -> str:
        """A string that the runtime looks up as a C string, and so would cut at a NUL."""
        name = self.text(field)
        if required and not name:
            raise self._missing(field)
        if "\0" in name:
            raise self.fault(f"the {field} {quoted(name)} contains a NUL")
        return name

    def table(self, field: str) -> Table:
        return self._child(field, self._fields[field][1])

    def optional_table(self, field: str) -> Table | None:
        return self.table(field) if self.has(field) else None

    def tables(self, field: str) -> Iterator[Table]:
        buffer, kind = self.buffer, self._fields[field][1]
        start, count = self._vector(field, WORD)
        positions = range(start, start + count * WORD, WORD)
        return (Table(buffer, buffer.follow(position, field), kind) for position in positions)

    def length(self, field: str) -> int:
        """The length of a vector of tables."""
        return self._vector(field, WORD)[1]

    def union(self, field: str, noun: str) -> Table:
        """The member that a union holds; its `kind` says which."""
        tag = self.number(f"{field}_type")
        kind = UNIONS[self._fields[field][1]].get(tag)
        if kind is None:
            raise Fault(f"unknown kind of {noun}, tag {tag}", self.position, DAMAGED_OR_NEWER)
        return self._child(field, kind)

    def _child(self, field: str, kind: str) -> Table:
        offset = self._offsets[self._fields[field][0]]
        if not offset:
            raise self._missing(field)
        return Table(self.buffer, self.buffer.follow(self.position + offset, field), kind)

    def _vector(self, field: str, width: int) -> tuple[int, int]:
        """The position of a vector's first element, and its length."""
        offset = self._offsets[self._fields[field][0]]
        if not offset:
            return 0, 0
        position = self.buffer.follow(self.position + offset, field)
        count = self.buffer.number("I", position, field)
        if position + WORD + count * width > self.buffer.size:
            raise self.buffer.overrun(f"{field}, of length {count},", position)
        return position + WORD, count

    def _missing(self, field: str) -> Fault:
        return self.fault(f"the {self.kind} table has no {field}")
