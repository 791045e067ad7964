"""What the passes that make convolutions and pools share.

A call whose arguments do not agree is left to its library kernel, which says what is wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from edgekern.graph.calls import Call
from edgekern.graph.rounding import parts_of
from edgekern.graph.values import Tensor
from edgekern.graph.windowed.geometry import Axis
from edgekern.model import ScalarType

Floats: TypeAlias = Sequence[ScalarType]


def is_image_call(call: Call, image: Tensor, floats: Floats = (ScalarType.Float,)) -> bool:
    """Whether it takes a batch of float images or sequences, of known size, and gives floats."""
    are_floats = (
        call.output.dtype is image.dtype in floats and 0 not in image.shape + call.output.shape
    )
    return call.is_standard and call.is_static and are_floats and image.rank in (3, 4)


def convolution_axes(call: Call, floats: Floats = (ScalarType.Float,)) -> tuple[Axis, ...] | None:
    arguments = call.arguments
    image, weight, bias = arguments["input"], arguments["weight"], arguments["bias"]
    if not is_image_call(call, image, floats):
        return None
    if arguments["transposed"] or weight.rank != image.rank:
        return None
    spacing = arguments["stride"], arguments["dilation"], arguments["padding"]
    axes = _axes_of(image, call.output, weight.shape[2:], *spacing)
    groups, outputs = arguments["groups"], call.output.shape[1]
    if axes is None or groups < 1 or outputs % groups or (bias and bias.shape != (outputs,)):
        return None
    fits = weight.shape[0] == outputs and weight.shape[1] * groups == image.shape[1]
    return axes if fits else None


def pool_axes(call: Call) -> tuple[Axis, ...] | None:
    """Of a pool with a fixed window."""
    arguments, taps = call.arguments, call.arguments["kernel_size"]
    image, ceil_mode = arguments["self"], arguments["ceil_mode"]
    spacing = arguments["stride"] or taps, arguments.get("dilation", (1,)), arguments["padding"]
    found = _axes_of(image, call.output, taps, *spacing, ceil_mode=ceil_mode)
    return found if found and all(axis.padding <= axis.taps // 2 for axis in found) else None


def _axes_of(
    image: Tensor,
    output: Tensor,
    taps: Sequence[int],
    stride: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    *,
    ceil_mode: bool = False,
) -> tuple[Axis, ...] | None:
    """A list of one number holds for every axis. None unless all leads to the output's sizes."""
    count = image.rank - 2
    lists = [
        tuple(each) * (count if len(each) == 1 else 1) for each in (taps, stride, dilation, padding)
    ]
    if any(len(each) != count for each in lists) or output.rank != image.rank:
        return None
    axes = tuple(map(Axis, image.shape[2:], output.shape[2:], *lists))
    is_sound = output.shape[0] == image.shape[0] and all(_is_sound(a, ceil_mode) for a in axes)
    return axes if is_sound else None


def _is_sound(axis: Axis, ceil_mode: bool) -> bool:
    if min(axis.taps, axis.stride, axis.dilation) < 1 or axis.padding < 0:
        return False
    room = axis.input + 2 * axis.padding - axis.span(1)
    if not ceil_mode:
        return axis.output == room // axis.stride + 1
    # No window starts in the padding at the end.
    starts = parts_of(axis.input + axis.padding, axis.stride)
    return axis.output == min(parts_of(room, axis.stride) + 1, starts)
