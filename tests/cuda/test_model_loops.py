"""Fused loops, copies and puts of compiled models."""

import math

import pytest
import torch
import torch.nn.functional as F

from support.cuda_steps import Case, StepError, Steps, put

HALF, BRAIN = torch.float16, torch.bfloat16
IDS = torch.arange(2 * 9).view(2, 9) * 7 % 11


def rope(x, cos, sin):
    low, high = x.transpose(0, 1).chunk(2, -1)
    return x.transpose(0, 1) * cos + torch.cat((-high, low), -1) * sin


def rms_norm(x, weight):
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide * (wide.pow(2).mean(-1, keepdim=True) + 1e-5).rsqrt()).to(x.dtype) * weight


def with_nan(*shape):
    return (
        torch.linspace(-1, 1, math.prod(shape)).index_fill(0, torch.tensor(7), math.nan).view(shape)
    )


CASES = {
    "pointwise": Case(lambda x, b: F.gelu(x + b) * x.sigmoid(), [(37, 264), (264,)]),
    "odd_half": Case(lambda x, y: (x * y).tanh()[:, 1:], [(5, 131), (5, 1)], dtype=HALF),
    "misaligned": Case(lambda x: x[:, 1:65] + x[:, 4:68].flip(1), [(9, 72)]),
    "mixed": Case(lambda x, n: torch.where(n > 3, x, n / 2).tril(), [(8, 12), IDS[:1, :8].T.int()]),
    "scalar": Case(lambda x: x.exp(), [()]),
    "transposed": Case(lambda x: x.permute(0, 2, 1).contiguous(), [(2, 64, 96)]),
    "rope": Case(rope, [(13, 3, 32)], [(13, 32), (13, 32)], dtype=BRAIN),
    "padded": Case(lambda x: F.pad(x, (1, 2, 3, 0), value=2.5), [(3, 5, 7)]),
    "rms_norm": Case(rms_norm, [(7, 264)], [(264,)], dtype=BRAIN),
    "layer_norm": Case(lambda x, *w: F.layer_norm(x, (384,), *w), [(16, 384)], [(384,), (384,)]),
    "short_softmax": Case(lambda x: x.softmax(-1), [(43, 5)], dtype=HALF),
    "long_softmax": Case(lambda x: x.log_softmax(-1), [(2, 4099)]),
    "column_softmax": Case(lambda x: x.softmax(1), [(3, 77, 20)]),
    "column_sums": Case(lambda x: x.sum(0), [(301, 37)]),
    "two_axes": Case(lambda x: x.var((0, 2)), [(5, 3, 24)]),
    "group_norm": Case(lambda x, *w: F.group_norm(x, 2, *w), [(2, 6, 5, 7)], [(6,), (6,)]),
    "extremes": Case(lambda x, n: (x.amax(1), n.amin(0), (n > 9).any(1)), [with_nan(3, 70), IDS]),
    "huge_sum": Case(lambda x: x.abs().sum((0, 1)), [(130, 130)]),
    "embedding": Case(lambda i, w: F.layer_norm(F.embedding(i, w), (40,)), [IDS], [(11, 40)]),
    "gather": Case(lambda x, i: x.gather(1, i), [(2, 11), IDS], dtype=HALF),
    "put": Case(put, [(3, 50, 24), torch.tensor([4, -1, 0]), (3, 3, 24)], dtype=HALF),
    "put_odd": Case(put, [(2, 9, 131), torch.tensor([8], dtype=torch.int32), (131,)]),
}


@pytest.fixture(scope="module")
def steps(session_gpu, tmp_path_factory):
    return Steps(CASES, tmp_path_factory.mktemp("loops")).build(session_gpu)


@pytest.mark.parametrize("name", CASES)
def test_result(gpu, steps, name):
    steps.check(name)


@pytest.mark.parametrize("name", ["rope", "padded", "rms_norm", "long_softmax", "embedding"])
def test_one_launch(steps, name):
    assert len(steps.kernels(name)) == 1


@pytest.mark.parametrize("index", [11, -1, 2**32])
def test_a_bad_index_is_a_fault(gpu, steps, index):
    ids = IDS.clone()
    ids[1, 8] = index
    with pytest.raises(StepError, match="out of range for dimension 0, of size 11"):
        steps.run("embedding", ids)
    with pytest.raises(StepError, match="out of range for dimension 1, of size 11"):
        steps.run("gather", CASES["gather"].inputs[0], ids)


@pytest.mark.parametrize("place", [50, -51])
def test_a_bad_place_is_a_fault(gpu, steps, place):
    cache, _, values = CASES["put"].inputs
    with pytest.raises(StepError, match="out of range for dimension 1, of size 50"):
        steps.run("put", cache, torch.tensor([1, place, 2]), values)


def test_the_last_of_equal_places_stays(gpu, steps):
    cache, _, values = CASES["put"].inputs
    (result,) = steps.run("put", cache, torch.tensor([49, 3, -1]), values)
    assert (result[:, 49] == values[:, 2].numpy()).all()


@pytest.mark.parametrize(
    ("name", "share"), [("pointwise", 0.95), ("layer_norm", 0.95), ("transposed", 0.66)]
)
def test_accesses_fill_their_sectors(simulator, steps, name, share):
    with simulator.counting() as counts:
        steps.run(name)
    assert counts.global_bytes >= share * 32 * counts.global_sectors
    assert counts.bank_conflicts == 0
