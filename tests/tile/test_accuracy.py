"""The error bounds that docs/compiler.md states, and the 16-bit formats."""

import numpy as np
import pytest
import torch

import edgekern
import edgekern.language as tl
from edgekern.language.extra import libdevice

BLOCK = 256
# In units in the last place, in the order that `functions` stores them.
BOUNDS = {
    **{"exp": 1.5, "exp2": 1.5, "log": 1.5, "log2": 2.5, "tanh": 9, "erf": 9},
    **{"sqrt": 0.5, "rsqrt": 1.5, "floor": 0, "ceil": 0, "trunc": 0, "round": 0},
}


@pytest.fixture(params=[{}, {"isa": "generic"}], ids=["host", "generic"])
def options(request):
    return request.param


@edgekern.jit
def functions(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i)
    smooth = (tl.exp(v), tl.exp2(v), tl.log(v), tl.log2(v), libdevice.tanh(v), tl.erf(v))
    sharp = (
        tl.sqrt(v),
        tl.rsqrt(v),
        tl.floor(v),
        tl.ceil(v),
        libdevice.trunc(v),
        libdevice.rint(v),
    )
    for k in tl.static_range(6):
        tl.store(out + k * n + i, smooth[k])
        tl.store(out + (6 + k) * n + i, sharp[k])


def sampled_floats():
    """Every 4,099th bit pattern, and the special values."""
    x = np.arange(0, 2**32, 4099, dtype=np.uint64).astype(np.uint32).view(np.float32)
    special = np.float32([0, -0.0, np.inf, -np.inf, 1, 0.5, 2.5, -2.5, 128, -150, 2**23 + 1])
    return np.concatenate([special, x])[: len(x) // BLOCK * BLOCK]


def test_vector_math_is_within_its_bounds(options):
    x = sampled_floats()
    out = np.empty((len(BOUNDS), len(x)), np.float32)
    functions[(len(x) // BLOCK,)](x, out, len(x), BLOCK, **options)
    for (name, bound), ours in zip(BOUNDS.items(), out, strict=True):
        exact = getattr(torch, name)(torch.from_numpy(x).double())
        rounded = exact.float().numpy()
        finite = np.isfinite(rounded)
        np.testing.assert_array_equal(ours[~finite], rounded[~finite], err_msg=name)
        last_place = np.ldexp(1.0, np.maximum(np.frexp(exact.numpy()[finite])[1] - 24, -149))
        assert (abs(ours[finite] - exact.numpy()[finite]) / last_place).max() <= bound, name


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
