"""The sizes of a window that slides over images (kernels/model/window.h)."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Axis:
    input: int = 1
    output: int = 1
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    # Before the first input. What lies after the last follows from `output`.
    padding: int = 0

    def span(self, outputs: int) -> int:
        """From the first input that so many neighbouring outputs read, to the last."""
        return (outputs - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    def inputs_of(self, outputs: range) -> range:
        first, last = outputs.start * self.stride, self.span(outputs.stop)
        return range(max(first - self.padding, 0), min(last - self.padding, self.input))

    @property
    def is_padded(self) -> bool:
        return self.padding > 0 or self.span(self.output) > self.input

    @property
    def is_identity(self) -> bool:
        """Whether each output reads the one input at its own place."""
        return self == Axis(self.input, self.input)


@dataclass(frozen=True)
class Geometry:
    batch: int
    # Channels.
    inputs: int
    outputs: int
    # A sequence is an image of one column, so that it has rows to share out.
    y: Axis
    x: Axis
    groups: int = 1
    # `inputs` if each channel of the input is an image of its own.
    planes: int = 1

    @property
    def taps(self) -> int:
        return self.y.taps * self.x.taps

    @property
    def rows(self) -> int:
        return self.batch * self.y.output

    @property
    def pixels(self) -> int:
        return self.rows * self.x.output

    @property
    def input_floats(self) -> int:
        return self.batch * self.y.input * self.x.input * self.inputs

    @property
    def is_depthwise(self) -> bool:
        return 1 < self.groups == self.inputs == self.outputs

    @property
    def summary(self) -> str:
        """Tells it from any other, for profiles."""
        y, x = self.y, self.x
        parts = [f"{self.batch}x{self.inputs}x{y.input}x{x.input}"]
        parts[0] += f" to {self.outputs}x{y.output}x{x.output}"
        for name in ("taps", "stride", "dilation", "padding"):
            down, across, usual = (getattr(axis, name) for axis in (y, x, Axis()))
            parts += [f"{name} {down}x{across}"] * ((down, across) != (usual, usual))
        parts += [f"{self.groups} groups"] * (self.groups > 1) + ["planar"] * (self.planes > 1)
        return ", ".join(parts)

    def flattened(self) -> Geometry:
        """As one sequence of pixels, if no output depends on where its pixel is."""
        if not (self.y.is_identity and self.x.is_identity):
            return self
        batch = self.batch if self.planes > 1 else 1
        pixels = self.pixels // batch
        return replace(self, batch=batch, y=Axis(pixels, pixels), x=Axis())
