"""Attention of compiled models."""

import math

import pytest
import torch
import torch.nn.functional as F

from edgekern.graph.gpu.methods import AttentionTiles
from support.cuda_steps import Case, Steps

HALF, BRAIN = torch.float16, torch.bfloat16
sdpa = F.scaled_dot_product_attention


def tiles(*fields):
    return {"tiles": AttentionTiles(*fields)}


def grouped(q, k, v):
    q, k, v = (x.unflatten(-1, (-1, 24)).transpose(1, 2) for x in (q, k, v))
    return sdpa(q, k, v, is_causal=True, enable_gqa=True).transpose(1, 2).flatten(2)


def filled(q, k, v, keep):
    return (q @ k.mT / 3).masked_fill(~keep, -1e4).softmax(-1) @ v


def unguarded(q, k, v, mask):
    return (q @ k.T + mask).softmax(1) @ v


def padding(*shape):
    """Hides keys at both ends and between, and in the first row all of them."""
    keep = torch.arange(math.prod(shape)).view(shape) % 5 > 0
    keep[..., :33] = keep[..., -8:] = False
    keep.view(-1, shape[-1])[0] = False
    return keep


GROUPED = [(1, 75, 96), (1, 75, 48), (1, 75, 48)]
CASES = {
    "grouped": Case(grouped, GROUPED, forced=tiles(16, 32, 1, 1)),
    "grouped_half": Case(grouped, GROUPED, dtype=HALF, forced=tiles(64, 32, 2, 0)),
    "padded": Case(
        sdpa,
        [(2, 2, 13, 20), (2, 2, 111, 20), (2, 2, 111, 20), padding(2, 1, 13, 111)],
        dtype=BRAIN,
    ),
    "decoding": Case(
        sdpa,
        [(2, 2, 1, 37), (2, 2, 231, 37), (2, 2, 231, 21), padding(2, 1, 1, 231)],
        forced=tiles(16, 32, 4, 1),
    ),
    "filled": Case(filled, [(2, 9, 5), (2, 53, 5), (2, 53, 3), padding(2, 1, 53)], dtype=HALF),
    "unguarded": Case(
        unguarded, [(6, 4), (3, 4), (3, 2), torch.tensor([[-math.inf], *[[0.0]] * 5])]
    ),
    "deepest": Case(lambda x: (x @ x.T / 99).softmax(1) @ x, [(35, 256)]),
}


@pytest.fixture(scope="module")
def steps(session_gpu, tmp_path_factory):
    return Steps(CASES, tmp_path_factory.mktemp("attention")).build(session_gpu)


@pytest.mark.parametrize("name", CASES)
def test_result(gpu, steps, name):
    assert any("attention" in kernel for kernel in steps.kernels(name))
    steps.check(name)


@pytest.mark.parametrize("name", ["grouped", "grouped_half"])
def test_no_cast_or_copy_is_left(steps, name):
    assert len(steps.kernels(name)) == 1, steps.kernels(name)
