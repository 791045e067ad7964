"""Single layers between dequantize and quantize calls, as PT2E leaves them.

Each takes and gives 8-bit tensors. SMALL ones fit a board with 16 KiB of RAM.
"""

import math
from dataclasses import dataclass

import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from torch import nn

OPS = torch.ops.quantized_decomposed


@dataclass(frozen=True)
class Codes:
    scale: float
    zero: int
    dtype: torch.dtype = torch.int8
    bounds: tuple = ()

    @property
    def range(self):
        return self.bounds or (torch.iinfo(self.dtype).min, torch.iinfo(self.dtype).max)

    def quantize(self, reals):
        return OPS.quantize_per_tensor(reals, self.scale, self.zero, *self.range, self.dtype)

    def dequantize(self, codes):
        return OPS.dequantize_per_tensor(codes, self.scale, self.zero, *self.range, self.dtype)

    def random(self, shape):
        return torch.randint(self.range[0], self.range[1] + 1, shape, dtype=self.dtype)


PLAIN, OTHER = Codes(0.031, -7), Codes(0.047, 19)
AFTER_RELU, UNSIGNED = Codes(0.022, -128), Codes(0.029, 117, torch.uint8)


class Layer(nn.Module):
    """`function` between codes. An input whose codes are None is a float."""

    def __init__(self, function, *shapes, takes=(PLAIN, OTHER, OTHER), gives=OTHER):
        super().__init__()
        self.function, self.shapes = function, shapes
        self.takes, self.gives = takes[: len(shapes)], gives

    def forward(self, *inputs):
        pairs = zip(self.takes, inputs, strict=True)
        return self.gives.quantize(self.function(*(c.dequantize(x) if c else x for c, x in pairs)))

    def random_inputs(self):
        pairs = zip(self.takes, self.shapes, strict=True)
        return tuple(c.random(shape) if c else 3 * torch.randn(shape) for c, shape in pairs)

    def extreme_inputs(self):
        """Only the two ends of the range, which is where sums in 16 bits would saturate."""
        pairs = zip(self.takes, self.random_inputs(), strict=True)
        ends = [(c, x, x.double() < x.double().mean()) for c, x in pairs]
        return tuple(torch.where(low, *c.range).to(x) if c else 1e9 * x for c, x, low in ends)


class Weighted(nn.Module):
    """Its scales keep most results inside the output's range. `spread` sets channels apart."""

    def __init__(
        self, function, shape, after, *, spread=2.0, gain=1.0, bias=True, each=True, span=()
    ):
        super().__init__()
        self.function, self.after, self.each = function, after, each
        self.scale = gain * 0.012 / math.sqrt(math.prod(shape[1:]))
        self.register_buffer("codes", Codes(1, 0, bounds=span).random(shape))
        self.register_buffer("scales", self.scale * spread ** -torch.linspace(0, 1, shape[0]))
        self.register_buffer("zeros", torch.zeros(shape[0], dtype=torch.long))
        self.register_buffer("bias", torch.randn(shape[0]) if bias else None)

    def forward(self, x):
        if self.each:
            per_channel = self.codes, self.scales, self.zeros, 0, -128, 127, torch.int8
            weight = OPS.dequantize_per_channel(*per_channel)
        else:
            weight = Codes(self.scale, 0).dequantize(self.codes)
        return self.after(self.function(x, weight, self.bias))


def conv(shape, outputs, taps, stride=1, padding=0, dilation=1, groups=1, **options):
    function = F.conv2d if len(shape) == 4 else F.conv1d
    taps = (taps,) * (len(shape) - 2) if isinstance(taps, int) else taps
    return _weighted(
        lambda x, weight, bias: function(x, weight, bias, stride, padding, dilation, groups),
        shape,
        (outputs, shape[1] // groups, *taps),
        **options,
    )


def depthwise(shape, *window, **options):
    return conv(shape, shape[1], *window, groups=shape[1], **options)


def linear(shape, outputs, **options):
    return _weighted(F.linear, shape, (outputs, shape[-1]), **options)


def _weighted(function, shape, weights, after=lambda y: y, takes=PLAIN, gives=OTHER, **options):
    return Layer(Weighted(function, weights, after, **options), shape, takes=[takes], gives=gives)


class Branches(nn.Module):
    """Concatenates quantized layers of one input."""

    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, x):
        return torch.cat([OTHER.dequantize(OTHER.quantize(layer(x))) for layer in self.layers], 1)


def branches(shape):
    parts = conv(shape, 5, 3, 1, 1), conv(shape, 8, 1), depthwise(shape, 3, 1, 1)
    joined = Branches(*(part.function for part in parts), nn.AvgPool2d(3, 1, 1))
    # This pool changes nothing, but wants its input channels-last.
    return Layer(nn.Sequential(joined, nn.MaxPool2d(1)), shape)


def after_quantizing(layer):
    """Takes floats. The quantization itself is exact, so the layer's input is PyTorch's."""
    first = Layer(lambda x: x, *layer.shapes, takes=[None], gives=layer.takes[0])
    both = nn.Sequential(first, layer)
    both.random_inputs, both.extreme_inputs = first.random_inputs, first.extreme_inputs
    return both


RELU = {"after": F.relu, "takes": AFTER_RELU, "gives": AFTER_RELU}
IMAGE = (1, 6, 7, 5)

torch.manual_seed(0)

SMALL = {
    "conv": conv((1, 8, 6, 5), 16, 3, 1, 1, **RELU),
    "conv_odd": conv((2, 5, 7, 6), 7, (3, 2), (2, 1), (1, 2), (1, 2), after=F.relu6),
    "conv_grouped": conv(IMAGE, 9, 3, 1, 1, groups=3, takes=UNSIGNED, gives=UNSIGNED),
    "conv_multiplier": conv((1, 3, 5, 5), 6, 3, groups=3, bias=False, each=False),
    "conv_sequence": conv((2, 4, 19), 6, 5, 2, 4, 2),
    "conv_strided_point": conv((1, 16, 5, 6), 8, 1, 2),
    "conv_first": after_quantizing(conv((2, 3, 7, 9), 8, 3, 2, 1, after=F.relu)),
    "conv_first_plane": after_quantizing(conv((1, 1, 13, 6), 16, (10, 4), 2, (5, 1))),
    "pointwise": conv((1, 16, 3, 5), 32, 1, **RELU),
    "pointwise_odd": conv((1, 19, 3, 3), 21, 1, spread=1e7),
    "pointwise_coarse": conv((1, 2, 5, 5), 3, 1, gain=8, gives=Codes(0.05, 3, bounds=(-100, 90))),
    "depthwise": depthwise((1, 16, 6, 5), 3, 1, 1, **RELU),
    "depthwise_strided": depthwise((1, 8, 8, 9), 3, 2, 1, gain=12),
    "depthwise_odd": depthwise((2, 7, 6, 7), (5, 2), (1, 2), (3, 1), dilation=(2, 1), spread=1e4),
    "depthwise_sequence": depthwise((1, 20, 17), 7, 1, 3, takes=UNSIGNED),
    "linear": linear((1, 64), 24, **RELU),
    "linear_odd": linear((1, 37), 11, takes=UNSIGNED, bias=False),
    "linear_rows": linear((2, 3, 21), 5, each=False),
    "add": Layer(lambda a, b: F.relu(a + b), (1, 131), (1, 131)),
    "add_images": Layer(lambda a, b: torch.sub(a, b, alpha=0.5), IMAGE, IMAGE, gives=UNSIGNED),
    "add_broadcast": Layer(torch.add, IMAGE, (6, 1, 1)),
    "mul": Layer(torch.mul, IMAGE, (1, 6, 1, 1), gives=Codes(0.11, -3)),
    "max_pool": Layer(nn.MaxPool2d(3, 2, 1, ceil_mode=True), (2, 19, 6, 5), gives=PLAIN),
    "max_pool_dilated": Layer(nn.MaxPool2d(2, 1, 1, (2, 3)), IMAGE),
    "average_pool": Layer(nn.AvgPool2d(2), (1, 18, 4, 6)),
    "average_pool_edges": Layer(nn.AvgPool2d(3, 2, 1, count_include_pad=False), (2, 3, 6, 5)),
    "average_pool_ceil": Layer(nn.AvgPool2d(3, 2, 1, ceil_mode=True), (1, 3, 6, 8)),
    "adaptive_pool": Layer(nn.AdaptiveAvgPool2d((3, 2)), IMAGE),
    "mean": Layer(lambda x: x.mean((2, 3)), (2, 21, 5, 3), gives=Codes(0.011, 30)),
    "mean_of_columns": Layer(lambda x: x.mean((0, 2), keepdim=True), (3, 4, 5)),
    "cat_in_place": branches((1, 4, 5, 3)),
    "cat_rescaled": Layer(lambda *parts: torch.cat(parts, -1), (3, 5), (3, 9)),
    "moves": Layer(lambda x: F.pad(x.permute(0, 2, 3, 1)[:, 1:], (1, 2)).flatten(1), IMAGE),
    "clamp": Layer(F.relu6, (77,), takes=[OTHER]),
    "table": Layer(lambda x: F.hardswish(x) * torch.sigmoid(x + x), (3, 99), takes=[UNSIGNED]),
}

LARGE = {
    "conv": conv((1, 32, 13, 11), 80, 3, 1, 1, **RELU),
    "conv_strided": conv((1, 16, 18, 18), 32, 3, 2, 1),
    "conv_first": after_quantizing(conv((1, 3, 32, 35), 16, 3, 1, 1)),
    "pointwise": conv((1, 64, 25, 5), 64, 1, **RELU),
    "pointwise_narrow": conv((1, 8, 23, 24), 16, 1, **RELU),
    "depthwise": depthwise((1, 64, 25, 5), 3, 1, 1, **RELU),
    "depthwise_narrow": depthwise((1, 8, 24, 25), 3, 1, 1, **RELU),
    "depthwise_strided": depthwise((2, 32, 12, 12), 3, 2, 1),
    "depthwise_wide": depthwise((1, 136, 7, 7), 5, 2, 2),
    "linear": linear((1, 640), 136, **RELU),
    "mean": Layer(nn.AvgPool2d((25, 5)), (1, 64, 25, 5), gives=Codes(0.004, 5)),
}
