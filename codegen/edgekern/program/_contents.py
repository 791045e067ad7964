"""Fetches the bytes that records only point to."""

from __future__ import annotations

from collections.abc import Sequence

from edgekern._suggest import nearest
from edgekern.program._container import open_regular_file, stamp_of
from edgekern.program._faults import Fault, quoted, reporting
from edgekern.program._records import (
    ByteRange,
    DataFile,
    ModelFile,
    Program,
    Tensor,
    TensorLayout,
)

_MISMATCH = "give the .ptd files that were exported with the program"


def read_bytes(source: ModelFile, where: ByteRange) -> bytes:
    """The bytes of a range from `source`'s records: a segment, named data or a delegate's blob."""
    path = source.stamp.absolute_path
    with reporting(source.path), open_regular_file(path) as file:
        file.seek(where.offset)
        data = file.read(where.size)
        if stamp_of(path, file) != source.stamp:
            raise Fault("the file changed while it was in use", hint="run the command again")
        return data


def tensor_bytes(program: Program, tensor: Tensor, data_files: Sequence[DataFile] = ()) -> bytes:
    """A constant's contents or a mutable tensor's initial value, in its dim order."""
    if not tensor.has_contents:
        raise ValueError(f"value {tensor.index} has no stored contents")
    if tensor.data is not None:
        return read_bytes(program, tensor.data)
    with reporting(program.path):
        source = _file_with(tensor.name, data_files)
    entry = source.named_data[tensor.name]
    with reporting(source.path):
        _check_layout(tensor, entry.layout, program)
    return read_bytes(source, ByteRange(entry.data.offset, tensor.nbytes))


def _file_with(key: str, data_files: Sequence[DataFile]) -> DataFile:
    found = [file for file in data_files if key in file.named_data]
    subject = f"the external tensor {quoted(key)}"
    if not found:
        keys = [known for file in data_files for known in file.named_data]
        near = nearest(key, keys)
        hint = f"{_MISMATCH}; the nearest key in these is {quoted(near)}" if near else _MISMATCH
        raise Fault(f"{subject} is in none of the data files given", hint=hint)
    if len(found) > 1:
        raise Fault(f"{subject} is in both {found[0].path} and {found[1].path}", hint=_MISMATCH)
    return found[0]


def _check_layout(tensor: Tensor, stored: TensorLayout | None, program: Program) -> None:
    if stored != TensorLayout(tensor.dtype, tensor.sizes, tensor.dim_order):
        found = _describe(stored) if stored else "not a tensor"
        cause = f"{quoted(tensor.name)} is {found}, but {program.path} needs {_describe(tensor)}"
        raise Fault(cause, hint=_MISMATCH)


def _describe(layout: TensorLayout) -> str:
    return f"{layout.dtype.name} {list(layout.sizes)} in dim order {list(layout.dim_order)}"
