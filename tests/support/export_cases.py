"""Methods with state, dynamic shapes and control flow, and their check against eager PyTorch."""

import copy

import torch
from functorch.experimental import control_flow
from torch import nn
from torch._higher_order_ops.scan import scan
from torch.export import Dim

from support.compiled import Function, assert_close

randn = torch.randn


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(2, 6, 5))
        self.register_buffer("primed", torch.arange(5.0))

    def forward(self, position, key):
        before = self.primed * 2
        self.keys[:, position] = key
        self.primed.add_(key.sum((0, 1)))
        return self.keys.view(12, 5) @ self.primed, before


class Prefill(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("values", torch.zeros(500, 3))

    def forward(self, positions, rows):
        self.values[positions] = rows
        return self.values.sum(0)


def puts(x, places):
    before = x.exp()
    columns, filled = before.clone(), x.clone()
    columns[:, places] = x[:2].t()
    filled[places] = x[0, 0]
    return torch.index_put(before, [places], x[0]), columns, filled, before


def changes_its_input(x, y):
    x.add_(y)
    return x * 2


def sizes(x, y):
    n = x.shape[0]
    joined = torch.cat([x, y]).view(-1, 2)
    return joined * (n // 2 - 3), torch.arange(n % 4 + 2), x.reshape(n * 2, 2).t(), n * 3 + 1


def branch(x, y):
    def nested(x, y):
        return torch.cond(y.sum() > 0, lambda x: x.sin(), lambda x: x * 3, (x,)) + y

    shared = (x * y).relu()
    return torch.cond(x.sum() > 0, nested, lambda x, y: (x - y).exp(), (shared, y)).view(-1) + 1


def mapped(xs, y):
    def body(x, y):
        return torch.cond(x.sum() > 0, lambda x: x * x, lambda x: -x, (x,)) + y

    return control_flow.map(body, xs, y.exp())


def scanned(start, xs):
    return scan(lambda carry, x: (carry * 0.5 + x, carry.tanh()), start, xs)


def counted(x, count):
    n = count.item()
    torch._check(n >= 0)
    torch._check(n <= 6)
    return x[:n].sum(0), n


def fractions(x, scale, flag):
    factor = scale.item() * 3 - 1 / x.shape[0]
    return x * -factor, x + x.shape[0] / 4, factor, flag.item()


def repeated(x, count):
    torch._check(count >= 1)
    torch._check(count <= 6)
    return x.sum().expand(count) * 2


def cases():
    torch.manual_seed(0)
    rows = Dim("rows", min=2, max=9)
    image = randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    layers = nn.Sequential(nn.Linear(4, 7), nn.GELU(), nn.LayerNorm(7))
    return {
        "several": (
            Function(lambda x, y: (x + y, x, (x + y).view(-1), torch.ones(2), x + y, y.t())),
            (randn(3, 4), randn(3, 4)),
        ),
        "layouts": (Function(lambda x: (x * 2, x.contiguous().view(2, -1))), (image,)),
        "dtypes": (
            Function(lambda h, b, i, e: (h * 2, b + 1, i > 1, e + 1, i.sum())),
            (randn(5).half(), randn(5).bfloat16(), torch.arange(5), randn(0, 3)),
        ),
        "fixed": (Function(lambda x, k, on: x * k if on else x), (randn(3), 2.5, True)),
        "number": (Function(lambda x, k: x + k), (randn(3), 4), ((None, Dim.DYNAMIC),)),
        "repeated": (Function(repeated), (randn(3), 4), ((None, Dim.DYNAMIC),)),
        "cache": (Cache(), (torch.tensor([0]), randn(2, 1, 5))),
        "prefill": (Prefill(), (torch.arange(5), randn(5, 3)), ({0: rows}, {0: rows})),
        "puts": (Function(puts), (randn(5, 5), torch.tensor([-1, 2]))),
        "changes its input": (Function(changes_its_input), (randn(3), randn(3))),
        "layers": (layers, (randn(1, 5, 4),), ({1: rows},)),
        "sizes": (Function(sizes), (randn(5, 4), randn(2, 4)), (({0: rows}, None),)),
        "branch": (Function(branch), (randn(3, 4), randn(3, 4))),
        # Export plans a map's input for the example's sizes, whatever the bound.
        "mapped": (Function(mapped), (randn(9, 3), randn(3)), (({0: rows}, None),)),
        "scanned": (Function(scanned), (randn(3), randn(4, 3))),
        "fractions": (
            Function(fractions),
            (randn(5), torch.tensor(0.25), torch.tensor(True)),
            (({0: rows}, None, None),),
        ),
        "nonzero": (Function(lambda x: (x > 0).nonzero() * 2), (randn(4, 3),)),
        "counted": (Function(counted), (randn(6, 2), torch.tensor(3))),
    }


def check(program, method, *calls):
    """Makes the calls on one instance, and on one eager module."""
    module, example, *_ = cases()[method]
    calls = calls or [example]
    outputs = program.calls([(method, inputs) for inputs in calls])
    for ours, inputs in zip(outputs, copy.deepcopy(calls), strict=True):
        with torch.no_grad():
            expected = torch.utils._pytree.tree_leaves(module(*inputs))
        # Export puts a changed input before the outputs.
        assert_close(ours[-len(expected) :], expected)
