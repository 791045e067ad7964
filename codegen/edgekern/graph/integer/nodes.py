"""Layers that give int8. Images are [batch, channels, one or two sizes], and lie channels-last."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from edgekern.graph.integer.arithmetic import Addition, Quantization, Requantization
from edgekern.graph.integer.routine import Routine
from edgekern.graph.node import Node, Scratch
from edgekern.graph.values import Array, Tensor, channels_last, dense_strides
from edgekern.graph.windowed.geometry import Axis, Geometry


@dataclass(eq=False, kw_only=True)
class IntegerNode(Node):
    inputs: tuple[Tensor, ...]
    routine: Routine | None = None
    # The routine's data.
    constants: dict[str, Tensor] = field(default_factory=dict)

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def kernel(self) -> str:
        return f"{self.title}: {self.routine.summary}" if self.routine else self.title

    def narrow(self, low: int, high: int) -> None:
        """Sets the bounds of its codes."""
        raise NotImplementedError

    @property
    def workspace(self) -> Tensor | None:
        """The routine's. It is a second output, which nothing reads."""
        return next((value for value in self.outputs[1:] if isinstance(value, Tensor)), None)

    def adopt(self, routine: Routine) -> None:
        self.routine = routine
        self.constants = {name: Tensor.constant(name, data) for name, data in routine.data.items()}
        if routine.workspace:
            name = f"{self.output.name}_workspace"
            self.outputs.append(Tensor.dense(name, self.output.dtype, [routine.workspace]))

    def scratch(self) -> Scratch:
        return self.routine.scratch if self.routine else Scratch()


@dataclass(eq=False, kw_only=True)
class OverPixels(IntegerNode):
    """Its input is dense. Its output may be some of the channels of a wider image."""

    # One for each dimension after the channels. A sequence is an image of one row.
    axes: tuple[Axis, ...]

    @property
    def geometry(self) -> Geometry:
        y, x = (Axis(), Axis(), *self.axes)[-2:]
        batch, channels = self.inputs[0].shape[:2]
        return Geometry(batch, channels, self.output.shape[1], y, x)

    @property
    def pitch(self) -> int:
        """Bytes from one pixel of the output to the next."""
        return self._pitch(self.output.strides)

    def order_for(self, tensor: Tensor) -> tuple[int, ...] | None:
        return channels_last(tensor.rank) if tensor in (*self.inputs, self.output) else None

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        if tensor is not self.output:
            return super().accepts(tensor, strides)
        wide = (tensor.shape[0], self._pitch(strides), *tensor.shape[2:])
        wanted = dense_strides(wide, channels_last(tensor.rank))
        return all(n == 1 or a == b for n, a, b in zip(tensor.shape, strides, wanted, strict=True))

    def _pitch(self, strides: tuple[int, ...]) -> int:
        shape = self.output.shape
        outer = [dim for dim in channels_last(len(shape))[:-1] if shape[dim] > 1]
        return max(strides[outer[-1]] if outer else 0, shape[1])


@dataclass(eq=False, kw_only=True)
class IntegerConvolution(OverPixels):
    """A sum is that of input * weight, with no zero point taken off and no bias.

    A linear layer is one without axes, on [rows, channels].
    """

    # int8: [outputs, y taps, x taps, inputs of a group].
    weight: Array
    groups: int
    # What the padding reads as.
    input_zero: int
    requantization: Requantization

    @property
    def geometry(self) -> Geometry:
        """Where each output reads only its own pixel, all the pixels are one row."""
        g = super().geometry
        if g.y.is_identity and g.x.is_identity:
            return Geometry(1, g.inputs, g.outputs, Axis(), Axis(g.pixels, g.pixels), self.groups)
        return Geometry(g.batch, g.inputs, g.outputs, g.y, g.x, self.groups)

    @property
    def depth(self) -> int:
        """The products in a sum."""
        return prod(self.weight.shape[1:])

    @property
    def is_pointwise(self) -> bool:
        """Whether it is a product of matrices: [pixels, inputs] by [inputs, outputs]."""
        g = self.geometry
        return self.groups == 1 and g.y.is_identity and g.x.is_identity

    @property
    def title(self) -> str:
        if not self.axes:
            return "int8 linear"
        kind = "depthwise " * self.geometry.is_depthwise + "pointwise " * self.is_pointwise
        return f"int8 {kind}convolution"

    def narrow(self, low: int, high: int) -> None:
        self.requantization = replace(self.requantization, low=low, high=high)


@dataclass(eq=False, kw_only=True)
class IntegerPool(OverPixels):
    # int32, for each row of the output and then each column: the first input that it reads, and
    # how many. They leave out the padding.
    spans: Array
    # For the sum of each output pixel, or one for all. None for a maximum.
    requantization: Requantization | None
    low: int
    high: int

    @property
    def is_global(self) -> bool:
        """Whether its one window is the whole image."""
        g = self.geometry
        return np.array_equal(self.spans, [[0, g.y.input], [0, g.x.input]])

    @property
    def title(self) -> str:
        return f"int8 {'average' if self.requantization else 'max'} pool"

    def narrow(self, low: int, high: int) -> None:
        self.low, self.high = low, high
        self.requantization = self.requantization and replace(
            self.requantization, low=low, high=high
        )


@dataclass(eq=False, kw_only=True)
class IntegerAdd(IntegerNode):
    """Of two tensors that lie as the output does, without gaps. The output may be either one."""

    addition: Addition

    @property
    def title(self) -> str:
        return "int8 add"

    def narrow(self, low: int, high: int) -> None:
        self.addition = replace(self.addition, low=low, high=high)

    def order_for(self, tensor: Tensor) -> tuple[int, ...] | None:
        return self.inputs[0].order

    def overwritable(self) -> list[Tensor]:
        return list(self.inputs)


@dataclass(eq=False, kw_only=True)
class Quantize(IntegerNode):
    """Of float32. An input that lies plane by plane may become a channels-last output."""

    quantization: Quantization
    # If not, the output lies as the input does.
    is_channels_last: bool = False

    @property
    def title(self) -> str:
        return "quantize"

    def narrow(self, low: int, high: int) -> None:
        self.quantization = replace(self.quantization, low=low, high=high)

    @property
    def planes(self) -> int:
        """The channels, if it changes the layout. Otherwise 1."""
        return 1 if self.inputs[0].lies_as(self.order_for(self.output)) else self.output.shape[1]

    def order_for(self, tensor: Tensor) -> tuple[int, ...]:
        return channels_last(tensor.rank) if self.is_channels_last else self.inputs[0].order

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        is_planar = strides == dense_strides(tensor.shape, range(tensor.rank))
        can_interleave = tensor in self.inputs and self.is_channels_last
        return (is_planar and can_interleave) or super().accepts(tensor, strides)
