"""The PTX that nvcc makes of C++ expressions and of its math library, against NumPy."""

import math

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

from support.tools import run, write

C_TYPES = {
    np.int8: "signed char", np.uint8: "unsigned char", np.int16: "short",
    np.uint16: "unsigned short", np.int32: "int", np.uint32: "unsigned", np.int64: "long long",
    np.uint64: "unsigned long long", np.float16: "__half", bfloat16: "__nv_bfloat16",
    np.float32: "float", np.float64: "double",
}  # fmt: skip
INTEGERS, NARROW, WIDE = list(C_TYPES)[:8], [np.float16, bfloat16], [np.float32, np.float64]
COUNT = 1000


def each(function):
    """Works on Python's numbers, which do not overflow."""
    return lambda *arrays: np.frompyfunc(function, 2, 1)(*(x.astype(object) for x in arrays))


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def in_double(function):
    return lambda a, b: function(a.astype(float), b.astype(float))


# The types, the C++ for `a` and `b` of type T, the reference, and the error allowed in last places.
TABLE = [
    (INTEGERS, "a * b + (a ^ b) - (a | 5) + (~b & a)",
     lambda a, b: a * b + (a ^ b) - (a | 5) + (~b & a), 0),
    (INTEGERS, "a / T(b | 1)", each(lambda a, b: quotient(a, b | 1)), 0),
    (INTEGERS, "a % T(b | 1)", each(lambda a, b: a - quotient(a, b | 1) * (b | 1)), 0),
    (INTEGERS, "a / 7 + b % 10", each(lambda a, b: quotient(a, 7) + b - quotient(b, 10) * 10), 0),
    (INTEGERS, "(a >> (b & 7)) + (a << 3) + (b >> 2 & 15)",
     lambda a, b: (a >> (b & 7)) + (a << 3) + (b >> 2 & 15), 0),
    (INTEGERS, "a < b ? max(a, T(3)) : min(b, T(9))",
     lambda a, b: np.where(a < b, np.maximum(a, 3), np.minimum(b, 9)), 0),
    ([np.uint32], "__popc(a) + 64 * __clz(b)",
     each(lambda a, b: a.bit_count() + 64 * (32 - b.bit_length())), 0),
    ([np.uint32], "__brev(a) ^ __funnelshift_l(a, b, 5)",
     each(lambda a, b: int(f"{a:032b}"[::-1], 2) ^ (b << 5 | a >> 27)), 0),
    ([np.uint32], "__byte_perm(a, b, 0x0167)",
     lambda a, b: (b >> 16 << 16 | a & 0xFFFF).byteswap(), 0),
    ([np.int32], "__dp2a_hi(a, b, 1)",
     lambda a, b: 1 + (a << 16 >> 16) * (b << 8 >> 24) + (a >> 16) * (b >> 24), 0),
    ([np.uint32], "__dp4a(a, b, a) + __usad(a, b, 0)",
     lambda a, b: sum((a >> n & 255) * (b >> n & 255) for n in (0, 8, 16, 24))
     + a + np.maximum(a, b) - np.minimum(a, b), 0),
    ([np.int64], "__mul64hi(a, b)", each(lambda a, b: a * b >> 64), 0),
    ([np.int32], "__float2int_rd(a * 0x1p-8f)",
     lambda a, b: np.floor(a.astype(np.float32) / 256), 0),
    (NARROW + WIDE, "a + b", in_double(np.add), 0),
    (NARROW + WIDE, "a * b", in_double(np.multiply), 0),
    (NARROW + WIDE, "a / b", in_double(np.divide), 1),
    (NARROW + WIDE, "a < b ? -a : a != a ? b : T(1)",
     lambda a, b: np.where(a < b, -a, np.where(a != a, b, 1)), 0),
    (NARROW, "__hmax(a, b)", in_double(np.fmax), 0),
    (NARROW, "hexp(a)", in_double(lambda a, b: np.exp(a)), 1),
    (NARROW, "T(float(a) * float(b))", in_double(np.multiply), 0),
    ([np.float16], "__hmul2(__half2(b, a), __half2(a, a)).y", in_double(lambda a, b: a * a), 0),
    ([bfloat16], "__floats2bfloat162_rn(float(a) * 3, b).x", in_double(lambda a, b: a * 3), 0),
    (WIDE, "__half(a)", lambda a, b: a.astype(np.float16), 0),
    (WIDE, "fmin(a, b)", np.fmin, 0),
    (WIDE, "rint(a) + floor(b)", lambda a, b: np.rint(a) + np.floor(b), 0),
    (WIDE, "fmod(a, b)", np.fmod, 0),
    (WIDE, "sqrt(a)", lambda a, b: np.sqrt(a), 0),
    (WIDE, "exp(a)", in_double(lambda a, b: np.exp(a)), 3),
    (WIDE, "log(a)", in_double(lambda a, b: np.log(a)), 3),
    (WIDE, "sin(a)", in_double(lambda a, b: np.sin(a)), 3),
    (WIDE, "tanh(a)", in_double(lambda a, b: np.tanh(a)), 3),
    (WIDE, "erf(a)", lambda a, b: np.vectorize(math.erf)(a), 3),
    (WIDE, "pow(a, b)", in_double(np.power), 5),
    ([np.float32], "float(__nv_fp8_e4m3(a))",
     lambda a, b: a.clip(-448, 448).astype(float8_e4m3fn), 0),
    ([np.float32], "__saturatef(a)", lambda a, b: np.nan_to_num(a).clip(0, 1), 0),
]  # fmt: skip
CASES = [(dtype, *rest) for dtypes, *rest in TABLE for dtype in dtypes]


@pytest.fixture(scope="module")
def launch(session_gpu, tmp_path_factory):
    kernels = [
        f'extern "C" __global__ void case_{index}({C_TYPES[dtype]}* data) {{\n'
        f"  using T = {C_TYPES[dtype]};\n"
        f"  const T a = data[threadIdx.x], b = data[{COUNT} + threadIdx.x];\n"
        f"  data[threadIdx.x] = T({code});\n}}\n"
        for index, (dtype, code, *_) in enumerate(CASES)
    ]
    text = "".join(["#include <cuda_fp8.h>\n", *kernels])
    source = write(tmp_path_factory.mktemp("arithmetic") / "cases.cu", text)
    ptx = run("nvcc", "-ptx", "-arch=compute_80", source, "-o", "/dev/stdout").stdout
    return session_gpu.kernels(ptx)


def samples(dtype):
    random = np.random.default_rng(0)
    if dtype in INTEGERS:
        bits = random.integers(0, 256, (2, COUNT * np.dtype(dtype).itemsize), np.uint8).view(dtype)
        return bits >> random.integers(0, 8 * bits.itemsize - 2, bits.shape).astype(dtype)
    values = random.normal(size=(2, COUNT)) * 4.0 ** random.integers(-9, 10, (2, COUNT))
    values[:, :400] = random.normal(0, 3, (2, 400))
    special = [0, 1, -2, 0.5, 65520, 1e-40, 1e30, np.inf, -np.inf, np.nan]
    values[:, :100] = np.reshape(np.meshgrid(special, special), (2, -1))
    return values.astype(dtype)


@pytest.mark.parametrize(
    "index", range(len(CASES)), ids=[f"{dtype.__name__}: {code}" for dtype, code, *_ in CASES]
)
@np.errstate(all="ignore")
def test_expression(gpu, launch, index):
    dtype, _, reference, places = CASES[index]
    values = samples(dtype)
    data = gpu.array(values)
    launch(f"case_{index}", 1, COUNT, data)
    actual, expected = data.numpy()[0], reference(*values)
    if expected.dtype == object:
        expected = (expected % 2**64).astype(np.uint64)
    expected = expected.astype(dtype)
    if dtype in INTEGERS:
        np.testing.assert_array_equal(actual, expected)
    else:
        allowed = places * np.abs(np.spacing(expected).astype(float))
        actual, expected = actual.astype(float), expected.astype(float)
        same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        wrong = ~(same | (np.abs(actual - expected) <= allowed))
        np.testing.assert_array_equal(actual[wrong], expected[wrong], str(values[:, wrong]))
