"""A compiled launcher computes what Python does, and fails the call where Python raises."""

import itertools
import textwrap

import pytest
import torch

from edgekern.frontend.loader import load_module
from support.boxed import Stored
from support.tools import write

PARAMETERS = "x, sizes, a, b, real, flag, text, scalar"
SCHEMA = "Tensor x, int[] sizes, int a, int b, float real, bool flag, str text, Scalar scalar"

INTEGERS = [
    *("a + b", "a - b", "a * b", "a // b", "a % b", "-a", "~a", "a & b | 8", "a**3", "abs(a)"),
    *("min(a, b, 3)", "max((a, flag))", "cdiv(a, 4)", "next_power_of_2(a)", "int(real)"),
    *("int(scalar)", "a < b <= 7 // a", "a and b", "a or b", "not a or b > 0", "flag is True"),
    *("a in (1, b)", "text == 'é\"'", "text not in ['no', '']", "bool(text)", "flag + flag"),
    *("x.shape[a]", "x.size(-2)", "x.stride(a)", "x.stride()[-1]", "x.numel() + x.ndim"),
    *("x.shape == tuple(sizes)", "x.shape[1:] != (3, 4)", "x.shape[a:b].numel()", "sizes[b]"),
    *("len(sizes[:-1] + [a])", "math.prod(sizes)", "(*x.shape, a)[2]", "x.is_contiguous()"),
    *("(4, a, 6)[b]", "sum(n * a for n in range(3) if n)", "all([a, real, sizes])"),
    *("x.element_size()", "{'k': a}.get('k')", "(lambda p, *q, r=b: p - q[0] * r)(a, 2)"),
    *("first_positive(a, b)", "first_positive(b=b, a=a) + first_positive(-1, 2)", "must(a)"),
    "must(0) if flag else SIZE.value + SIZE",
    "*rest, last = x.shape\nreturn len(rest) * last",
    "first, *_, (p, q) = a, 1, 2, (b, a)\nreturn first - p * 2 + q",
    "p, q = sizes\np, q = q, p\nreturn p - q",
    "shape = (a,) if flag else x.shape\nreturn len(shape)",
    "n = 0\nfor i, v in enumerate((a, b)):\n  if v > 0:\n    n += i + 1\nreturn n",
    "if a > 0:\n  if b > 0:\n    return 1\n  a = 5\nelif flag:\n  raise KeyError\nreturn a",
    "def late():\n  return a\na = 4 if flag else a\nreturn late()",
]
FLOATS = [
    *("a / b", "real * a - scalar", "-real", "abs(real)", "real**2", "math.sqrt(real)"),
    *("abs(a) ** -0.5", "max(real, a)", "1 if flag else real", "float('-inf') if a else 1e-7"),
]

SOURCE = """
import math
import edgekern
import edgekern.language as tl
from edgekern import cdiv, next_power_of_2

SIZE = tl.constexpr(8)

@edgekern.jit
def put_int(out, value: tl.int64):
    tl.store(out, value)

@edgekern.jit
def put_float(out, value: tl.float64):
    tl.store(out, value)

@edgekern.jit
def put_constants(out, narrow, A: tl.constexpr, B: tl.constexpr, FLAG: tl.constexpr):
    tl.static_assert(B == 2 * A)
    tl.store(out, narrow + A + B + FLAG)

def first_positive(a, b):
    for value in (a, b):
        if value > 0:
            return value
    return 0

def must(value):
    assert value > 0
    return value

def constants(n, grid, flag, out):
    if n < 10:
        a, b = 100, 200
    elif n < 20:
        a, b = 1000, 2000
    else:
        a, b = 100, 200
    put_constants[(grid,)](out, n, a, b, flag)
"""
ENTRY = """
- func: "my::{name}({schema}, *, Tensor(a!) out) -> ()"
  kernels: [{{arg_meta: {{{meta}}}, python: "launchers.py:{name}"}}]
"""
CASES = [*((text, "int") for text in INTEGERS), *((text, "float") for text in FLOATS)]
DTYPES = {"int": torch.int64, "float": torch.float64}


@pytest.fixture(scope="module")
def call(shared_project):
    source = SOURCE
    library = ENTRY.format(name="constants", schema="int n, int grid, bool flag", meta="out: Long")
    for index, (text, kind) in enumerate(CASES):
        body = textwrap.indent(text if "return" in text else f"return {text}", "  ")
        source += f"def value_{index}({PARAMETERS}):\n{body}\n"
        source += f"def case_{index}({PARAMETERS}, out):\n"
        source += f"  put_{kind}[(1,)](out, value_{index}({PARAMETERS}))\n"
        meta = f"x: Float, out: {DTYPES[kind]}"
        library += ENTRY.format(name=f"case_{index}", schema=SCHEMA, meta=meta)
    write(shared_project.folder / "launchers.py", source)
    write(shared_project.folder / "ops.yaml", library)
    return shared_project.load("-DEDGEKERN_ISA=generic")


@pytest.fixture(scope="module")
def functions(call, shared_project):
    return vars(load_module(shared_project.folder / "launchers.py"))


def calls():
    tensors = [torch.ones(2, 3, 4), torch.ones(5, 2).T, torch.ones(()), torch.ones(3, 4)]
    integers = [0, 1, -1, 2, -3, 7, 2**62 + 1, -(2**63)]
    others = [
        [[2, 3, 4], [], [2, 5], [2**40, 2**40, 0], [2**40, 2**40]],
        [2.5, -7.75, 0.0, 1e30, float("nan"), 9.0, float("inf")],
        [True, False, True],
        ["no", 'é"', "", "other", "no!"],
        [3, -2.5, 2**60 + 1, True, 1e300],
    ]
    cycles = zip(*map(itertools.cycle, others), strict=False)
    for x, a, b in itertools.product(tensors, integers, integers):
        sizes, *rest = next(cycles)
        yield x, sizes, a, b, *rest


def pythons(function, arguments, kind):
    """None if Python raises, or gives an integer that is too wide."""
    try:
        value = function(*arguments)
    except (ArithmeticError, AssertionError, LookupError, ValueError, RuntimeError):
        return None
    return float(value) if kind == "float" else int(value) if -(2**63) <= value < 2**63 else None


@pytest.mark.parametrize("index", range(len(CASES)), ids=[text for text, _ in CASES])
def test_agrees_with_python(call, functions, index):
    function, kind = functions[f"value_{index}"], CASES[index][1]
    agreed = 0
    for x, *rest in calls():
        out = Stored(torch.zeros(1, dtype=DTYPES[kind]))
        order = sorted(range(x.dim()), key=lambda dim: -x.stride(dim))
        failure = call(f"my::case_{index}", Stored(x, order), *rest, out, scratch=0)
        expected = pythons(function, (x, *rest), kind)
        if expected is None:
            assert failure, (x.shape, rest)
        elif failure:
            # Python's integers may grow on the way to a result that fits.
            assert "overflows" in failure, (x.shape, rest)
            assert max(map(abs, rest[1:3])) > 2**32, (x.shape, rest)
        else:
            actual = out.tensor().item()
            assert actual == pytest.approx(
                expected, rel=1e-15 * (kind == "float"), abs=0, nan_ok=True
            )
            agreed += 1
    assert agreed >= 20


def test_constexprs_that_are_chosen_at_run_time(call):
    out = Stored(torch.zeros(1, dtype=torch.int64))
    for n, flag, expected in [(3, True, 304), (15, False, 3015), (25, False, 325)]:
        assert call("my::constants", n, 1, flag, out) is None
        assert out.tensor().item() == expected


def test_what_does_not_fit_fails_the_call(call):
    out = Stored(torch.zeros(1, dtype=torch.int64))
    assert call("my::constants", 2**31, 1, True, out).endswith("'narrow' does not fit in int32")
    for grid in (-1, 2**32 + 1):
        assert call("my::constants", 1, grid, True, out).endswith("negative or too large")
    x = Stored(torch.ones(1))
    assert "limit of 16" in call("my::case_0", x, [1] * 17, 1, 1, 1.0, True, "", 1, out)
    assert not out.tensor().any()
