"""Matrix products and convolution."""

import contextlib

import torch
import torch.nn.functional as F

from operator_suite.samples import reference, samples

ACTIVATIONS = {
    "none": lambda x: x,
    "relu": F.relu,
    "relu6": F.relu6,
    "gelu": F.gelu,
    "sigmoid": F.sigmoid,
    "silu": F.silu,
    "tanh": F.tanh,
}


@samples("addmm.out")
def addmm(draw):
    m, n, k = draw.size(20), draw.size(40), draw.size(30)
    bias = draw.rarely(draw.choice([[], [1], [n], [m, 1], [1, n], [m, n]]), [n + 2], [1, m, n])
    beta, alpha = draw.choice([1, 0, -0.5, True]), draw.choice([1, 0, 2, 0.25])
    mat2 = draw.tensor(draw.rarely(k, k + 1), n)
    return [draw.tensor(*bias, special=True), draw.tensor(m, k, special=True), mat2, beta, alpha]


@samples("mm.out")
def mm(draw):
    m, n, k = (draw.size(draw.rarely(20, 150)) for _ in range(3))
    if draw.random() < 0.2:  # These sums wrap.
        return [torch.randint(-(2**31), 2**31, s, dtype=torch.int32) for s in ((m, k), (k, 3 * n))]
    return [draw.tensor(m, k, special=True), draw.tensor(draw.rarely(k, k + 1), n)]


@samples("bmm.out")
def bmm(draw):
    batch, m, n, k = draw.size(5), draw.size(14), draw.size(40), draw.size(20)
    return [draw.tensor(batch, m, k), draw.tensor(draw.rarely(batch, batch + 1), k, n)]


@samples("convolution.out")
def convolution(draw):
    axes, transposed = draw.randint(1, 3), draw.random() < 0.3
    groups, inputs, outputs = draw.randint(1, 3), draw.size(4), draw.randint(1, 7)
    if draw.random() < 0.25:
        groups, inputs, outputs = draw.randint(2, 12), 1, draw.randint(1, 2)
    image = draw.sizes(axes, [40, 12, 5][axes - 1])
    x = draw.tensor(draw.size(2), draw.rarely(groups * inputs, groups * inputs + 1), *image)
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    weight = draw.tensor(*channels, *(draw.randint(1, 3) for _ in range(axes)))
    stride, dilation = (draw.per_axis(axes, 1, draw.randint(1, 2)) for _ in range(2))
    if x.numel() == 0:  # PyTorch overlooks a dilation of 0 when there is nothing to compute.
        dilation = [max(value, 1) for value in dilation]
    extra = draw.per_axis(axes, 0, int(transposed and draw.flag()))
    bias, padding = draw.optional(groups * outputs), draw.per_axis(axes, 0, 2)
    return [x, weight, bias, stride, padding, dilation, transposed, extra, draw.rarely(groups, 0)]


@samples("convolution_backward.out")
def convolution_backward(draw):
    while True:
        x, weight, _, *geometry = convolution(draw)
        with contextlib.suppress(RuntimeError):
            sizes = list(torch.ops.aten.convolution(x, weight, None, *geometry).shape)
            if x.size(1) > 0:
                break
    # For the bias's gradient alone, PyTorch checks neither shapes nor dtypes.
    mask = [*draw.choice([(True, True), (True, False), (False, True)]), draw.flag()]
    return [draw.tensor(*sizes), x, weight, [sizes[1]], *geometry, mask]


def _activation(draw):
    return draw.rarely(draw.choice(list(ACTIVATIONS)), "")


@samples("edgekern::convolution_act.out")
def convolution_act(draw):
    return [*convolution(draw), _activation(draw)]


@reference("edgekern::convolution_act.out")
def activated_convolution(*arguments):
    return ACTIVATIONS[arguments[-1]](torch.ops.aten.convolution(*arguments[:-1]))


@samples("edgekern::linear_act.out")
def linear_act(draw):
    n, k = draw.size(40), draw.size(30)
    x, weight = (
        draw.tensor(*draw.sizes(draw.randint(0, 3)), k),
        draw.tensor(n, draw.rarely(k, k + 1)),
    )
    return [x, weight, draw.tensor(n) if draw.flag() else None, _activation(draw)]


@reference("edgekern::linear_act.out")
def activated_linear(x, weight, bias, activation):
    return ACTIVATIONS[activation](F.linear(x, weight, bias))
