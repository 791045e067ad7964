"""Runs a built kernel on PyTorch's tensors, in their own memory wherever its key allows."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch

from edgekern.errors import KernelError
from edgekern.model import Argument
from edgekern.model._library import Operator
from edgekern.native.boxing import TensorView
from edgekern.native.registry import LoadedRegistry
from edgekern.torch._keys import choose_key
from edgekern.torch._outputs import input_wishes
from edgekern.torch._tensors import (
    MEMORY_FORMATS,
    TensorSpec,
    in_order,
    map_tensors,
    scalar_type,
)


def run_kernel(registry: LoadedRegistry, operator: Operator, values: Mapping[str, Any]) -> Any:
    """`values` has every argument of the entry. Gives the kernel's new value, if it makes one."""
    schema = operator.function.func
    key = choose_key(operator, input_wishes(values))
    # Each tensor, and what stands for it in the call: itself, or a copy in another order.
    passed: list[tuple[Argument, torch.Tensor, torch.Tensor]] = []

    def view(argument: Argument, tensor: torch.Tensor) -> TensorView:
        spec = TensorSpec.of(tensor)
        order = key.order_for(argument.name, spec.order)
        dense = in_order(tensor, order)
        passed.append((argument, tensor, dense))
        return TensorView(dense.data_ptr(), spec.dtype, spec.shape, order)

    boxed = [map_tensors(partial(view, a), _plain(values[a.name])) for a in schema.arguments]
    result = registry.call(schema, boxed)
    for argument, tensor, dense in passed:
        if argument.is_write and dense is not tensor:
            tensor.copy_(dense)
        if argument.is_write:
            torch.autograd.graph.increment_version(tensor)
    return _copy_of(result) if isinstance(result, TensorView) else result


def _plain(value: object) -> object:
    if isinstance(value, torch.dtype):
        return scalar_type(value).value
    return MEMORY_FORMATS.index(value) if isinstance(value, torch.memory_format) else value


def _copy_of(view: TensorView) -> torch.Tensor:
    tensor = TensorSpec(view.sizes, view.dtype, view.order).empty()
    if tensor.numel() and not view.address:
        raise KernelError("the kernel returned a tensor without data")
    ctypes.memmove(tensor.data_ptr(), view.address, tensor.nbytes)
    return tensor
