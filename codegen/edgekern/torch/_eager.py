"""Runs a built kernel on PyTorch's tensors, in their own memory wherever its key allows."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch

from edgekern.errors import KernelError
from edgekern.model import Argument, Device
from edgekern.model._library import Operator
from edgekern.native.boxing import TensorView
from edgekern.native.registry import LoadedRegistry
from edgekern.torch._keys import choose_key
from edgekern.torch._outputs import input_wishes
from edgekern.torch._tensors import (
    MEMORY_FORMATS,
    TensorSpec,
    device_kind,
    device_of,
    in_order,
    map_tensors,
    scalar_type,
)


def run_kernel(registry: LoadedRegistry, operator: Operator, values: Mapping[str, Any]) -> Any:
    """`values` has every argument of the entry. Gives the kernel's new value, if it makes one."""
    schema = operator.function.func
    device = device_of(values)
    key = choose_key(operator, input_wishes(values), device_kind(device))
    # Each tensor, and what stands for it in the call: itself, or a copy in another order.
    passed: list[tuple[Argument, torch.Tensor, torch.Tensor]] = []

    def view(argument: Argument, tensor: torch.Tensor) -> TensorView:
        spec = TensorSpec.of(tensor)
        order = key.order_for(argument.name, spec.order)
        dense = in_order(tensor, order)
        passed.append((argument, tensor, dense))
        return TensorView(dense.data_ptr(), spec.dtype, spec.shape, order, device_kind(device))

    boxed = [map_tensors(partial(view, a), _plain(values[a.name])) for a in schema.arguments]
    with _current_stream(device) as stream:
        result = registry.call(schema, boxed, stream)
    for argument, tensor, dense in passed:
        if argument.is_write and dense is not tensor:
            tensor.copy_(dense)
        if argument.is_write:
            torch.autograd.graph.increment_version(tensor)
    return _copy_of(result, device) if isinstance(result, TensorView) else result


@contextmanager
def _current_stream(device: torch.device) -> Iterator[int]:
    """On PyTorch's own stream, a kernel is in order with the copies and the frees around it."""
    if device.type != "cuda":
        yield 0
        return
    with torch.cuda.device(device):
        yield torch.cuda.current_stream().cuda_stream


def _plain(value: object) -> object:
    if isinstance(value, torch.dtype):
        return scalar_type(value).value
    return MEMORY_FORMATS.index(value) if isinstance(value, torch.memory_format) else value


def _copy_of(view: TensorView, device: torch.device) -> torch.Tensor:
    if view.device is not device_kind(device):
        raise KernelError(f"the kernel returned a tensor on {view.device.name}")
    tensor = TensorSpec(view.sizes, view.dtype, view.order).empty(device)
    if not tensor.numel():
        return tensor
    if not view.address:
        raise KernelError("the kernel returned a tensor without data")
    if view.device is Device.CPU:
        ctypes.memmove(tensor.data_ptr(), view.address, tensor.nbytes)
        return tensor
    layout = {"shape": (tensor.nbytes,), "typestr": "|u1", "data": (view.address, False)}
    source = SimpleNamespace(__cuda_array_interface__={"version": 2, **layout})
    in_memory = tensor.permute(view.order).view(-1).view(torch.uint8)
    in_memory.copy_(torch.as_tensor(source, device=device))
    return tensor
