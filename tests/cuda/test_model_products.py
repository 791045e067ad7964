"""Matrix products, convolutions and pools of compiled models."""

import math

import pytest
import torch
import torch.nn.functional as F

from edgekern.graph.gpu.methods import Library, Tiled
from support.cuda_steps import Case, Steps, convolution, on_image

HALF, BRAIN = torch.float16, torch.bfloat16
LIBRARY = {"method": Library()}


def tiled(*fields):
    return {"method": Tiled(*fields)}


def gated(x, y, w, b):
    return F.gelu(F.linear(x, w, b)) * y


def residual(x, y, w, b):
    return F.linear(x, w, b) + y


def projections(x, w, v, b):
    return F.linear(x, w)[:, :16].softmax(-1) @ F.linear(x, v, b)[:16]


def block(x, w, gain, shift, mean):
    norm = torch.ops.aten._native_batch_norm_legit_no_training
    return (norm(F.conv2d(x, w, padding=1), gain, shift, mean, gain.abs(), 0.1, 1e-5)[0] + x).relu()


def branches(x, w, v):
    return torch.cat((F.conv2d(x, w).relu(), F.conv2d(x, v, padding=1), F.max_pool2d(x, 1)), 1)


NAN = torch.randn(1, 9, 8, 6).index_put((*map(torch.tensor, (0, 4, 4, 1)),), torch.tensor(math.nan))

CASES = {
    "one_row": Case(lambda x, *w: F.linear(x, *w).relu(), [(1, 301)], [(75, 301), (75,)]),
    "three_rows": Case(gated, [(3, 1096), (3, 21)], [(21, 1096), (21,)], HALF),
    "one_column": Case(torch.mm, [(19, 18)], [(18, 1)]),
    "odd": Case(gated, [(3, 15, 203), (3, 15, 37)], [(37, 203), (37,)]),
    "odd_half": Case(F.linear, [(21, 45)], [(19, 45), (19,)], HALF),
    "sliced": Case(F.linear, [(40, 328)], [(72, 328)], forced=tiled(32, 64, 32, 32, 4, 1, 64, 2)),
    "split": Case(
        lambda *operands: residual(*operands).relu(),
        [(35, 600), (35, 40)],
        [(40, 600), (40,)],
        BRAIN,
        tiled(16, 32, 16, 16, 2, 4, 32, 3),
    ),
    "large_tile": Case(
        F.linear, [(130, 200)], [(64, 200)], HALF, tiled(128, 64, 32, 32, 1, 1, 64, 2)
    ),
    "broadcast": Case(lambda a, b: a.mT @ b, [(2, 1, 30, 27), (3, 30, 13)]),
    "merged": Case(projections, [(24, 40)], [(32, 40), (16, 40), (16,)], HALF),
    "library": Case(residual, [(9, 24), (9, 20)], [(20, 24), (20,)], forced=LIBRARY),
    "library_half": Case(residual, [(9, 24), (9, 16)], [(16, 24), (16,)], HALF, LIBRARY),
    "library_batch": Case(lambda a, b: a.mT @ b, [(3, 5, 8), (3, 5, 16)], [], BRAIN, LIBRARY),
    "library_finished": Case(gated, [(9, 24), (9, 16)], [(16, 24), (16,)], HALF, LIBRARY),
    "library_pixels": Case(convolution(), [(2, 5, 3, 8)], [(12, 8, 1, 1)], forced=LIBRARY),
    "library_nan": Case(lambda x, w: (x @ w).relu(), [NAN.view(54, 8)], [(8, 12)], forced=LIBRARY),
    "planes": Case(
        lambda x, *w: F.conv2d(x, *w, stride=2, padding=(2, 1)).permute(0, 2, 3, 1),
        *([(2, 3, 19, 14)], [(10, 3, 5, 4), (10,)], HALF),
    ),
    "block": Case(on_image(block), [(1, 9, 7, 24)], [(24, 24, 3, 3), (24,), (24,), (24,)]),
    "block_half": Case(
        on_image(block), [(1, 9, 7, 24)], [(24, 24, 3, 3), (24,), (24,), (24,)], HALF
    ),
    "groups": Case(
        convolution(groups=3, dilation=2, padding=1),
        *([(2, 9, 8, 18)], [(15, 6, 3, 2), (15,)]),
        forced=tiled(32, 16, 16, 8, 1, 2, 16, 1),
    ),
    "sequence": Case(lambda x, w: F.conv1d(x.mT, w, stride=3).mT, [(2, 41, 9)], [(7, 9, 4)]),
    "branches": Case(on_image(branches), [(1, 6, 5, 12)], [(6, 12, 1, 1), (8, 12, 3, 3)]),
    "depthwise": Case(
        convolution(F.relu6, groups=40, stride=2, padding=1),
        *([(2, 11, 9, 40)], [(40, 1, 3, 3), (40,)], BRAIN),
    ),
    "wide_depthwise": Case(convolution(groups=7, padding=3), [(1, 8, 9, 7)], [(7, 1, 7, 7)]),
    "max_pool": Case(on_image(lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True)), [NAN]),
    "average_pool": Case(on_image(lambda x: F.avg_pool2d(x, 3, 2, 1, True)), [(2, 8, 7, 4)]),
    "inner_average": Case(
        on_image(lambda x: F.avg_pool2d(x, (4, 3), 1, 1, False, False)), [(1, 6, 5, 8)], dtype=HALF
    ),
    "adaptive_pool": Case(on_image(lambda x: F.adaptive_avg_pool2d(x, (3, 4))), [(1, 11, 10, 5)]),
    "global_pool": Case(lambda x: x.permute(0, 3, 1, 2).mean((2, 3)), [(2, 7, 7, 72)], dtype=HALF),
}


@pytest.fixture(scope="module")
def steps(session_gpu, tmp_path_factory):
    return Steps(CASES, tmp_path_factory.mktemp("products")).build(session_gpu)


@pytest.mark.parametrize("name", CASES)
def test_result(gpu, steps, name):
    steps.check(name)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"merged", "branches", "broadcast"}))
def test_one_step(steps, name):
    assert len(steps.kernels(name)) == 1, steps.kernels(name)


def test_products_of_one_tensor_are_merged(steps):
    kinds = [kernel.split(",")[0] for kernel in steps.kernels("merged")]
    assert kinds == ["matmul", "loop: softmax", "matmul"]


@pytest.mark.parametrize("name", ["library", "library_half", "library_pixels"])
def test_the_library_does_its_own_epilogues(steps, name):
    assert "finish_parts" not in steps.body(name)


@pytest.mark.parametrize("name", ["sliced", "block", "block_half"])
def test_tiles_meet_no_bank_conflicts(simulator, steps, name):
    with simulator.counting() as counts:
        steps.run(name)
    assert counts.bank_conflicts == 0
    assert bool(counts.mma) == (CASES[name].dtype is HALF)
