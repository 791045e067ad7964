"""Finds the memory of NumPy arrays and torch tensors, without importing either library."""

from __future__ import annotations

from collections.abc import Iterable
from ctypes import addressof, c_char
from functools import cache
from typing import Any

from edgekern.launch.kinds import DTYPES_BY_NAME, BadArgument, Kind, pointer_kind

# The bytes [begin, end) from an argument's lowest element to its highest, and its position.
Span = tuple[int, int, int]

_from_buffer = c_char.from_buffer


class _Pointers(dict[Any, tuple[Kind, Kind, int]]):
    """From either library's dtype to its kind, its read-only kind and its size."""

    def __missing__(self, foreign: object) -> tuple[Kind, Kind, int]:
        dtype = DTYPES_BY_NAME.get(str(foreign).removeprefix("torch."))
        if dtype is None:
            hint = f"kernels take these, in the machine's byte order: {', '.join(DTYPES_BY_NAME)}"
            raise BadArgument(f"has the dtype {foreign}", hint)
        writable, read_only = (pointer_kind(dtype, flag, None, False) for flag in (False, True))
        self[foreign] = writable, read_only, dtype.itemsize
        return self[foreign]


ARRAY_POINTERS = _Pointers()
_TENSOR_POINTERS = _Pointers()


def read_array(array: Any, words: list[float], spans: list[Span]) -> Kind:
    kind, read_only_kind, itemsize = ARRAY_POINTERS[array.dtype]
    try:
        # Much the quickest way to the address, but only for a writable array in C order.
        address = begin = addressof(_from_buffer(array))
        end = begin + array.nbytes
    except (TypeError, ValueError):
        address, read_only = array.__array_interface__["data"]
        kind = read_only_kind if read_only else kind
        begin, end = bounds(address, array.shape, array.strides, itemsize)
    if address % itemsize and begin < end:
        raise BadArgument(f"is not aligned to its {itemsize}-byte elements", "pass a copy")
    spans.append((begin, end, len(words)))
    words.append(address)
    return kind


def read_tensor(tensor: Any, words: list[float], spans: list[Span]) -> Kind:
    kind, _, itemsize = _TENSOR_POINTERS[tensor.dtype]
    is_on_cpu = tensor.is_cpu
    if not (is_on_cpu or tensor.is_cuda):
        raise BadArgument(f"is on the device '{tensor.device}'", "pass a CPU or CUDA tensor")
    try:
        address = begin = tensor.data_ptr()
        if tensor.is_contiguous():
            end = begin + tensor.nbytes
        else:
            strides = [stride * itemsize for stride in tensor.stride()]
            begin, end = bounds(address, tensor.shape, strides, itemsize)
    except RuntimeError:
        address, begin, end = 0, 0, 1
    if not address and begin < end:
        raise BadArgument("has no dense memory", "sparse and fake tensors cannot be passed")
    spans.append((begin, end, len(words)))
    words.append(address)
    return kind if is_on_cpu else gpu_pointer(kind, tensor.get_device(), address)


def gpu_pointer(kind: Kind, gpu: int, address: int) -> Kind:
    return _on_gpu(kind, gpu, address % 16 == 0)


@cache
def _on_gpu(kind: Kind, gpu: int, is_aligned: bool) -> Kind:
    assert kind.pointee
    return pointer_kind(kind.pointee, kind.read_only, gpu, is_aligned)


def bounds(
    address: int, shape: Iterable[int], byte_strides: Iterable[int], itemsize: int
) -> tuple[int, int]:
    begin, end = address, address + itemsize
    for size, stride in zip(shape, byte_strides, strict=True):
        if size == 0:
            return address, address
        if stride < 0:
            begin += (size - 1) * stride
        else:
            end += (size - 1) * stride
    return begin, end


def overlapping_pairs(spans: list[Span]) -> frozenset[tuple[int, int]]:
    """The positions of each two spans that share a byte, the lower first."""
    reach = 0
    for begin, end, _ in sorted(spans):
        if begin < reach:
            return frozenset(
                (a[2], b[2])
                for index, a in enumerate(spans)
                for b in spans[index + 1 :]
                if max(a[0], b[0]) < min(a[1], b[1])
            )
        reach = end
    return _NO_PAIRS


_NO_PAIRS: frozenset[tuple[int, int]] = frozenset()
