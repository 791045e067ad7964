"""Every operator that becomes a loop: compiled, and folded at build time, against PyTorch."""

import pytest
import torch
import torch.nn.functional as F

from edgekern._plan import Request, make_plan
from edgekern._report import Report
from edgekern.errors import EdgekernError
from edgekern.graph.calls import Call, Copy
from edgekern.graph.decompositions.rules import RULES
from edgekern.graph.fused.loop import Loop
from support.compiled import Program, assert_close, compiled
from support.interpreted import interpret
from support.recorded import record, write_recordings

aten = torch.ops.aten
_random = torch.Generator().manual_seed(0)


def floats(*shape):
    return torch.randn(shape, generator=_random)


def integers(limit, *shape):
    return torch.randint(limit, shape, generator=_random)


X, IMAGE, ROW = floats(3, 5, 19), floats(2, 8, 6, 4), floats(19)
CHANNEL, OTHER = floats(8), floats(8)
SPECIAL = torch.tensor([0.0, -0.0, 1, -1, 2.5, -3.5, 7, torch.inf, -torch.inf, torch.nan])
WHOLE = integers(40, 3, 19) - 20

UNARY = """abs neg sign ceil floor round trunc reciprocal exp expm1 log log2 log10 log1p sqrt rsqrt
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf relu sigmoid isnan isinf logit"""
BINARY = """add sub mul div floor_divide fmod remainder pow atan2 maximum minimum eq ne lt le gt ge
logical_and logical_or logical_xor"""

# By name: a function, and its inputs.
CASES = {
    "unary": (lambda x: [getattr(torch, name)(x) for name in UNARY.split()], SPECIAL / 4),
    "binary": (
        lambda x, y: [getattr(torch, name)(x, y) for name in BINARY.split()],
        *(SPECIAL[:, None], SPECIAL),
    ),
    "scalars": (
        lambda x: [
            *(aten.add.Scalar(x, 2, 3), 1 - x, x.clamp(-0.5), F.hardtanh(x), F.elu(x)),
            *(F.leaky_relu(x), F.gelu(x), F.gelu(x, approximate="tanh"), x.masked_fill(x > 0, 4)),
            *(x.abs() ** power for power in (2, 3, 0.5, -0.5, -1, -2, 1.7)),
        ],
        X,
    ),
    "integers": (
        lambda n, small: [
            *(
                n * 3 - small,
                n & small,
                ~n,
                n // 7,
                n % -3,
                torch.bitwise_left_shift(n, 2),
                aten.pow(n, 3),
                n / 3,
            ),
            *(small + small * 100, (n > 0) | (small < 0), n.to(torch.uint8), n + ROW),
        ],
        *(WHOLE, WHOLE[0].to(torch.int8)),
    ),
    "other_floats": (
        lambda h, b, d: [
            h * h + 1,
            b * b + h,
            torch.tanh(d) + b,
            h % 0.3,
            h * 0.3,
            h.softmax(-1),
            d.softmax(1),
        ],
        *(X.half(), X.bfloat16(), X.double()),
    ),
    "activations": (
        lambda x: [
            f(3 * x) for f in (F.silu, F.hardswish, F.hardsigmoid, F.softplus, F.mish, F.glu)
        ],
        IMAGE,
    ),
    "fills": (
        lambda x: [
            *(torch.full((19,), 2.5), torch.zeros(3), torch.ones(2), torch.full_like(x, 3)),
            *(
                aten.fill(x, 2),
                aten.fill(x, x[0, 0, 0]),
                torch.scalar_tensor(4),
                x.tril(1),
                x.triu(),
            ),
            *(torch.arange(19) * x, torch.arange(0.5, 7, 0.25), torch.empty(0)),
        ],
        X,
    ),
    "views": (
        lambda x: [
            *(x.view(5, 3, 19), x[1].t(), x.transpose(0, 2), x.permute(1, 2, 0), x[:, 1::2, -7:]),
            *(x[None].squeeze(0), x[:1].squeeze(), x[:1].squeeze([0]), x.detach(), aten.alias(x)),
            *(x[:, :1].expand(2, 3, 4, 19), aten.narrow_copy(x, 1, -3, 2), x.flip(0, 2), x.clone()),
            *(*x.split(8, -1), *x.split([1, 4], 1), *x.unbind(), x.unfold(2, 4, 3), x[:, :0]),
            *(aten.copy(x, ROW), aten.lift_fresh_copy(x), x.long()),
        ],
        X,
    ),
    "rearrangements": (
        lambda x: [
            *(x.repeat(2, 1, 1, 2, 3), F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2)),
            *(torch.cat([x, x[:, :3].long(), x[:, :0]], 1), torch.stack([x, -x], -1)),
            *(F.interpolate(x, scale_factor=2), F.interpolate(x, (18, 4))),
            *(F.pad(x, (1, 2, -1, 3), value=7), F.pad(x, (-3, 0, 0, 0, 1, 1))),
        ],
        IMAGE,
    ),
    "transposes": (
        lambda x, y: [x.transpose(1, 2), x[0].t().exp() + y[:, :37], x[:, :9].permute(2, 0, 1)],
        *(floats(2, 37, 21), floats(21, 48)),
    ),
    "shared_by_threads": (
        lambda x, picks: [x.tanh(), x.t().exp(), x.softmax(1), x.softmax(0), x[picks].tanh()],
        *(floats(301, 203), integers(301, 150)),
    ),
    "gathers": (
        lambda x, picks: [
            *(F.embedding(picks, x[0]), x.index_select(2, picks[0]), x.gather(1, picks[..., None])),
            *(x[:, picks - 3], x[picks, :, picks[0]], x[:, picks[:, :1], picks[0].int()]),
        ],
        *(X, integers(3, 2, 4)),
    ),
    "reductions": (
        lambda x, n: [
            *(x.sum([0, 2]), x.sum(), x.prod(1), x[0, 0].prod(), x.mean(1, True), x.mean()),
            *(x.amax(-1), x.amin(0), x.max(), n.min(), n.int().sum(1), x[:, :1].mean(1)),
            *(f(n > 15, *dims) for f in (torch.any, torch.all) for dims in ([], [1], [(0, 1)])),
            *(x.var(-1), x.std(1, correction=2), *torch.var_mean(x, (0, 1)), SPECIAL.amax(0)),
        ],
        *(X, WHOLE),
    ),
    "long_sums": (lambda x: [x.sum(0), x.mean()], torch.full((200_000, 8), 0.1)),
    "norms": (
        lambda x, image: [
            *(x.softmax(-1), x.softmax(0), x.log_softmax(1), x[:1].softmax(0)),
            *torch.native_layer_norm(x + 100, [19], ROW, ROW, 1e-5),
            F.layer_norm(x, [5, 19]),
            *torch.native_group_norm(image, CHANNEL, OTHER, 2, 8, 24, 4, 1e-5),
            aten._native_batch_norm_legit_no_training(
                image, OTHER, None, OTHER, CHANNEL**2, 0, 0.1
            )[0],
        ],
        *(X, IMAGE),
    ),
}
# Eager PyTorch turns these into others before they can be recorded.
NOT_DISPATCHED = {
    *("aten::softmax.int_out", "aten::log_softmax.int_out", "aten::var.out", "aten::std.out"),
    *("aten::copy_", "aten::upsample_nearest2d.vec_out"),
}


def tolerance(name):
    return 2e-3 if name == "other_floats" else 1e-5


@pytest.fixture(scope="module")
def recordings():
    return {name: record(*case) for name, case in CASES.items()}


@pytest.fixture(scope="module")
def program(recordings, tmp_path_factory):
    return Program(write_recordings(tmp_path_factory.mktemp("cases") / "cases.pte", recordings))


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    closed = {
        name: record(lambda f=f, inputs=inputs: f(*inputs)) for name, (f, *inputs) in CASES.items()
    }
    path = write_recordings(tmp_path_factory.mktemp("constants") / "constants.pte", closed)
    return {method.name: method for method in compiled(path).model.methods}


@pytest.mark.parametrize("name", CASES)
def test_compiled(program, recordings, name):
    assert not any(isinstance(node, Call) for node in program.nodes(name))
    recording = recordings[name]
    assert_close(
        program.call(name, *recording.inputs, threads=2), recording.expected, tolerance(name)
    )


@pytest.mark.parametrize("name", CASES)
def test_folded(folded, recordings, name):
    nodes = [node for graph in folded[name].graphs() for node in graph.nodes]
    assert all(isinstance(n, Copy) or (isinstance(n, Loop) and n.kernel == "copy") for n in nodes)
    assert_close(interpret(folded[name], ()), recordings[name].expected, tolerance(name))


@pytest.mark.parametrize("wrong", [-7, 19, 2**40])
def test_an_index_out_of_range_fails_the_call(program, wrong):
    with pytest.raises(EdgekernError, match="an index is out of range"):
        program.call("gathers", X, torch.full((2, 4), wrong))


def test_every_rule_has_a_case(recordings):
    tested = set().union(*(recording.operators for recording in recordings.values()))
    assert {name for name in RULES if name.startswith("aten::")} - tested == NOT_DISPATCHED


def test_every_operator_has_one_route():
    """A rule and the table never both serve a call, and no rule is for an operator that is none."""
    plan = make_plan(Request(("builtin",)), Report())
    in_table = {
        name
        for name, route in plan.routes.items()
        for binding in route.bindings
        if (python := binding.kernel.python) and python.pointwise and not python.pointwise.halves
    }
    assert in_table
    assert in_table.isdisjoint(RULES)
    assert set(RULES) <= {*plan.routes, *(f"aten::{name}" for name in plan.aten.schemas)}
