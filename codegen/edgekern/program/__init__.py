"""Reads ExecuTorch's `.pte` and `.ptd` files into frozen, validated records. Internal."""

from importlib import import_module
from typing import TYPE_CHECKING

from edgekern.program._prim_ops import PRIM_OPS

if TYPE_CHECKING:
    from edgekern.program._contents import read_bytes, tensor_bytes
    from edgekern.program._ptd import read_data
    from edgekern.program._pte import read_program
    from edgekern.program._records import (
        Allocation,
        Argument,
        BoolList,
        ByteRange,
        Chain,
        DataFile,
        Delegate,
        DelegateCall,
        Device,
        DeviceType,
        DoubleList,
        Dynamism,
        Frame,
        Free,
        Instruction,
        IntList,
        JumpIfFalse,
        KernelCall,
        Method,
        Move,
        NamedData,
        OptionalTensorList,
        PlannedBuffer,
        Program,
        Scratch,
        Tensor,
        TensorLayout,
        TensorList,
        Value,
    )

__all__ = [
    "PRIM_OPS",
    "Allocation",
    "Argument",
    "BoolList",
    "ByteRange",
    "Chain",
    "DataFile",
    "Delegate",
    "DelegateCall",
    "Device",
    "DeviceType",
    "DoubleList",
    "Dynamism",
    "Frame",
    "Free",
    "Instruction",
    "IntList",
    "JumpIfFalse",
    "KernelCall",
    "Method",
    "Move",
    "NamedData",
    "OptionalTensorList",
    "PlannedBuffer",
    "Program",
    "Scratch",
    "Tensor",
    "TensorLayout",
    "TensorList",
    "Value",
    "read_bytes",
    "read_data",
    "read_program",
    "tensor_bytes",
]

_MODULES = {
    "read_bytes": "_contents",
    "read_data": "_ptd",
    "read_program": "_pte",
    "tensor_bytes": "_contents",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Imports on first use, which would be a tenth of the time of a run that has no model."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}.{_MODULES.get(name, '_records')}")
        return globals().setdefault(name, getattr(module, name))
