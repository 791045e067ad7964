"""Arrays that describe themselves by `__cuda_array_interface__`, and the stream of a launch."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any

from edgekern.launch.arrays import ARRAY_POINTERS, Span, bounds, gpu_pointer
from edgekern.launch.kinds import BadArgument, Kind
from edgekern.toolchain.cuda_runtime import runtime

INTERFACE = "__cuda_array_interface__"


def read_gpu_array(array: Any, words: list[float], spans: list[Span]) -> Kind:
    import numpy as np

    described = getattr(array, INTERFACE)
    # The interface has no spelling for bfloat16, but an array's own dtype may.
    own = getattr(array, "dtype", None)
    dtype = own if isinstance(own, np.dtype) else np.dtype(described["typestr"])
    kind, read_only_kind, itemsize = ARRAY_POINTERS[dtype]
    (address, is_read_only), shape = described["data"], described["shape"]
    if described.get("mask") is not None:
        raise BadArgument("has a mask", "pass its data and its mask as two arguments")
    if address % itemsize:
        raise BadArgument(f"is not aligned to its {itemsize}-byte elements", "pass a copy")
    if (gpu := runtime().gpu_of(address)) is None:
        raise BadArgument("claims to be on a GPU, but CUDA does not know its memory")
    if strides := described.get("strides"):
        spans.append((*bounds(address, shape, strides, itemsize), len(words)))
    else:
        spans.append((address, address + prod(shape) * itemsize, len(words)))
    words.append(address)
    return gpu_pointer(read_only_kind if is_read_only else kind, gpu, address)


def stream_for(arguments: Iterable[object], gpu: int) -> int:
    """The first array's: for a tensor, torch's current stream. Any other is waited for."""
    first, *others = dict.fromkeys(_streams(arguments, gpu)) or (0,)
    for other in others:
        runtime().call("cudaStreamSynchronize", other)
    return first


def _streams(arguments: Iterable[Any], gpu: int) -> Iterator[int]:
    torch, has_tensor = sys.modules.get("torch"), False
    for value in arguments:
        if torch and isinstance(value, torch.Tensor):
            if not has_tensor:
                yield _current_stream(torch, gpu)
            has_tensor = True
        elif isinstance(value, tuple):
            yield from _streams(value, gpu)
        elif (described := getattr(value, INTERFACE, None)) and described.get("stream"):
            yield described["stream"]


def _current_stream(torch: Any, gpu: int) -> int:
    # The public way builds a Stream object, which takes as long as the rest of a launch.
    quick = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return int(quick(gpu) if quick else torch.cuda.current_stream(gpu).cuda_stream)
