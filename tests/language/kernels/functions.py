"""Calls and compile-time values. Each kernel is launched as (x, out, n, BLOCK=16)."""

import math
from typing import NamedTuple

import triton
import triton.language as tl

SCALE = tl.constexpr(3)
MODE = tl.constexpr("square")
SHAPE = tl.constexpr((4, 4))
WIDE = tl.float64


class Span(NamedTuple):
    low: tl.tensor
    high: tl.tensor


@triton.constexpr_function
def log2(n):
    return n.bit_length() - 1


@triton.jit
def keep(out, slot, value):
    program = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    tl.store(out + (program * 32 + slot) * 16 + tl.arange(0, 16), value)


@triton.jit
def affine(a, scale=SCALE, shift=None, NEGATE: tl.constexpr = False):
    result = a * scale
    if shift is not None:
        result += shift
    return -result if NEGATE else result


@triton.jit
def square(a):
    return a * a


@triton.jit(noinline=False)
def twice(function, a):
    return function(function(a))


@triton.jit
def extremes(a):
    return Span(tl.min(a), high=tl.max(a))


@triton.jit
def width(span):
    return span.high - span[0]


@triton.jit
def power(a, N: tl.constexpr):
    return a if N == 1 else a * power(a, N - 1)


@triton.jit
def bits(value):
    typed = value
    return typed.dtype.primitive_bitwidth + (100 if typed.dtype.is_floating() else 0)


@triton.jit
def calls(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK) + tl.program_id(0) * BLOCK
    a = tl.load(x + i, i < n, 2.0)
    keep(out, 0, affine(a))
    keep(out, 1, affine(a, 2, shift=i))
    keep(out, 2, affine(shift=1.5, a=i, NEGATE=True))
    keep(out, 3, twice(square, a) + twice(affine, n))
    span = extremes(a)
    low, high = span
    keep(out, 4, width(span) + low * high)
    keep(out, 5, affine(*span) + affine(a, *(2, 3)))
    keep(out, 6, power(a, 3))
    # These three arguments are equal in Python.
    keep(out, 7, bits(1) + bits(1.0) * 2 + bits(True) * 4)


@triton.jit
def compile_time(x, out, n, BLOCK: tl.constexpr):
    a = tl.load(x + tl.arange(0, BLOCK))
    NAME: tl.constexpr = f"{MODE}_{BLOCK}"
    tl.static_assert(NAME == "square_16", f"not {NAME!r}")
    tl.static_assert(x.dtype.element_ty == tl.float32 and x.dtype.is_ptr())
    keep(out, 0, square(a) if MODE == "square" else a)
    keep(out, 1, tl.ravel(tl.trans(a.reshape(SHAPE))))
    keep(out, 2, a.to(WIDE) / SCALE)
    keep(out, 3, log2(BLOCK) + triton.next_power_of_2(BLOCK + 1) + triton.cdiv(BLOCK, 5))
    keep(out, 4, a * math.pi + math.sqrt(4.0))
    parts = [part * 2 for part in (a, a + 1, n)]
    keep(out, 5, parts[0] + parts[-1] + len(parts[1:]))
    keep(out, 6, isinstance(a, tl.tensor) + hasattr(a, "dtype") * 2 + hasattr(a, "colour") * 4)
    keep(out, 7, getattr(tl, "abs" if BLOCK else "exp")(a))
    keep(out, 8, tl.zeros(a.shape[:1], a.dtype) + (BLOCK and 5) + (BLOCK - 16 or 2))
    keep(out, 9, (BLOCK > 99 and n > 0) + (BLOCK > 1 and n > 0) * 2 + (BLOCK > 1 or n < 0) * 4)


@triton.autotune([triton.Config({"STEP": 3}, num_warps=8, num_stages=2)], key=["n"])
@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % arguments["STEP"] == 0})
@triton.jit(do_not_specialize=["n"])
def decorated(x, out, n, BLOCK: tl.constexpr, STEP: tl.constexpr, EVEN: tl.constexpr, bias=None):
    keep(out, 0, tl.load(x + tl.arange(0, BLOCK) * STEP) + EVEN + (bias is None) * 10)
