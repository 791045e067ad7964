"""The kernels of yaml/builtin/transformer.yaml against float64 PyTorch."""

import pytest
import torch

from edgekern.frontend.loader import load_module
from support import transformer
from support.tools import ROOT
from support.transformer import CASES, DTYPES, assert_matches

MODULES = ("activations", "attention", "norms", "rope", "softmax")
SCOPES = [vars(load_module(ROOT / f"kernels/python/{name}.py")) for name in MODULES]


def call(name, *arguments):
    launcher = next(scope[name] for scope in SCOPES if name in scope)
    names = ("out", "summed") if name.endswith("norm") else ("out",)
    return launcher(*arguments, **{out: arguments[0].new_empty(0) for out in names})


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", CASES)
def test_through_a_registry(transformer_kernel, name, dtype):
    for arguments in CASES[name](dtype):
        outs = [arguments[0]] * (2 if name.endswith("norm") else 1)
        results = transformer_kernel(f"edgekern::{name}.out", arguments, outs, range)
        assert results, "the call was refused"
        assert_matches(name, arguments, results if len(outs) > 1 else results[0])


def test_a_registry_takes_heads_as_a_projection_leaves_them(transformer_kernel):
    def call_with(order):
        return transformer_kernel(
            "edgekern::attention.out", arguments, [heads], lambda _: next(order)
        )

    heads = torch.randn(2, 3, 19, 16)
    arguments = (heads, heads.flip(0), heads.flip(2), None, True, None, 0)
    (out,) = call_with(iter([(0, 2, 1, 3)] * 3 + [range(4)]))
    assert_matches("attention", arguments, out)
    assert call_with(iter([(0, 1, 3, 2)] * 3 + [range(4)])) is None


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", CASES)
def test_from_python(name, dtype):
    for arguments in CASES[name](dtype):
        assert_matches(name, arguments, call(name, *arguments))


@pytest.mark.parametrize("name", CASES)
def test_every_access_is_in_bounds(name, monkeypatch):
    monkeypatch.setenv("EDGEKERN_CHECKED", "1")
    monkeypatch.setenv("EDGEKERN_THREADS", "2")
    for arguments in CASES[name](torch.float32):
        assert_matches(name, arguments, call(name, *arguments))


def test_layer_norm_of_rows_far_from_zero():
    x, ones, zeros = 1000 + torch.randn(3, 777), torch.ones(777), torch.zeros(777)
    arguments = (x, torch.zeros_like(x), ones, zeros, 1e-5)
    out, _ = call("add_layer_norm", *arguments)
    expected, _ = transformer.expected("add_layer_norm", arguments)
    torch.testing.assert_close(out.double(), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("n", [5, 20_000])
def test_a_nan_spoils_only_its_own_row(n):
    x = torch.randn(3, n)
    x[1, 2] = torch.nan
    out = call("masked_softmax", x, None, 1.0)
    assert out.isnan().sum(1).tolist() == [0, n, 0]


def test_attention_weighs_scores_of_every_size():
    """Each query gives the two keys the scores 0 and x, and the values show their weights."""
    x = torch.cat([torch.linspace(-120, 120, 20_001), torch.tensor([-3e38, 3e38, torch.nan])])
    key, value = torch.tensor([0.0, 1.0]).view(1, 1, 2, 1), torch.eye(2).view(1, 1, 2, 2)
    out = call("attention", x.view(1, 1, -1, 1), key, value, None, False, 1.0, 0)[0, 0]
    expected = torch.stack([-x, x], 1).double().sigmoid()
    torch.testing.assert_close(out.double(), expected, rtol=1e-6, atol=1e-37, equal_nan=True)


def ones(*shape):
    return torch.ones(shape)


HEADS = ones(1, 2, 3, 4)


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("add_rms_norm", (ones(2, 4), ones(4), ones(4), 0.1), "residual must"),
        ("add_rms_norm", (ones(4, 2).T, ones(2, 4), ones(4), 0.1), "contiguous"),
        ("add_layer_norm", (ones(4), ones(4), ones(4), ones(3), 0.1), "bias must"),
        ("masked_softmax", (ones(3, 4), ones(2, 4), 1.0), "does not broadcast"),
        ("masked_softmax", (ones(3, 4), ones(3, 1), 1.0), "as long as"),
        ("bias_gelu", (ones(4), ones(4), "fast"), "approximate must"),
        ("swiglu", (ones(4), ones(3)), "up must"),
        ("rope", (ones(3, 5), ones(3, 2), ones(3, 2), False), "half as long"),
        ("attention", (ones(1, 3, 3, 4), HEADS, HEADS, None, False, None, 0), "must divide"),
        ("attention", (HEADS, ones(1, 2, 2, 4), HEADS, None, False, None, 0), "does not fit"),
        ("attention", (HEADS, HEADS, HEADS, ones(3, 2), False, None, 0), "a column for each"),
    ],
)
def test_wrong_calls(name, arguments, said):
    with pytest.raises(AssertionError, match=said):
        call(name, *arguments)
