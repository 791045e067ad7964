"""Where bytes live: in the file, or in a method's planned memory."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from edgekern.program._faults import read_each, within
from edgekern.program._flatbuffer import Table
from edgekern.program._records import Allocation, ByteRange, Device, DeviceType, PlannedBuffer


class _DataLocation(IntEnum):
    INLINE = 0
    SEGMENT = 1


@dataclass(frozen=True, slots=True)
class FileStorage:
    """The lists of a `.pte` that its tensors and delegates index into.

    The file does not record where an entry of a segment ends, so each runs to the segment's end.
    """

    segments: tuple[ByteRange, ...]
    constants: tuple[ByteRange, ...]
    initial_values: tuple[tuple[ByteRange, ...], ...]
    inline_delegate_data: tuple[ByteRange, ...]

    def delegate_data(self, reference: Table) -> ByteRange:
        if reference.enum("location", _DataLocation) is _DataLocation.SEGMENT:
            return reference.pick("index", self.segments, "segment")
        return reference.pick("index", self.inline_delegate_data, "inline delegate data")


def read_file_storage(root: Table, segments: tuple[ByteRange, ...]) -> FileStorage:
    return FileStorage(
        segments,
        _read_constants(root, segments),
        read_each(
            "mutable data segment",
            root.tables("mutable_data_segments"),
            lambda _, table: _read_entries(table, segments),
        ),
        read_each(
            "inline delegate data",
            root.tables("backend_delegate_data"),
            lambda _, table: table.byte_range("data"),
        ),
    )


def _read_constants(root: Table, segments: tuple[ByteRange, ...]) -> tuple[ByteRange, ...]:
    inline = read_each(
        "constant buffer",
        root.tables("constant_buffer"),
        lambda _, table: table.byte_range("storage"),
    )
    with within("constant segment"):
        table = root.optional_table("constant_segment")
        in_segment = _read_entries(table, segments) if table else ()
    # Entry 0 of each list is reserved, so a list of one holds no constant.
    if len(inline) > 1 and len(in_segment) > 1:
        raise root.fault("constants are stored both inline and in a segment")
    return max(inline, in_segment, key=len)


def _read_entries(table: Table, segments: tuple[ByteRange, ...]) -> tuple[ByteRange, ...]:
    offsets = table.numbers("offsets")
    if not offsets:
        return ()
    segment = table.pick("segment_index", segments, "segment")
    return tuple(
        slice_of(segment, offset, max(segment.size - offset, 0), "its segment", table)
        for offset in offsets
    )


def slice_of(whole: ByteRange, offset: int, size: int, what: str, table: Table) -> ByteRange:
    _check_fits(offset, size, whole.size, what, table)
    return ByteRange(whole.offset + offset, size)


def _check_fits(offset: int, size: int, capacity: int, what: str, table: Table) -> None:
    if offset + size > capacity:
        cause = f"{size} bytes at offset {offset} do not fit in {what}, which has {capacity}"
        raise table.fault(cause)


def read_device(table: Table) -> Device:
    index = table.number("device_index")
    if index < -1:  # As in PyTorch, -1 is the current device.
        raise table.fault(f"the device index is {index}")
    return Device(table.enum("device_type", DeviceType), index)


def read_planned_buffers(plan: Table) -> tuple[PlannedBuffer, ...]:
    """Drops the file's entry 0, which is reserved."""
    sizes = plan.numbers("non_const_buffer_sizes")

    def read_placement(_: int, table: Table) -> tuple[int, Device]:
        memory_id = table.check_index(table.number("buffer_idx"), len(sizes), "memory id")
        return memory_id, read_device(table)

    placements = plan.tables("non_const_buffer_device")
    devices = dict(read_each("buffer device", placements, read_placement))
    buffers = []
    for memory_id, size in enumerate(sizes[1:], 1):
        if size < 0:
            raise plan.fault(f"memory id {memory_id} has the size {size}")
        buffers.append(PlannedBuffer(size, devices.get(memory_id, Device())))
    return tuple(buffers)


def read_allocation(table: Table, size: int, buffers: tuple[PlannedBuffer, ...]) -> Allocation:
    memory_id = table.number("memory_id")
    if not 1 <= memory_id <= len(buffers):
        raise table.fault(f"there is no memory id {memory_id}: the method plans {len(buffers)}")
    offset = table.number("memory_offset_high") << 32 | table.number("memory_offset_low")
    _check_fits(offset, size, buffers[memory_id - 1].size, "its planned buffer", table)
    return Allocation(memory_id - 1, offset)
