"""Convolutions and pools of floats, over tensors of [batch, channels, one or two sizes]."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine
from edgekern.graph.fused.epilogue import WithEpilogue
from edgekern.graph.gpu.methods import ProductMethod
from edgekern.graph.node import Scratch
from edgekern.graph.values import Tensor, channels_last, dense_strides
from edgekern.graph.windowed.geometry import Axis, Geometry
from edgekern.graph.windowed.plan import FLOAT_BYTES, ConvolutionPlan, Plan

# Up to so many channels, reading an image plane by plane beats rearranging it first.
_MOST_PLANES = 8


@dataclass(eq=False, kw_only=True)
class Windowed(WithEpilogue):
    input: Tensor
    # One for each dimension after the channels.
    axes: tuple[Axis, ...]
    plan: Plan | None = None

    @property
    def column_dim(self) -> int:
        return 1

    @property
    def geometry(self) -> Geometry:
        y, x = (*(axis for axis in self.axes if axis != Axis()), Axis(), Axis())[:2]
        batch, channels = self.input.shape[:2]
        return Geometry(batch, channels, self.output.shape[1], y, x)

    @property
    def pitch(self) -> int:
        """Floats from one pixel of the output to the next."""
        return _pitch(self.output, self.output.strides)

    def order_for(self, tensor: Tensor) -> tuple[int, ...] | None:
        return channels_last(tensor.rank) if tensor in (self.input, self.output) else None

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        if tensor is not self.output:
            return super().accepts(tensor, strides)
        # It may be some of the channels of a wider image.
        wide = (tensor.shape[0], _pitch(tensor, strides), *tensor.shape[2:])
        return _are_alike(tensor, strides, dense_strides(wide, channels_last(tensor.rank)))

    def adopt(self, plan: Plan) -> None:
        """Once and for all."""
        assert self.plan is None
        self.plan = plan

    def overwritable(self) -> list[Tensor]:
        if not self.epilogue or not self.output.lies_as(channels_last(self.output.rank)):
            return []
        shape = (*self.epilogue.rows, *self.epilogue.columns)
        steps = enumerate(dense_strides(shape, range(len(shape))))
        own = Affine(0, tuple((axis, step) for axis, step in steps if shape[axis] > 1))
        loads = terms.loads(self.epilogue.value)
        busy = {load.tensor.base for load in loads if load.address != own or load.tensor.window}
        return [t for t in self.epilogue.operands if t.base not in {*busy, self.input.base}]

    def scratch(self) -> Scratch:
        return Scratch(per_thread=FLOAT_BYTES * self.plan.scratch_floats if self.plan else 0)


@dataclass(eq=False, kw_only=True)
class Convolution(Windowed):
    # Constants, as PyTorch has them. With a plan, `weight` holds both in the plan's order.
    weight: Tensor
    bias: Tensor | None
    groups: int
    # In place of a plan, on a GPU, unless it is depthwise. There `weight` is packed by itself.
    method: ProductMethod | None = None

    @property
    def geometry(self) -> Geometry:
        is_planar = not self.input.lies_as(channels_last(self.input.rank))
        planes = self.input.shape[1] if is_planar else 1
        return replace(super().geometry, groups=self.groups, planes=planes)

    @property
    def kernel(self) -> str:
        if self.plan:
            return f"convolution: {self.plan.summary}"
        if self.method:
            return f"convolution: {self.method.name}"
        return "convolution: depthwise" if self.geometry.is_depthwise else "convolution"

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        if tensor is self.input and self.groups == 1 and tensor.shape[1] <= _MOST_PLANES:
            contiguous = dense_strides(tensor.shape, range(tensor.rank))
            if _are_alike(tensor, strides, contiguous):
                return True
        return super().accepts(tensor, strides)

    def adopt(self, plan: Plan) -> None:
        super().adopt(plan)
        assert isinstance(plan, ConvolutionPlan)
        assert self.weight.data is not None
        g, bias = self.geometry, self.bias.data if self.bias else None
        weight = self.weight.data.reshape(g.outputs, -1, g.y.taps, g.x.taps)
        packed = plan.pack(weight, np.zeros(g.outputs, np.float32) if bias is None else bias)
        self.weight, self.bias = Tensor.constant(self.weight.name, packed), None


class Pooling(Enum):
    MAX = "kMax"
    AVERAGE = "kAverage"
    # Its windows follow from the sizes alone. Its axes' taps only estimate the work.
    ADAPTIVE_AVERAGE = "kAdaptiveAverage"


@dataclass(eq=False, kw_only=True)
class Pool(Windowed):
    pooling: Pooling
    # Whether an average counts the padding, and what it divides by if not by a count.
    counts_padding: bool = False
    divisor: int = 0

    @property
    def kernel(self) -> str:
        return f"{self.pooling.name.lower().replace('_', ' ')} pool"


def _pitch(tensor: Tensor, strides: tuple[int, ...]) -> int:
    outer = [dim for dim in channels_last(tensor.rank)[:-1] if tensor.shape[dim] > 1]
    return max(strides[outer[-1]] if outer else 0, tensor.shape[1])


def _are_alike(tensor: Tensor, strides: tuple[int, ...], others: tuple[int, ...]) -> bool:
    return all(n == 1 or a == b for n, a, b in zip(tensor.shape, strides, others, strict=True))
