"""The functions of `tl`, against Triton."""

import math

import numpy as np
import pytest

from edgekern.frontend.loader import load_module
from support.triton_oracle import kernel_source

TILES = """
r, c = tl.arange(0, 8), tl.arange(0, 16)
inside = (r[:, None] < rows) & (c[None, :] < columns)
m = tl.load(x + r[:, None] * columns + c[None, :], mask=inside, other=0)
row = tl.load(x + c, mask=c < columns, other=2)
cube = tl.reshape(m, (2, 4, 16))
"""
COMBINERS = """
@triton.jit
def product(a, b):
    return a * b

@triton.jit
def lowest_and_count(low, count, other_low, other_count):
    least = tl.minimum(low, other_low)
    return least, tl.where(low == least, count, 0) + tl.where(other_low == least, other_count, 0)

@triton.jit
def affine(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift

@triton.jit
def larger(a, b):
    if a > b:
        return a
    return b
"""


def small(dtype, size=256, seed=0):
    return np.random.default_rng(seed).integers(-9, 10, size).astype(dtype)


def check(oracle, file, expressions, x, setup="", **options):
    arguments = {"x": x, "rows": 7, "columns": 13}
    oracle.check_expressions(file, TILES + setup, expressions, **arguments, **options)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_shapes(oracle, file, dtype):
    expressions = [
        *("tl.arange(4, 12)", "tl.zeros((2, 4), m.dtype)", "tl.zeros([], tl.int1)", "m.T"),
        *(
            "tl.zeros_like(m)",
            "tl.full([4], rows, x.dtype.element_ty)",
            "tl.full((2,), -3, m.dtype)",
        ),
        *("tl.reshape(m, 4, 32)", "m.reshape([128])", "m.T.reshape(8, 16)", "tl.ravel(cube)"),
        *("tl.trans(m)", "tl.trans(cube)", "cube.trans(1, 0, 2)", "tl.permute(cube, (2, 0, 1))"),
        *("tl.broadcast_to(row[None, :], 4, 16)", "tl.broadcast_to(rows, (2, 2))", "row[None]"),
        *("tl.broadcast(r[:, None], row)[1]", "m[:, None, :]", "m + row", "r[:, None] - row"),
        *("tl.expand_dims(row, -1)", "tl.expand_dims(row, (0, 2))", "tl.expand_dims(rows, 0)"),
        *("tl.join(m, -m)", "tl.join(rows, columns)", "tl.join(m, row)", "tl.interleave(m, row)"),
        *("tl.split(m.reshape(8, 8, 2))[0]", "m.reshape(64, 2).split()[1]", "tl.view(m, 16, 8)"),
        *("tl.split(tl.join(rows, columns))[1]", "tl.cat(row, -row, can_reorder=True)"),
        *("tl.flip(m, 0)", "tl.flip(m, 1)", "cube.flip(1)", "tl.sum(row, keep_dims=True).item()"),
        *("m.numel", "m.shape[-1]", "m.dtype.primitive_bitwidth", "m.type.scalar.is_floating()"),
    ]
    check(oracle, file, expressions, small(dtype))


@pytest.mark.parametrize("dtype", ["int16", "int64", "float16", "float32"])
def test_reductions(oracle, file, dtype):
    names = ("sum", "max", "min", "argmax", "argmin")
    expressions = [f"tl.{name}(m, {axis})" for name in names for axis in (0, 1)]
    expressions += [
        *("tl.sum(m)", "m.max(keep_dims=True)", "tl.min(m, -1, keep_dims=True)", "cube.sum(1)"),
        *(
            "tl.max(cube, 0)",
            "tl.argmax(cube, 1, keep_dims=True)",
            "tl.sum(m, 1, dtype=tl.float64)",
        ),
        *("tl.max(m, 1, return_indices=True)[0]", "tl.min(m, 0, return_indices=True)[1]"),
        *("tl.sum(row[:, None], 1)", "tl.sum(m.T, 1)", "m - tl.max(m, 1)[:, None]"),
    ]
    check(oracle, file, expressions, small(dtype))


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_scans_sorting_and_combining_functions(oracle, file, dtype):
    setup = "signs = tl.where(m < 0, -1, 1).to(m.dtype)\nones = tl.full(m.shape, 1, tl.int32)"
    expressions = [
        *("tl.cumsum(m)", "tl.cumsum(m, 1)", "tl.cumsum(m, 1, reverse=True)", "cube.cumsum(1)"),
        *("tl.cumprod(signs, 1)", "tl.reduce(signs, 0, product)", "tl.reduce(m, None, larger)"),
        *(f"tl.reduce((m, ones), 1, lowest_and_count, True)[{i}]" for i in (0, 1)),
        *(f"tl.associative_scan((signs, m), {axis}, affine)[1]" for axis in (0, 1)),
        *("tl.associative_scan((signs, m), 1, affine, reverse=True)[1]", "tl.sort(m)"),
        *("m.associative_scan(0, larger)", "tl.sort(cube, descending=True)"),
        *("tl.xor_sum(m.to(tl.int32), 1)", "tl.reduce_or(m.to(tl.int32) & 5, 0)"),
    ]
    check(oracle, file, expressions, small(dtype), setup, helpers=COMBINERS)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_picking_and_counting(oracle, file, dtype):
    setup = "picks = tl.abs(m.to(tl.int32)) % 8\nbins = tl.ravel(picks)"
    expressions = [
        *("tl.gather(m, picks, 0)", "m.gather(picks * 2, -1)", "tl.gather(row, bins, 0)"),
        *("tl.gather(m.to(tl.float16), r[:, None], 1)", "tl.gather(m > 0, picks, 1)"),
        *("tl.histogram(bins, 8)", "tl.histogram(bins, 16, tl.ravel(inside))"),
        *("tl.topk(m, 4)", "tl.topk(row, 16)", "tl.topk(cube, 2)"),
    ]
    check(oracle, file, expressions, small(dtype), setup)


@pytest.mark.parametrize("dtype", ["int8", "float16", "bfloat16", "float32", "float64"])
def test_dot(oracle, file, dtype):
    out = {"int8": "int32", "float64": "float64"}.get(dtype, "float32")
    setup = f"a = m.to(tl.{dtype})\nacc = tl.zeros((8, 8), tl.{out}) + r[:, None]"
    expressions = [
        *("tl.dot(a, a.T)", "tl.dot(a.T, a, input_precision='ieee')"),
        f"tl.dot(a, a.reshape(16, 8), acc, out_dtype=tl.{out})",
        "acc + tl.dot(a, a.T, allow_tf32=False)",
        "tl.dot(a.reshape(2, 4, 16), a.reshape(2, 16, 4))",
        "tl.dot(a.reshape(2, 2, 4, 8), a.reshape(2, 2, 8, 4))",
        *(["tl.dot(a, a.T, out_dtype=tl.float16)"] if dtype == "float16" else []),
    ]
    check(oracle, file, expressions, small("int8"), setup)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_math(oracle, file, dtype):
    anywhere = ("exp", "exp2", "sin", "cos", "erf", "floor", "ceil", "abs", "sigmoid")
    expressions = [f"tl.{name}(m)" for name in anywhere]
    expressions += [f"tl.math.{name}(tl.abs(m))" for name in ("log", "log2", "sqrt", "rsqrt")]
    expressions += ["tl.fma(m, row, 1.5)", "tl.fdiv(m, row)", "tl.softmax(m)", "row.softmax()"]
    expressions += ["tl.softmax(m, 1, keep_dims=True)", "tl.clamp(m, -row * row, 1)"]
    expressions += ["tl.sqrt_rn(m * m)", "tl.div_rn(m, row)"] if dtype == "float32" else []
    x = np.random.default_rng(4).normal(0, 2, 256).astype(dtype)
    check(oracle, file, expressions, x, units=4)


def test_hints_grid_helpers_and_random_numbers(oracle, file):
    expressions = [
        *("tl.multiple_of(c * 4, 4)", "tl.max_contiguous(tl.multiple_of(c, 16), 16)"),
        *("tl.max_constancy(m, [1, 1])", "tl.cdiv(columns, 4)", "tl.cdiv(c, rows)"),
        *(f"tl.swizzle2d(r[:, None], c[None, :], 8, 16, 3)[{i}]" for i in (0, 1)),
        *("tl.randint(rows, c)", "tl.randint(-rows, c.to(tl.int64) << 31, 7)", "tl.rand(123, c)"),
        *("tl.randn(columns, c)", "tl.randn4x(1, r)[3]", "tl.rand4x(1, r)[2]"),
    ]
    setup = "tl.assume(rows > 0)\ntl.debug_barrier()"
    check(oracle, file, expressions, small("int32"), setup, units=8)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float64"])
def test_loads_and_stores(oracle, file, dtype):
    body = """
        i = tl.arange(0, 16)
        v = tl.load(x + i, mask=i < n, other=1.0, eviction_policy="evict_last")
        tl.store(out + i, v, cache_modifier=".wb")
        tl.store(out + 16 + i, tl.load(x + 2 * i, i % 3 == 0, v, cache_modifier=".ca"))
        tl.store(out + 47 - i, tl.load(x + (i * i) % n), mask=i >= 2)
        tl.store(out + 48, tl.load(x + n, mask=n > 99, other=1))
        tl.store(out + 49, tl.load(x + 3, volatile=True), mask=n > 0)
        tl.store(out + 50 + i, 1, mask=(i > 3) & (i <= n))
        tl.store(out + 70 + i, i * 64, mask=True)
        tl.store(out + 90 + i, tl.load(tl.where(i < 4, x + i, x + 20 - i.to(tl.int8))))
        (out + 110 + i).store(tl.load((x.to(tl.int64)).to(x.dtype) + (i > 7)))
        square = i[:, None] * 16 + i[None, :]
        tl.store(out + 128 + square, tl.load(x + i[None, :], i[:, None] < n, 0), i[None, :] < n)
    """
    file.write_text(kernel_source("x, out, n", body))
    oracle.check(file, "kernel", (1,), small(dtype), np.zeros(384, dtype), 11)


def test_block_pointers(oracle, file):
    body = """
        row = tl.program_id(0) * 8
        source = tl.make_block_ptr(x, (m, n), (n, 1), (row, -3), (8, 16), (1, 0))
        target = tl.make_block_ptr(base=out, shape=(n, m), strides=(m, 1), offsets=(0, row),
                                   block_shape=(16, 8), order=(1, 0))
        for _ in range(0, n, 16):
            tile = tl.load(source, boundary_check=(0, 1), padding_option="nan")
            tl.store(target, tile.T.to(target.dtype.element_ty.element_ty), boundary_check=(0, 1))
            source, target = moved(source), target.advance((16, 0))
        line = tl.make_block_ptr(x, (m * n,), (1,), (row,), (32,), (0,))
        if row > 0:
            line = tl.advance(line, (m * n - 40,))
        spare = tl.make_block_ptr(out + m * n, (99,), (1,), (row * 4,), (32,), (0,))
        tl.store(spare, tl.load(line, boundary_check=(0,), padding_option="zero"))
    """
    helpers = "@triton.jit\ndef moved(block):\n    return tl.advance(block, [0, 16])\n"
    file.write_text(kernel_source("x, out, m, n", body, helpers))
    oracle.check(file, "kernel", (3,), small("float32", 19 * 37), np.zeros(800, "float32"), 19, 37)


@pytest.mark.parametrize("dtype", ["int32", "uint64", "float32"])
def test_atomics(oracle, file, dtype):
    names = ["add", "max", "min", *(["xchg", "and", "or", "xor"] if "int" in dtype else [])]
    body = """
i = tl.arange(0, 16)
v = tl.load(x + tl.program_id(0) * 16 + i)
tl.atomic_add(cells + 120 + i % 3, v, sem="relaxed")
tl.atomic_add(cells + 124, tl.sum(v), scope="gpu")
tl.store(old + 120, tl.atomic_cas(cells + 125, tl.load(cells + 125), tl.max(v)))
tl.store(old + 128 + i, tl.atomic_cas(cells + 128 + i, tl.load(x + i), v + 1))
"""
    for slot, name in enumerate(names):
        call = f"tl.atomic_{name}(cells + {slot * 16} + i, v, mask=i < n)"
        body += f"tl.store(old + {slot * 16} + i, {call}, mask=i < n)\n"
    file.write_text(kernel_source("x, cells, old, n", body))
    x, cells = small(dtype), small(dtype, seed=1)
    cells[128:136] = x[:8]
    oracle.check(file, "kernel", (3,), x, cells, np.zeros(256, dtype), 13)


def each(function):
    return np.vectorize(function, otypes=[float])


# Triton's interpreter has no libdevice, so these are checked against NumPy and the C library.
LIBDEVICE = {
    **{f"{name}(a)": getattr(np, name) for name in ("tanh", "sinh", "cosh", "tan", "expm1")},
    **{f"{name}(a)": getattr(np, name) for name in ("cbrt", "trunc", "rint", "signbit")},
    **{f"{name}(a)": getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan", "asinh")},
    **{f"{name}(a)": getattr(np, name) for name in ("log1p", "log10", "isnan", "isinf")},
    "acosh(a)": np.arccosh,
    "atanh(a)": np.arctanh,
    "erf(a)": each(math.erf),
    "erfc(a)": each(math.erfc),
    "lgamma(a * a + 0.1)": each(lambda a: math.lgamma(a * a + 0.1)),
    "rsqrt(a)": lambda a: 1 / np.sqrt(a),
    "pow(a, 3)": lambda a: a**3,
    "pow(1.5, a)": lambda a: 1.5**a,
    "exp10(a)": lambda a: 10**a,
    "fast_expf(a)": np.exp,
    "round(a)": lambda a: np.copysign(np.floor(np.abs(a) + 0.5), a),
    "finitef(a)": np.isfinite,
    "saturatef(a)": lambda a: np.fmin(np.fmax(a, 0), 1),
    "atan2(a, 2)": lambda a: np.arctan2(a, 2),
    "hypot(a, 2)": lambda a: np.hypot(a, 2),
    "copysign(2, a)": lambda a: np.copysign(2, a),
    "fmod(a, 0.75)": lambda a: np.fmod(a, 0.75),
}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-14)])
def test_libdevice(file, dtype, tolerance):
    stores = (f"tl.store(out + {32 * k} + i, libdevice.{call})" for k, call in enumerate(LIBDEVICE))
    body = "\n".join(["i = tl.arange(0, 32)", "a = tl.load(x + i)", *stores])
    file.write_text(kernel_source("x, out", body, "from triton.language.extra import libdevice"))
    x = np.random.default_rng(5).normal(0, 1.5, 32).astype(dtype)
    x[:6] = (0.5, -2.5, 1.5, np.nan, np.inf, 0.0)
    out = np.zeros((len(LIBDEVICE), 32), dtype)
    load_module(file).kernel[(1,)](x, out)
    for got, (call, reference) in zip(out, LIBDEVICE.items(), strict=True):
        with np.errstate(all="ignore"):
            wanted = reference(x.astype(np.float64))
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=call)


def test_rounding_toward_zero(file):
    body = """
        i = tl.arange(0, 64)
        tl.store(halves + i, tl.load(x + i).to(tl.float16, fp_downcast_rounding="rtz"))
        tl.store(brains + i, tl.load(x + i).to(tl.bfloat16, fp_downcast_rounding="rtz"))
    """
    file.write_text(kernel_source("x, halves, brains", body))
    x = np.random.default_rng(6).uniform(-100, 100, 64).astype(np.float32)
    x[:3] = (1e6, -np.inf, 1.0)
    halves, brains = np.zeros((2, 64), np.float32)
    load_module(file).kernel[(1,)](x, halves, brains)
    bits = x.view(np.uint32)
    np.testing.assert_array_equal(brains.view(np.uint32), bits & 0xFFFF0000)
    np.testing.assert_array_equal(halves[1:].view(np.uint32), bits[1:] & 0xFFFFE000)
    assert halves[0] == 65504
