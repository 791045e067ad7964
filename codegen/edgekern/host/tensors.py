"""The part of torch.Tensor that a launcher may use."""

from __future__ import annotations

from edgekern._suggest import did_you_mean
from edgekern.host import ir, sequences
from edgekern.host.builder import Builder, apply, as_ints
from edgekern.host.dtypes import element_of
from edgekern.host.ir import Kind, Operation
from edgekern.host.values import Method, Refusal, Value, describe, is_sequence
from edgekern.language._types import from_ir
from edgekern.model import Device

_PROPERTIES = ("shape", "ndim", "dtype", "is_cpu", "is_cuda")
_METHODS = (
    *("size", "stride", "dim", "numel", "element_size", "is_contiguous"),
    *("resize_", "resize_as_"),
)


def attribute(builder: Builder, tensor: ir.Tensor, name: str) -> Value:
    if name not in (*_PROPERTIES, *_METHODS):
        known = [*_PROPERTIES, *_METHODS]
        hint = did_you_mean(name, known) or f"it has {', '.join(known)}"
        raise Refusal(f"a launcher cannot use a tensor's '{name}'", hint)
    found = getattr(_Members(builder, tensor), name)
    return found() if name in _PROPERTIES else Method(found, takes_list=name == "resize_")


class _Members:
    def __init__(self, builder: Builder, tensor: ir.Tensor) -> None:
        self._builder = builder
        self._tensor = tensor

    def _read(self, kind: Kind, operation: Operation) -> Value:
        """An output's shape may change, so it is read here, and not where the value is used."""
        value = apply(kind, operation, self._tensor.variable)
        return self._builder.bind(value) if self._tensor.is_output else value

    def shape(self) -> Value:
        return self._read(Kind.INTS, Operation.SHAPE)

    def dim(self) -> Value:
        return apply(Kind.INT, Operation.RANK, self._tensor.variable)

    ndim = dim

    def dtype(self) -> Value:
        return from_ir(element_of(self._tensor))

    def is_cpu(self) -> bool:
        return self._tensor.device is Device.CPU

    def is_cuda(self) -> bool:
        return self._tensor.device is Device.CUDA

    def element_size(self) -> int:
        return element_of(self._tensor).itemsize

    def numel(self) -> Value:
        return self._read(Kind.INT, Operation.NUMEL)

    def is_contiguous(self) -> Value:
        return self._tensor.is_contiguous or self._read(Kind.BOOL, Operation.IS_CONTIGUOUS)

    def size(self, dim: Value = None) -> Value:
        shape = self.shape()
        return shape if dim is None else sequences.subscript(self._builder, shape, dim)

    def stride(self, dim: Value = None) -> Value:
        # Known at build time, it lets the kernel use whole-vector loads.
        if dim == -1 and self._tensor.is_contiguous:
            sequences.check_index(self._builder, self.dim(), dim)
            return 1
        strides = self._read(Kind.INTS, Operation.STRIDES)
        return strides if dim is None else sequences.subscript(self._builder, strides, dim)

    def resize_(self, *sizes: Value) -> ir.Tensor:
        if not self._tensor.is_output:
            raise Refusal(f"'{self._tensor.variable.name}' is an input, and cannot be resized")
        shape = as_ints(sizes[0] if len(sizes) == 1 and is_sequence(sizes[0]) else sizes)
        self._builder.add(ir.Resize(self._tensor, shape, self._builder.location))
        return self._tensor

    def resize_as_(self, other: Value) -> ir.Tensor:
        if not isinstance(other, ir.Tensor):
            raise Refusal(f"expected a tensor, but this is {describe(other)}")
        return self.resize_(_Members(self._builder, other).shape())
