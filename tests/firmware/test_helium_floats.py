"""The float kernels of a model on Helium's vectors, against eager PyTorch."""

from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from edgekern.graph.calls import Call
from support.compiled import Function, Program, assert_close
from support.programs import export_program

torch.manual_seed(0)

SPECIAL = torch.tensor([nan, 1.0, nan, -inf, 0.0, 2.5, -3.0])
OTHER = torch.tensor([1.0, nan, nan, -inf, -0.0, 2.0, inf])


def comparisons(a, b):
    return a < b, a <= b, a > b, a >= b, a == b, a != b, torch.maximum(a, b), F.relu(a)


def casts(x, codes):
    return x.to(torch.int8), x.to(torch.int16), x.round(), codes.float() / 3, codes.to(torch.int32)


# No size is a multiple of four lanes.
CASES = {
    "windows": (
        nn.Sequential(
            *(nn.Conv2d(3, 10, 3, 2, 1), nn.ReLU(), nn.Conv2d(10, 10, 3, 1, 1, groups=10)),
            *(nn.Conv2d(10, 7, 1), nn.AvgPool2d(2)),
        ),
        (torch.randn(1, 3, 9, 11),),
    ),
    "dense": (nn.Sequential(nn.Linear(13, 22), nn.GELU(), nn.LayerNorm(22)), (torch.randn(5, 13),)),
    "attention": (
        Function(F.scaled_dot_product_attention),
        tuple(torch.randn(1, 2, 7, 6) for _ in "qkv"),
    ),
    "softmax": (nn.Softmax(-1), (torch.randn(3, 10),)),
    "comparisons": (Function(comparisons), (SPECIAL, OTHER)),
    "casts": (Function(casts), (30 * torch.randn(9), torch.arange(215, 224, dtype=torch.uint8))),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = export_program(tmp_path_factory.mktemp("helium") / "model.pte", CASES)
    return Program(path, "cortex-m55")


@pytest.mark.parametrize("name", CASES)
def test_results(program, name):
    module, inputs = CASES[name]
    assert program.compiled.job.target.lanes == 4
    assert not any(isinstance(node, Call) for node in program.nodes(name))
    assert_close(program.call(name, *inputs), module(*inputs), 1e-5)
