"""The error bounds that docs/compiler.md states, and the 16-bit formats."""

import numpy as np
import pytest
import torch

import edgekern
import edgekern.language as tl
from edgekern.language.extra import libdevice

BLOCK = 256
# In units in the last place.
BOUNDS = {
    **dict.fromkeys(["floor", "ceil", "trunc", "rint"], 0),
    **dict.fromkeys(["exp", "exp2", "log", "rsqrt"], 1.5),
    **dict.fromkeys(["log2", "log10", "log1p", "expm1", "sin", "cos"], 2.5),
    **dict.fromkeys(["tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"], 4),
    **{"sqrt": 0.5, "tanh": 9, "erf": 9},
}
PAIR_BOUNDS = {"fmod": 0, "pow": 1, "atan2": 4}
SPECIAL = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.5, 2, 2.5, -2.5, -3, 128, -150])


@pytest.fixture(params=[{}, {"isa": "generic"}], ids=["host", "generic"])
def options(request):
    return request.param


@edgekern.jit
def functions(x, y, out, n, NAMES: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    operands = (tl.load(x + i),) if y is None else (tl.load(x + i), tl.load(y + i))
    for k in tl.static_range(len(NAMES)):
        tl.store(out + k * n + i, getattr(libdevice, NAMES[k])(*operands))


def sampled_floats():
    """Every 4,099th bit pattern, and the special values."""
    x = np.arange(0, 2**32, 4099, dtype=np.uint64).astype(np.uint32).view(np.float32)
    return np.concatenate([SPECIAL, np.float32([2**23 + 1]), x])[: len(x) // BLOCK * BLOCK]


def assert_within(bounds, options, x, y=None):
    out = np.empty((len(bounds), len(x)), np.float32)
    functions[(len(x) // BLOCK,)](x, y, out, len(x), tuple(bounds), BLOCK, **options)
    operands = [torch.from_numpy(each).double() for each in (x, y) if each is not None]
    errors = {}
    for name, ours in zip(bounds, out, strict=True):
        exact = getattr(torch, {"rint": "round"}.get(name, name))(*operands)
        rounded = exact.float().numpy()
        finite, zero = np.isfinite(rounded), exact.numpy() == 0
        np.testing.assert_array_equal(ours[~finite], rounded[~finite], err_msg=name)
        np.testing.assert_array_equal(np.signbit(ours[zero]), np.signbit(rounded[zero]), name)
        last_place = np.ldexp(1.0, np.maximum(np.frexp(exact.numpy()[finite])[1] - 24, -149))
        errors[name] = (abs(ours[finite] - exact.numpy()[finite]) / last_place).max()
    assert {name: error for name, error in errors.items() if not error <= bounds[name]} == {}


def test_vector_math_is_within_its_bounds(options):
    assert_within(BOUNDS, options, sampled_floats())


def test_functions_of_two_are_within_their_bounds(options):
    random, wide = np.random.default_rng(0), sampled_floats()[::8]
    modest = (random.standard_normal(len(wide)) * 8).astype(np.float32)
    pairs = [
        [each.ravel() for each in np.meshgrid(SPECIAL, SPECIAL)],
        (wide, random.permutation(wide)),
        (wide, modest / 8),
        (modest, random.permutation(modest)),
        (modest, np.rint(random.permutation(modest))),
        (1 + modest / 1024, random.permutation(modest) * 1024),
    ]
    x, y = (np.concatenate(side) for side in zip(*pairs, strict=True))
    count = len(x) // BLOCK * BLOCK
    assert_within(PAIR_BOUNDS, options, x[:count], y[:count])


@edgekern.jit
def convert(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_convert_as_pytorchs_do(options, dtype):
    every = torch.arange(-(2**15), 2**15).short().view(dtype)
    midpoints = (every.float() + every.float().roll(1)) / 2
    floats = torch.cat([torch.from_numpy(sampled_floats()), midpoints])
    for source, target in ((every, torch.float32), (floats, dtype)):
        out = torch.empty(len(source), dtype=target)
        convert[(len(source) // BLOCK,)](source, out, BLOCK, **options)
        torch.testing.assert_close(out, source.to(target), rtol=0, atol=0, equal_nan=True)
