"""Convolutions and pools against eager PyTorch, with the preferred plans and with any others."""

import random
from dataclasses import replace
from functools import cache

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from edgekern.graph.calls import Call
from edgekern.graph.passes import chains
from edgekern.graph.windowed import choice
from edgekern.graph.windowed.chain import Chain
from edgekern.graph.windowed.depthwise import Depthwise
from edgekern.graph.windowed.direct import Direct
from edgekern.graph.windowed.nodes import Convolution, Windowed
from edgekern.graph.windowed.plan import Split
from edgekern.graph.windowed.winograd import Winograd
from support.compiled import Function, Program, assert_close, compiled
from support.programs import export_program
from support.tools import long

# With checks of the stack, tiles stay in memory, and the build takes ten times as long.
SANITIZER = "-fsanitize=address -fno-sanitize-address-use-after-scope --param=asan-stack=0"

Conv, Seq = nn.Conv2d, nn.Sequential


def image(*shape):
    return torch.randn(shape).contiguous(memory_format=torch.channels_last)


def norm(channels, kind=nn.BatchNorm2d):
    layer = kind(channels)
    for tensor in (layer.weight, layer.bias, layer.running_mean):
        nn.init.normal_(tensor)
    nn.init.uniform_(layer.running_var, 0.5, 2)
    return layer


def with_specials(x):
    x[0, 1, 2, 3], x[0, 2], x[0, 3, 0, 0] = torch.nan, -torch.inf, torch.inf
    return x


def residual(first, second):
    """The sum can take the place of the first layer's output."""

    def forward(x):
        y = first(x)
        return first(torch.relu(second(x) + y))

    return Function(forward, first=first, second=second)


def joined(*layers):
    def forward(x):
        return torch.cat([layer(x) for layer in layers], 1)

    return Function(forward, layers=nn.ModuleList(layers))


def arithmetic(layer):
    scale, shift = torch.randn(2, layer.out_channels, 1, 1)
    return Function(lambda x: torch.sub(shift, (layer(x) * scale + 2) / 3, alpha=2), layer=layer)


def cases():
    torch.manual_seed(0)
    return {
        "pointwise": (Conv(13, 37, 1), image(2, 13, 5, 7)),
        "pointwise, few outputs": (Conv(10, 7, 1, bias=False), image(1, 10, 9, 5)),
        "pointwise, strided": (Conv(6, 24, 1, 2), image(1, 6, 9, 8)),
        "one pixel": (Conv(18, 70, 3), image(1, 18, 3, 3)),
        "planar": (Seq(Conv(3, 9, (7, 5), 2, (3, 2)), nn.ReLU6()), torch.randn(2, 3, 17, 15)),
        "planar, dilated": (Conv(2, 17, (2, 3), dilation=2), torch.randn(2, 2, 7, 11)),
        "only padding": (Conv(4, 8, 2, 3, 4), image(1, 4, 3, 5)),
        "groups": (Conv(12, 57, (3, 2), (1, 2), 1, (2, 1), 3), image(1, 12, 8, 9)),
        "multiplier": (Conv(5, 10, 3, padding=1, groups=5), image(1, 5, 6, 6)),
        "3x3": (Seq(Conv(19, 35, 3, 1, 1), norm(35), nn.ReLU()), image(2, 19, 9, 11)),
        "3x3, unpadded": (Conv(16, 16, 3), image(1, 16, 10, 7)),
        "3x3, strided": (Seq(nn.ZeroPad2d((0, 1, 2, 1)), Conv(8, 20, 3, 2)), image(1, 8, 14, 18)),
        "3x3, strided one way": (Conv(6, 33, 3, (1, 2), 2), image(1, 6, 5, 12)),
        "depthwise": (Seq(Conv(21, 21, 3, 1, 1, groups=21), norm(21)), image(2, 21, 7, 13)),
        "depthwise, strided": (Conv(8, 8, (5, 3), 2, (2, 1), groups=8), image(1, 8, 12, 19)),
        "depthwise, dilated": (Conv(32, 32, (2, 3), 1, 4, (3, 2), 32), image(1, 32, 5, 6)),
        "sequence": (
            Seq(
                nn.Conv1d(2, 12, 5, 2, 3),
                nn.Conv1d(12, 12, 7, padding=3, groups=12),
                nn.Conv1d(12, 5, 3, dilation=2),
            ),
            torch.randn(2, 2, 75),
        ),
        "residual": (residual(Conv(9, 9, 1), Conv(9, 9, 3, padding=1)), image(1, 9, 7, 5)),
        "cat": (
            joined(Conv(6, 5, 3, padding=1), Conv(6, 6, 3, 1, 1, groups=6), nn.MaxPool2d(3, 1, 1)),
            image(1, 6, 6, 7),
        ),
        "arithmetic": (arithmetic(Conv(4, 6, 1, bias=False)), image(1, 4, 3, 6)),
        "linear": (Seq(nn.Linear(7, 9, bias=False), norm(9, nn.BatchNorm1d)), torch.randn(3, 7)),
        "chain": (
            Seq(
                *(Conv(3, 12, 3, 2, 1), nn.ReLU(), Conv(12, 12, 3, 1, 1, groups=12)),
                *(Conv(12, 18, 1), nn.MaxPool2d(3, 2, 1), Conv(18, 7, (3, 2), dilation=2)),
            ),
            torch.randn(1, 3, 61, 27),
        ),
        "max": (nn.MaxPool2d(3, 2, 1, (1, 2), ceil_mode=True), with_specials(image(2, 19, 8, 9))),
        "average": (nn.AvgPool2d((3, 2), 2, 1, ceil_mode=True), image(1, 150, 6, 5)),
        "average of inputs": (nn.AvgPool2d(3, 1, 1, count_include_pad=False), image(1, 4, 4, 5)),
        "divisor": (nn.AvgPool2d(2, divisor_override=3), torch.randn(1, 3, 5, 4)),
        "adaptive": (Function(lambda x: F.adaptive_avg_pool2d(x, (3, 7))), image(2, 5, 7, 5)),
        "mean": (Function(lambda x: x.mean((-1, 2))), image(2, 40, 3, 5)),
    }


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    names, (layers, inputs) = list(found := cases()), zip(*found.values(), strict=True)
    model = Function(
        lambda *inputs: [layer(x) for layer, x in zip(layers, inputs, strict=True)],
        layers=nn.ModuleList(layers),
    )
    path = tmp_path_factory.mktemp("windows") / "windows.pte"
    export_program(path, {"forward": (model, inputs)})
    return path, inputs, dict(zip(names, model(*inputs), strict=True))


def check(program, exported):
    _, inputs, expected = exported
    assert not [node.operator for node in program.nodes() if isinstance(node, Call)]
    for threads in (1, 3):
        outputs = program.call("forward", *inputs, threads=threads)
        for ours, (name, theirs) in zip(outputs, expected.items(), strict=True):
            print(name, "on", threads)
            assert_close([ours], [theirs], 1e-5)


def choose_at_random(monkeypatch, seed):
    """Any plan with any split, and chains wherever they can be."""
    generator, ranked = random.Random(seed), choice.convolution_plans

    @cache
    def shuffled(*arguments, **options):
        plans, split = (
            ranked(*arguments, **options),
            generator.choice([Split.PLACES, Split.CHANNELS]),
        )
        return [replace(plan, split=split) for plan in generator.sample(plans, len(plans))]

    monkeypatch.setattr(choice, "convolution_plans", shuffled)
    monkeypatch.setattr(chains, "chain_cost", lambda _: 1)


def test_preferred_plans(exported):
    check(Program(exported[0]), exported)


@pytest.mark.parametrize("target", ["host", "x86-64-v3", long("generic"), "aarch64"])
def test_other_plans(exported, target, monkeypatch):
    choose_at_random(monkeypatch, target)
    if target == "x86-64-v3":
        monkeypatch.setenv("CXXFLAGS", SANITIZER)
    program = Program(exported[0], target)
    nodes = program.nodes()
    assert max(len(node.stages) for node in nodes if isinstance(node, Chain)) == 5
    kinds = {type(node.plan) for node in nodes if isinstance(node, Convolution)}
    assert kinds == {Direct, Depthwise, Winograd}
    check(program, exported)


def test_winograd_and_chains_can_be_turned_off(exported, monkeypatch):
    choose_at_random(monkeypatch, 0)
    nodes = list(compiled(exported[0], "host", "disabled_passes=winograd,chains").model.nodes())
    assert not any(isinstance(node, Chain) for node in nodes)
    assert {type(node.plan) for node in nodes if isinstance(node, Convolution)} == {
        Direct,
        Depthwise,
    }


def test_pads_and_scales_leave_no_work(exported):
    nodes = list(compiled(exported[0]).model.nodes())
    folded = ("pad", "batch_norm", "mul", "div", "sub")
    doing = [n for n in nodes if any(name in o.operator for name in folded for o in n.origins)]
    assert len(doing) == 5
    assert all(node.epilogue_cost <= 1 for node in doing)
    assert sum(bool(node.overwritable()) for node in nodes if isinstance(node, Windowed)) == 1
