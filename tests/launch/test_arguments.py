import collections
import os
import sys

import numpy as np
import pytest
import torch

import edgekern
import edgekern.language as tl
from edgekern.errors import LaunchError
from support.tools import run, write


@edgekern.jit
def scale(x, out, n, factor=2.0, BLOCK: tl.constexpr = 16):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) * factor, mask=i < n)


@edgekern.jit
def gather(x, out, stride):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(x + i * stride))


@edgekern.jit
def describe(out, value):
    tl.store(out, value)
    tl.store(out + 1, value.dtype.primitive_bitwidth)


@edgekern.jit
def put(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)


def floats(n):
    return np.arange(n, dtype=np.float32)


@pytest.mark.parametrize(
    "grid", [(3,), [3, 1], (np.int64(3), 1, 1), lambda meta: (-(-meta["n"] // meta["BLOCK"]),)]
)
def test_grids(grid):
    out = np.zeros(40, np.float32)
    scale[grid](floats(40), out, 37)
    assert out.tolist() == [2 * i for i in range(37)] + [0] * 3


def test_an_empty_grid_runs_nothing():
    out = np.zeros(4, np.float32)
    scale[(1, 0)](floats(4), out, 4)
    scale[(1,)](floats(0), floats(0), 0)
    scale[(1,)](torch.empty(0), torch.empty(0), 0)
    assert not out.any()


def test_keywords_and_gpu_options():
    out = np.zeros(4, np.float32)
    scale[(1,)](factor=3.0, n=4, out=out, x=floats(4), num_warps=4, num_stages=2)
    assert out.tolist() == [0, 3, 6, 9]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.int8])
def test_tensors(dtype):
    x = torch.arange(20).to(dtype)
    out = torch.zeros_like(x)
    scale[(2,)](x, out, 20, 3)
    assert torch.equal(out, x * 3)


def test_a_view_is_a_pointer_to_its_first_element():
    out = np.zeros(4, np.float32)
    gather[(1,)](floats(12)[10::-3], out, -3, checked=True)
    assert out.tolist() == [10, 7, 4, 1]
    parameter = torch.nn.Parameter(torch.arange(12.0).view(4, 3))
    gather[(1,)](parameter[:, 1], out, 3, checked=True)
    assert out.tolist() == [1, 4, 7, 10]


@pytest.mark.parametrize(
    ("value", "stored", "bits"),
    [
        (True, 1, 1),
        (1, 1, 32),
        (-(2**31), -(2**31), 32),
        (np.int64(5), 5, 32),
        (2**31, 2**31, 64),
        (2**63, 2**63, 64),
        (0.1, float(np.float32(0.1)), 32),
        (1e300, np.inf, 32),
    ],
)
def test_scalars_have_tritons_types(value, stored, bits):
    out = np.zeros(2)
    describe[(1,)](out, value)
    assert out.tolist() == [stored, bits]


def test_an_annotation_sets_a_scalars_type():
    @edgekern.jit
    def annotated(out, wide: tl.int64, exact: tl.float64, short: tl.bfloat16, byte: "tl.uint8"):
        tl.store(out, wide << 40)
        tl.store(out + 1, exact)
        tl.store(out + 2, short)
        tl.store(out + 3, byte)

    out = np.zeros(4)
    annotated[(1,)](out, 1, 0.1, 0.1, 255)
    assert out.tolist() == [2**40, 0.1, torch.tensor(0.1).bfloat16().item(), 255]
    with pytest.raises(LaunchError, match="'byte' does not fit in uint8"):
        annotated[(1,)](out, 1, 0.1, 0.1, 256)
    with pytest.raises(LaunchError, match=r"'wide' is 1\.5, but the parameter is int64"):
        annotated[(1,)](out, 1.5, 0.1, 0.1, 0)


def test_an_annotation_sets_what_a_pointer_points_to():
    @edgekern.jit
    def second_byte(out, memory: tl.pointer_type(tl.uint8)):
        tl.store(out, tl.load(memory + 1))

    out = np.zeros(1, np.int32)
    second_byte[(1,)](out, np.uint8([5, 6, 7, 8]).view(np.float32))
    assert out[0] == 6


def test_none_and_tuples():
    Pair = collections.namedtuple("Pair", "pointer offset")

    @edgekern.jit
    def total(out, pair, rest):
        value = tl.load(pair.pointer + pair.offset) + rest[0]
        if rest[1] is not None:
            value += tl.load(rest[1])
        tl.store(out, value)

    out = np.zeros(1, np.float32)
    total[(1,)](out, Pair(floats(4), 3), (0.5, None))
    assert out[0] == 3.5
    total[(1,)](out, Pair(floats(4), 2), (0.5, floats(9)[8:]))
    assert out[0] == 10.5


def test_constants_that_compare_equal_stay_apart():
    out = np.ones(1, np.float32)
    for zero in (0.0, -0.0, 0.0):
        put[(1,)](out, zero)
        assert np.signbit(out[0]) == np.signbit(zero)


def test_overlapping_arguments_act_on_whole_tiles():
    x = floats(65)
    scale[(1,)](x[:64], np.zeros(64, np.float32), 64, 1.0, 64)
    scale[(1,)](x[:64], x[1:], 64, 1.0, 64)
    assert x.tolist() == [0, *range(64)]


def test_a_read_only_array_can_only_be_read():
    frozen, out = floats(4), floats(4)
    frozen.flags.writeable = False
    scale[(1,)](frozen, out, 4)
    assert out.tolist() == [0, 2, 4, 6]
    with pytest.raises(LaunchError, match="writes to argument 'out', which is read-only"):
        scale[(1,)](out, frozen, 4)
    assert frozen.tolist() == [0, 1, 2, 3]


X = floats(4)


@pytest.mark.parametrize(
    ("args", "kwargs", "said"),
    [
        ((X, X), {}, "no argument is given for 'n'"),
        ((X, X, 4, 1.0, 16, 0), {}, "got 6 arguments, but has 5 parameters"),
        ((X, X, 4), {"n": 4}, "'n' is given twice"),
        ((X, X, 4), {"BLOKC": 4}, "'BLOKC' is neither(?s:.*)did you mean 'BLOCK'"),
        (([1.0], X, 4), {}, "'x' cannot be a list"),
        ((X, X, "4"), {}, "'n' cannot be a str(?s:.*)tl.constexpr"),
        ((X, X, 2**64), {}, "'n' does not fit in 64 bits"),
        ((X, X, 4), {"BLOCK": X}, "'BLOCK' is a constexpr"),
        ((X.astype(complex), X, 4), {}, "'x' has the dtype complex128"),
        ((X.astype(X.dtype.newbyteorder()), X, 4), {}, "byte order"),
        ((X.view(np.uint8)[1:5].view(np.float32), X, 1), {}, "'x' is not aligned"),
        ((torch.empty(4, device="meta"), X, 4), {}, "'x' is on the device 'meta'"),
        ((torch.ones(4).to_sparse(), X, 4), {}, "'x' has no dense memory"),
        ((X, X, 4), {"threads": 0}, "threads is 0"),
        ((X, X, 4), {"threads": [2]}, "threads is"),
        ((X, X, 4), {"isa": "sse9"}, "isa is 'sse9'(?s:.*)generic"),
    ],
)
def test_wrong_arguments(args, kwargs, said):
    with pytest.raises(LaunchError, match=said):
        scale[(1,)](*args, **kwargs)


@pytest.mark.parametrize("grid", [4, (), (1, 1, 1, 1), (-1,), (2**31,), (1.0,), None, lambda _: 4])
def test_wrong_grids(grid):
    with pytest.raises(LaunchError, match=r"test_arguments\.py:\d+.*scale: the grid cannot be"):
        scale[grid](X, X, 4)


def test_nothing_is_imported_before_it_is_needed(tmp_path):
    program = """
import sys
import edgekern
assert [name for name in sys.modules if name.startswith("edgekern")] == ["edgekern"]

@edgekern.jit
def show(n):
    edgekern.language.device_print("n", n)

print("before")
show[(1,)](1234)
print("after")
assert not {"numpy", "torch"} & set(sys.modules)
"""
    done = run(sys.executable, write(tmp_path / "lean.py", program), env=dict(os.environ))
    before, shown, after = done.stdout.splitlines()
    assert (before, after) == ("before", "after")
    assert "1234" in shown
