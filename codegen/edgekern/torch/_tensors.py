"""Dtypes and dim orders of PyTorch's tensors, real or traced."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from edgekern.errors import KernelError
from edgekern.model import Device, ScalarType
from edgekern.model._dim_order import CHANNELS_LAST, at_rank
from edgekern.model._scalar_type import is_dtype_name
from edgekern.resolve.calls import TensorMeta

_SCALAR_TYPES = {
    dtype: ScalarType.parse(str(dtype))
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype) and is_dtype_name(str(dtype))
}
TORCH_DTYPES = {scalar_type: dtype for dtype, scalar_type in _SCALAR_TYPES.items()}
# In the order of their numbers.
MEMORY_FORMATS = (
    torch.contiguous_format,
    torch.preserve_format,
    torch.channels_last,
    torch.channels_last_3d,
)
_CHANNELS_LAST_BY_RANK = {4: torch.channels_last, 5: torch.channels_last_3d}


@dataclass(frozen=True)
class TensorSpec:
    """A tensor without its data. Sizes are symbolic while a dynamic model is traced."""

    shape: tuple[Any, ...]
    dtype: ScalarType
    order: tuple[int, ...]

    @classmethod
    def of(cls, tensor: torch.Tensor) -> TensorSpec:
        """A tensor that is not dense counts as its contiguous copy."""
        order = dense_order(tensor) or tuple(range(tensor.dim()))
        return cls(tuple(tensor.shape), scalar_type(tensor.dtype), order)

    @property
    def meta(self) -> TensorMeta:
        units = (d for d, size in enumerate(self.shape) if isinstance(size, int) and size <= 1)
        return TensorMeta(self.dtype, self.order, frozenset(units))

    def empty(self, device: torch.device | str = "cpu") -> torch.Tensor:
        dtype = TORCH_DTYPES[self.dtype]
        return torch.empty_permuted(self.shape, self.order, dtype=dtype, device=device)

    def __str__(self) -> str:
        text = f"{self.dtype.name} {list(self.shape)}"
        is_contiguous = self.order == tuple(range(len(self.order)))
        return text if is_contiguous else f"{text} in the order {list(self.order)}"


def scalar_type(dtype: torch.dtype) -> ScalarType:
    if dtype not in _SCALAR_TYPES:
        raise KernelError(f"an edge runtime has no {dtype}")
    return _SCALAR_TYPES[dtype]


def dense_order(tensor: torch.Tensor) -> tuple[int, ...] | None:
    """The dim order, or None if the elements overlap or leave gaps."""
    rank = tensor.dim()
    is_contiguous = tensor.is_contiguous()
    memory_format = _CHANNELS_LAST_BY_RANK.get(rank)
    # A tensor with size-1 dimensions can be both, but its strides still tell what was meant.
    if (
        memory_format
        and tensor.is_contiguous(memory_format=memory_format)
        and (not is_contiguous or tensor.stride(1) < tensor.stride(2))
    ):
        return at_rank(CHANNELS_LAST, rank)
    if is_contiguous:
        return tuple(range(rank))
    order = tuple(sorted(range(rank), key=lambda dim: -tensor.stride(dim)))
    return order if tensor.permute(order).is_contiguous() else None


def in_order(tensor: torch.Tensor, order: Sequence[int]) -> torch.Tensor:
    """The tensor itself if its memory is laid out so, and otherwise a copy that is."""
    if tensor.permute(tuple(order)).is_contiguous():
        return tensor
    return torch.empty_permuted(
        tensor.shape, order, dtype=tensor.dtype, device=tensor.device
    ).copy_(tensor)


def device_of(values: Mapping[str, object]) -> torch.device:
    """That of a call's first tensor."""
    tensors = (tensor for value in values.values() for tensor in tensors_in(value))
    return next((tensor.device for tensor in tensors), torch.device("cpu"))


def device_kind(device: torch.device) -> Device:
    """A tensor that is only traced may be on any device, and then counts as the CPU's."""
    return Device.CUDA if device.type == "cuda" else Device.CPU


def tensors_in(value: object) -> list[torch.Tensor]:
    """Those of a tensor, an optional one, or a list of either."""
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, torch.Tensor)]


def map_tensors(function: Callable[[Any], object], value: Any, kind: Any = torch.Tensor) -> Any:
    """Replaces each instance of `kind` in an argument, and leaves the rest."""
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, list | tuple):
        return [map_tensors(function, item, kind) for item in value]
    return value


def describe_tensors(values: Mapping[str, object]) -> str:
    """As in `x: Float [2, 3], out: Char [2, 3]`."""
    specs = (
        f"{name}: {TensorSpec.of(tensor)}{'' if tensor.is_cpu else f' on {tensor.device}'}"
        for name, value in values.items()
        for tensor in tensors_in(value)
    )
    return ", ".join(specs) or "no tensors"
