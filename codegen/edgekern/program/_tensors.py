"""Tensors: their layout, and whether they fit the storage that they name."""

from __future__ import annotations

from enum import IntEnum

from edgekern.model import ScalarType
from edgekern.program._faults import Fault
from edgekern.program._flatbuffer import Table
from edgekern.program._records import (
    ByteRange,
    Device,
    Dynamism,
    PlannedBuffer,
    Tensor,
    TensorLayout,
)
from edgekern.program._storage import FileStorage, read_allocation, read_device, slice_of

MAX_RANK = 16
"""The limit of ExecuTorch's runtime."""

_CPU = Device()


class _TensorLocation(IntEnum):
    SEGMENT = 0
    EXTERNAL = 1


def read_layout(table: Table, *, has_shape: bool = True) -> TensorLayout:
    """`has_shape` is false for an unbounded tensor, whose sizes mean nothing."""
    table.require("sizes", "dim_order")
    sizes, dim_order = table.numbers("sizes"), table.numbers("dim_order")
    if (rank := len(sizes)) > MAX_RANK:
        raise Fault(f"rank {rank} is over the limit of {MAX_RANK}", table.position, hint="")
    if len(dim_order) != rank:
        raise table.fault(f"the rank is {rank}, but the dim order has length {len(dim_order)}")
    if sorted(dim_order) != list(range(rank)):
        raise table.fault(f"the dim order {list(dim_order)} is not a permutation")
    if has_shape and min(sizes, default=0) < 0:
        raise table.fault(f"the sizes {list(sizes)} include a negative one")
    return TensorLayout(table.enum("scalar_type", ScalarType), sizes, dim_order)


def read_tensor(
    index: int, table: Table, storage: FileStorage, buffers: tuple[PlannedBuffer, ...]
) -> Tensor:
    dynamism = table.enum("shape_dynamism", Dynamism)
    extra = table.optional_table("extra_tensor_info")
    is_external = bool(extra and extra.enum("location", _TensorLocation))
    in_file = not is_external and table.number("data_buffer_idx") > 0
    has_shape = dynamism is not Dynamism.UNBOUNDED or in_file or is_external
    layout = read_layout(table, has_shape=has_shape)
    size = layout.nbytes if has_shape else 0
    if offset := table.number("storage_offset"):
        raise table.fault(f"the storage offset is {offset}, but the format allows only 0")
    planned = table.optional_table("allocation_info")
    return Tensor(
        layout.dtype,
        layout.sizes,
        layout.dim_order,
        index=index,
        dynamism=dynamism,
        allocation=read_allocation(planned, size, buffers) if planned else None,
        data=_find_contents(table, extra, size, storage) if in_file else None,
        is_external=is_external,
        name=extra.name("fully_qualified_name", required=is_external) if extra else "",
        device=read_device(extra) if extra else _CPU,
        requires_grad=bool(table.number("requires_grad")),
        torch_layout=table.number("layout"),
    )


def _find_contents(table: Table, extra: Table | None, size: int, storage: FileStorage) -> ByteRange:
    if table.has("allocation_info"):
        segment = extra.number("mutable_data_segments_idx") if extra else 0
        table.check_index(segment, len(storage.initial_values), "mutable data segment")
        entry = table.pick("data_buffer_idx", storage.initial_values[segment], "initial value")
    else:
        entry = table.pick("data_buffer_idx", storage.constants, "constant")
    return slice_of(entry, 0, size, "its stored data", table)
