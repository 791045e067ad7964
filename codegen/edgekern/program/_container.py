"""What both formats share: a header, tables, segments, and names for segments."""

from __future__ import annotations

import mmap
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import BinaryIO

from edgekern.program._faults import NEWER, Fault, read_each, refuse_repeats, reporting
from edgekern.program._flatbuffer import Flatbuffer, Table
from edgekern.program._headers import HEAD_SIZE, Format
from edgekern.program._records import ByteRange, FileStamp, NamedData
from edgekern.program._storage import slice_of
from edgekern.program._tensors import read_layout


@dataclass(frozen=True, slots=True)
class Container:
    stamp: FileStamp
    root: Table
    version: int
    segments: tuple[ByteRange, ...]
    named_data: Mapping[str, NamedData]


@contextmanager
def open_container(path: str, file_format: Format) -> Iterator[Container]:
    """Opens a file, and reports any fault that is found while it is open.

    Only the tables are mapped, so weights in segments cost no address space either.
    """
    with reporting(path), open_regular_file(path) as file:
        stamp = stamp_of(path, file)
        extents = file_format.extents(file.read(HEAD_SIZE), stamp.size)
        with mmap.mmap(file.fileno(), extents.tables_end, access=mmap.ACCESS_READ) as tables:
            root = Flatbuffer(tables).root(file_format.root)
            version = _read_version(root, file_format.newest_version)
            segments = _read_segments(root, extents.segments)
            yield Container(stamp, root, version, segments, _read_named_data(root, segments))


def open_regular_file(path: str) -> BinaryIO:
    """Looks before it opens, because opening a pipe can block for ever."""
    try:
        mode = Path(path).stat().st_mode
    except ValueError as error:
        raise Fault(f"cannot read the file: {error}", hint="") from None
    if not stat.S_ISREG(mode):
        what = "a directory" if stat.S_ISDIR(mode) else "a pipe, socket or device"
        raise Fault(f"this is {what}, not a model file", hint="")
    return Path(path).open("rb")


def stamp_of(path: str, file: BinaryIO) -> FileStamp:
    status = os.fstat(file.fileno())
    return FileStamp(str(Path(path).absolute()), status.st_size, status.st_mtime_ns)


def _read_version(root: Table, newest: int) -> int:
    version: int = root.number("version")
    if version > newest:
        cause = f"schema version {version} is newer than {newest}, the last that edgekern reads"
        raise Fault(cause, root.position, NEWER)
    return version


def _read_segments(root: Table, area: ByteRange) -> tuple[ByteRange, ...]:
    def read(_: int, table: Table) -> ByteRange:
        offset, size = table.number("offset"), table.number("size")
        return slice_of(area, offset, size, "the file's segment data", table)

    return read_each("segment", root.tables("segments"), read)


def _read_named_data(root: Table, segments: tuple[ByteRange, ...]) -> Mapping[str, NamedData]:
    def read(_: int, table: Table) -> tuple[str, NamedData]:
        segment = table.pick("segment_index", segments, "segment")
        layout = None
        if table.has("tensor_layout"):
            layout = read_layout(table.table("tensor_layout"))
            slice_of(segment, 0, layout.nbytes, "its segment", table)
        return table.name("key"), NamedData(segment, layout)

    entries = read_each("named data", root.tables("named_data"), read)
    refuse_repeats("key", (key for key, _ in entries))
    return MappingProxyType(dict(entries))
