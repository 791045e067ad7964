"""From the dtypes of operator YAML to those of the kernel language."""

from __future__ import annotations

from edgekern.host.ir import Tensor
from edgekern.host.values import Refusal
from edgekern.ir.types import DType
from edgekern.model import ScalarType

ELEMENTS = {ScalarType.parse(dtype.name): dtype for dtype in DType}


def element_of(tensor: Tensor) -> DType:
    name = tensor.variable.name
    if tensor.dtype is None:
        hint = f"give it one in the kernel's arg_meta, as in {name}: [Float, contiguous]"
        raise Refusal(f"the dtype of '{name}' is not declared", hint)
    if tensor.dtype not in ELEMENTS:
        raise Refusal(f"'{name}' is {tensor.dtype.name}, which the kernel language does not have")
    return ELEMENTS[tensor.dtype]
