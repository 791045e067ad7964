"""Operators, casts and promotion, against Triton."""

import itertools

import numpy as np
import pytest

import edgekern.language as tl
from edgekern.errors import CompilationError
from edgekern.frontend import Constexpr, compile_kernel
from edgekern.frontend.loader import load_module
from edgekern.ir.ops import Print
from edgekern.language._types import from_ir
from support.tools import long
from support.triton_oracle import kernel_source

INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = ["int1", *INTEGERS, *FLOATS]
COMPARISONS = [f"a {symbol} b" for symbol in ("==", "!=", "<", "<=", ">", ">=")]
LOAD = """
i = tl.arange(0, 32)
a = tl.load(x + i, mask=i < n, other=1).to(tl.{0})
b = tl.load(x + 32 + i, mask=i < n, other=1).to(tl.{0})
"""


def integers(dtype):
    """The extremes, small values and random ones. No divisor is 0 or -1."""
    info, random = np.iinfo(dtype), np.random.default_rng(1)
    x = random.integers(info.min, info.max, 64, dtype, endpoint=True)
    x[8:20], x[40:48] = random.integers(max(info.min, -20), 20, 12), random.integers(1, 9, 8)
    x[:4], x[32:36] = (info.min, info.max, 0, info.max), (info.max, info.max, 3, 2)
    x[32:][(x[32:] == 0) | (x[32:] == -1)] = 5
    return x


def floats():
    x = np.random.default_rng(2).normal(0, 8, 64)
    x[:6], x[32:38] = (0, np.inf, np.nan, 1, -np.inf, 2.5), (3, 2, 1, np.nan, -np.inf, 2.5)
    return x.astype(np.float32)


@pytest.mark.parametrize("dtype", [long(name) if "16" in name else name for name in INTEGERS])
def test_integer_operators(oracle, file, dtype):
    expressions = [f"a {symbol} b" for symbol in ("+", "-", "*", "/", "%", "&", "|", "^")]
    expressions += [*COMPARISONS, "(a >> 1) // b", "a << (b & 7)", "a >> (b & 7)", "-a", "~a"]
    expressions += ["a + 100", "7 - a", "a // 3", "a % 7", "100 // b", "a * 0.5", "a < 300"]
    expressions += ["tl.abs(a)", "tl.minimum(a, b)", "tl.maximum(a, 3)", "tl.where(a < b, a, 5)"]
    expressions += ["tl.cdiv(a >> 2, 3)", "1 << (b & 3)", "tl.sum(a)", "tl.max(a)", "tl.min(a)"]
    expressions += ["tl.argmax(a, 0)", "tl.cumsum(a)", "tl.sort(a)"]
    expressions += [f"a.to(tl.{target})" for target in DTYPES]
    oracle.check_expressions(file, LOAD.format(dtype), expressions, x=integers(dtype), n=27)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_operators(oracle, file, dtype):
    expressions = [f"a {symbol} b" for symbol in ("+", "-", "*", "/", "%")]
    expressions += [*COMPARISONS, "-a", "1 / -a", "a + 0.1", "3 - a", "a / 3", "a % 2", "a > 0.1"]
    expressions += ["tl.abs(a)", "tl.minimum(a, b)", "tl.maximum(a, 0)", "tl.where(a < b, a, 0.3)"]
    expressions += ["tl.maximum(a, b, tl.PropagateNan.ALL)", "tl.max(a)", "tl.min(a)"]
    expressions += ["tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL)", "tl.clamp(c, -2, 3.5)"]
    expressions += ["tl.argmin(c, 0)", "tl.sort(c)", "tl.sort(c, descending=True)"]
    expressions += [f"a.to(tl.{target})" for target in ("int1", *FLOATS)]
    expressions += [f"{'tl.abs(c)' if t[0] == 'u' else 'c'}.to(tl.{t})" for t in INTEGERS]
    expressions += [f"c.to(tl.int{dtype[-2:]}, bitcast=True)"]
    setup = LOAD.format(dtype) + "c = tl.where(tl.abs(a) < 100, a, 0)"
    oracle.check_expressions(file, setup, expressions, x=floats(), n=27)


def test_bool_operators(oracle, file):
    expressions = [f"a {symbol} b" for symbol in ("+", "-", "*", "&", "|", "^")]
    expressions += [*COMPARISONS, "~a", "-a", "a + 1", "a * 2.5", "a & True", "a.logical_or(b)"]
    expressions += ["a.logical_and(b)", "tl.minimum(a, b)", "tl.maximum(a, b)", "tl.sum(a)"]
    expressions += ["tl.max(a)", "tl.cumsum(a)", "tl.where(a, b, False)", "tl.where(a, 1, 2.0)"]
    expressions += [f"a.to(tl.{target})" for target in DTYPES]
    x = np.random.default_rng(3).integers(0, 2, 64).astype(bool)
    oracle.check_expressions(file, LOAD.format("int1"), expressions, x=x, n=27)


def test_mixed_dtypes_and_literals(oracle, file):
    setup = LOAD.format("int32") + "f = tl.load(y + i)\nu = b.to(tl.uint32)\nh = f.to(tl.float16)"
    expressions = [
        *("a + u", "a < u", "a >> (u & 7)", "a.to(tl.int8) * u.to(tl.uint8)", "a.to(tl.int64) - u"),
        *("a + h", "h * f", "h + f.to(tl.bfloat16)", "f.to(tl.bfloat16) + a.to(tl.int8)", "u > -1"),
        *("a * 1e-50", "f * 1e-50", "h + 70000", "a + True", "n / 2", "n * scale", "h * scale"),
        *("True", "1", "2147483648", "-2147483649", "9223372036854775808", "0.1", "1e39", "1e-39"),
        *("-7 // 2", "-7 % 2", "-n // 2", "-n % 2", "big + 1", "flag & (a > 0)", "2**10"),
        *("f.to(tl.uint32, bitcast=True)", "tl.cast(u, tl.float32, bitcast=True) > 0"),
        *("tl.cast(3, tl.float16)", "tl.umulhi(u, u)", "tl.add(a, 1)", "tl.sub(1, a)"),
        *("tl.mul(a, b, sanitize_overflow=False)", "tl.umulhi(u.to(tl.uint64) << 30, 1 << 63)"),
        *("min(n, 5)", "max(n, 5, 40)", "min(3, 2)", "float('inf')", "int(2.7)", "len(a.shape)"),
    ]
    scalars = {"n": 27, "scale": 0.1, "big": 1 << 40, "flag": True}
    oracle.check_expressions(file, setup, expressions, x=integers("int32"), y=floats(), **scalars)


TYPED = [
    *(f"a {symbol} b" for symbol in ("+", "*", "/", "//", "%", "&", "<<", ">>", "<")),
    *("tl.where(a == a, a, b)", "tl.maximum(a, b)"),
]
TYPED_ALONE = [
    *(
        f"a {symbol} {number}"
        for symbol in ("+", "/", "%", "|", "==")
        for number in ("True", "1", "-1", "200", "4294967295", "1.5", "1e300")
    ),
    *("2 - a", "2.0 / a", "-a", "~a", "tl.where(a == a, 1, a)", "tl.where(a == a, a, 1.0)"),
    *("tl.minimum(a, 1)", "tl.maximum(a, 1.0)", "tl.abs(a)", "tl.zeros_like(a)", "tl.cdiv(a, 2)"),
    *(f"tl.{name}(a, 0)" for name in ("sum", "max", "min", "argmax", "cumsum", "cumprod")),
    *("tl.max(a, 0, return_indices=True)[0]", "tl.sum(a, dtype=tl.float64)", "tl.xor_sum(a)"),
]


@pytest.mark.parametrize("expressions", [TYPED, TYPED_ALONE], ids=["pairs", "alone"])
def test_every_result_dtype_and_refusal_is_tritons(oracle, file, expressions):
    expected = oracle.ask("types_of", expressions, DTYPES, expressions is TYPED)
    found = {}
    for expression, cases in itertools.groupby(expected, key=lambda case: case[0]):
        body = f"a, b = tl.zeros((2,), A), tl.zeros((2,), B)\nprint('', {expression})"
        file.write_text(kernel_source("A, B", body))
        function = load_module(file).kernel.function
        for case in cases:
            found[case] = result_dtype(function, *case[1:])
    assert {c: (found[c], expected[c]) for c in expected if found[c] != expected[c]} == {}
    assert None in expected.values()


def result_dtype(function, first, second):
    arguments = {"A": Constexpr(getattr(tl, first)), "B": Constexpr(getattr(tl, second))}
    try:
        *_, last = compile_kernel(function, arguments).kernel.body.ops
    except CompilationError:
        return None
    assert isinstance(last, Print)
    return str(from_ir(last.operands[0].type.element))
