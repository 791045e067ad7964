"""Each built-in operator takes the calls that eager PyTorch takes, and gives the same values."""

import json
import math
import os
import random

import pytest
import torch
import torch.nn.functional as F

from support import transformer
from support.tools import edgekern

aten = torch.ops.aten
CALLS = 2 * int(os.environ.get("EDGEKERN_FUZZ_RUNS", "200"))
ACTIVATIONS = {
    "none": lambda x: x,
    "relu": F.relu,
    "relu6": F.relu6,
    "gelu": F.gelu,
    "sigmoid": F.sigmoid,
    "silu": F.silu,
    "tanh": F.tanh,
}


class Draw(random.Random):
    """Arguments that are mostly valid, and now and then just beyond."""

    def rarely(self, usual, *odd):
        return self.choice(odd) if self.random() < 0.04 else usual

    def flag(self):
        return self.random() < 0.5

    def size(self, most=9):
        return self.rarely(self.randint(1, most), 0)

    def sizes(self, rank, most=6):
        return [self.size(most) for _ in range(rank)]

    def order(self, rank):
        usual = [0, *range(2, rank), 1] if rank > 2 and self.flag() else range(rank)
        return usual if self.random() < 0.7 else self.sample(range(rank), rank)

    def tensor(self, *sizes, special=False):
        values = torch.randn(sizes)
        for _ in range(3 if special and values.numel() and self.flag() else 0):
            value = self.choice([math.nan, math.inf, -math.inf, -math.inf])
            values.view(-1)[self.randrange(values.numel())] = value
        return values

    def optional(self, size):
        return self.tensor(self.rarely(size, size + 2)) if self.flag() else None

    def per_axis(self, axes, least, most):
        count = axes if self.flag() else 1
        return [self.rarely(self.randint(least, most), least - 1) for _ in range(count)]


def relu(draw):
    return [draw.tensor(*draw.sizes(draw.randint(0, 5)), special=True)]


def softmax(draw):
    rank = draw.randint(0, 4)
    x = draw.tensor(*draw.sizes(rank, 11), special=True) * draw.choice([1, 100])
    dims = max(rank, 1)
    return [x, draw.randrange(-dims, dims) if x.numel() == 0 else draw.randint(-dims, dims), False]


def permute(draw):
    rank = draw.randint(0, 5)
    dtype = draw.choice(
        [torch.bool, torch.int8, torch.half, torch.int32, torch.float, torch.double, torch.cdouble]
    )
    dims = [draw.rarely(dim - rank * draw.flag(), 0, rank) for dim in draw.order(rank)]
    return [(draw.tensor(*draw.sizes(rank)) * 40).to(dtype), dims]


def batch_norm(draw):
    channels = draw.size(70)
    rest = [draw.randint(1, 5) for _ in range(draw.randint(0, 3))]
    x = draw.tensor(draw.size(3), channels, *rest)
    weight, bias = (draw.tensor(channels) if draw.flag() else None for _ in range(2))
    return [x, weight, bias, draw.tensor(channels), torch.rand(channels) + 0.01, 0.1, 1e-3]


def avg_pool2d(draw):
    x = draw.tensor(*draw.sizes(draw.rarely(draw.randint(3, 4), 2, 5), 10), special=True)
    stride = draw.per_axis(2, 1, 4) if draw.random() < 0.8 else []
    padding = draw.per_axis(2, 0, draw.randint(0, 2))
    divisor = draw.rarely(draw.choice([None, None, 3, -2]), 0)
    return [x, draw.per_axis(2, 1, 5), stride, padding, draw.flag(), draw.flag(), divisor]


def addmm(draw):
    m, n, k = draw.size(20), draw.size(40), draw.size(30)
    bias = draw.rarely(draw.choice([[], [1], [n], [m, 1], [1, n], [m, n]]), [n + 2], [1, m, n])
    beta, alpha = draw.choice([1, 0, -0.5, True]), draw.choice([1, 0, 2, 0.25])
    mat2 = draw.tensor(draw.rarely(k, k + 1), n)
    return [draw.tensor(*bias, special=True), draw.tensor(m, k, special=True), mat2, beta, alpha]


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


def linear(draw):
    n, k = draw.size(40), draw.size(30)
    x = draw.tensor(*draw.sizes(draw.randint(0, 3)), k)
    return [x, draw.tensor(n, draw.rarely(k, k + 1)), draw.tensor(n) if draw.flag() else None]


def fused(arguments, reference):
    return (
        lambda draw: [*arguments(draw), draw.rarely(draw.choice(list(ACTIVATIONS)), "")],
        lambda *given: ACTIVATIONS[given[-1]](reference(*given[:-1])),
    )


OPERATORS = {
    "aten::_native_batch_norm_legit_no_training.out": (
        batch_norm,
        aten._native_batch_norm_legit_no_training,
    ),
    "aten::_softmax.out": (softmax, aten._softmax),
    "aten::addmm.out": (addmm, lambda c, a, b, u, v: aten.addmm(c, a, b, beta=u, alpha=v)),
    "aten::avg_pool2d.out": (avg_pool2d, aten.avg_pool2d),
    "aten::convolution.out": (convolution, aten.convolution),
    "aten::permute_copy.out": (permute, aten.permute_copy),
    "aten::relu.out": (relu, aten.relu),
    "edgekern::convolution_act.out": fused(convolution, aten.convolution),
    "edgekern::linear_act.out": fused(linear, F.linear),
}


def eager(reference, arguments):
    """PyTorch's results, or None if it refuses. Its choice of oneDNN would change which it does."""
    try:
        with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
            results = reference(*arguments)
    except (RuntimeError, IndexError, KeyError, ValueError):
        return None
    return [results] if torch.is_tensor(results) else list(results)


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_agrees_with_pytorch(kernel, name):
    sample, reference = OPERATORS[name]
    torch.manual_seed(0)
    draw = Draw(0)
    accepted = 0
    for _ in range(CALLS):
        arguments = sample(draw)
        shown = [a.shape if torch.is_tensor(a) else a for a in arguments]
        expected = eager(reference, arguments)
        if expected is None:
            outs = [torch.empty(1, 1) if "addmm" in name else arguments[0]]
            assert kernel(name, arguments, outs, draw.order) is None, shown
            continue
        actual = kernel(name, arguments, expected, draw.order)
        assert actual is not None, shown
        torch.testing.assert_close(
            actual, expected, rtol=2e-5, atol=2e-5, equal_nan=True, msg=f"{shown}: {{}}".format
        )
        accepted += 1
    assert accepted > CALLS / 4


def test_every_builtin_operator_is_compared():
    listed = json.loads(edgekern("list", "builtin", "--json").stdout)
    assert {entry["op"] for entry in listed} == {*OPERATORS, *transformer.OPERATORS}
