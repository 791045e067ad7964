"""Kernels with a GPU's tile sizes: their results, their memory traffic and their machine code."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from edgekern.frontend.loader import load_module
from support.cuda_kernels import INCLUDES, Case, as_dtype, as_float64, build, write_source
from support.disassembly import machine_code, spilling
from support.gpu import require_nvcc
from support.tools import run

KERNELS = load_module(Path(__file__).with_name("kernels") / "full_size.py")
HOPPER = "-gencode=arch=compute_90a,code={}"
TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-5}
# The dtype, the tile, which of the operands are transposed, and the options.
MATMULS = {
    "plain": ("bfloat16", (128, 128, 64), "", {}),
    "turned": ("float16", (64, 32, 32), "abc", {"num_stages": 4}),
    "deep": ("float16", (64, 128, 128), "a", {"num_warps": 8}),
    "deep_turned": ("bfloat16", (128, 16, 128), "b", {"num_stages": 1, "num_warps": 8}),
    "thin": ("float16", (64, 16, 16), "", {"num_warps": 8}),
    "narrow": ("float16", (16, 32, 16), "b", {"num_stages": 2, "num_warps": 8}),
    "unpipelined": ("bfloat16", (32, 64, 32), "a", {"num_stages": 1, "num_warps": 2}),
    "any": ("float16", (32, 32, 32), "", {"facts": None}),
    "floats": ("float32", (64, 64, 16), "", {}),
    "turned_floats": ("float32", (32, 64, 16), "ab", {}),
}
ATTENTIONS = {"wide": ("bfloat16", 128, 64, 64), "few_rows": ("float16", 16, 32, 32)}
# Those that sm_90a gives to warpgroups.
TALL = ("plain", "turned", "deep", "deep_turned", "thin", "wide")
STREAMING = ("softmax", "add_rms_norm", "swiglu", "transpose")


def normal(dtype, *shape):
    return as_dtype(np.random.default_rng(shape).normal(size=shape), dtype)


def blank(dtype, *shape):
    return as_dtype(np.full(shape, np.nan), dtype)[0]


def assert_close(array, dtype, wanted):
    scale = TOLERANCES[dtype] * np.abs(wanted).max()
    np.testing.assert_allclose(as_float64(array, dtype), wanted, rtol=0, atol=scale)


def matmul_problem(dtype, turned, m, n, k):
    (a, left), (b, right) = normal(dtype, m, k), normal(dtype, k, n)
    arrays, strides = [], []
    for name, array in zip("abc", (a, b, blank(dtype, m, n)), strict=True):
        arrays.append(array.T.copy() if name in turned else array)
        strides += (1, array.shape[0]) if name in turned else (array.shape[1], 1)
    return (*arrays, m, n, k, *strides), (left @ right).T if "c" in turned else left @ right


def attention_problem(dtype, head, length):
    arrays, (q, k, v) = normal(dtype, 3, 2, length, head)
    scores = np.where(np.tri(length, dtype=bool), q @ k.swapaxes(1, 2) * 0.125, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    wanted = weights / weights.sum(-1, keepdims=True) @ v
    return (*arrays, blank(dtype, 2, length, head), length, 0.125), wanted


def streaming_problem(name, n=4000):
    """The grid, the arguments, and what the outputs must hold, by their positions."""
    (x, y, gain), (a, b, c) = normal("bfloat16", 3, 3, n)
    out, summed = blank("bfloat16", 2, 3, n)
    if name == "softmax":
        return (3,), (x, out, n), {1: np.exp(a) / np.exp(a).sum(1, keepdims=True)}
    if name == "add_rms_norm":
        normed = (a + b) / np.sqrt(((a + b) ** 2).mean(1, keepdims=True)) * c[0]
        return (3,), (x, y, gain[0], out, summed, n), {3: normed, 4: a + b}
    if name == "swiglu":
        return (3,), (x, y, out, 3 * n), {2: a / (1 + np.exp(-a)) * b}
    x, a = normal("bfloat16", 80, 144)
    return (2, 3), (x, blank("bfloat16", 144, 80), 80, 144), {1: a.T}


def make_cases(names):
    cases = {}
    for name, (dtype, tile, turned, options) in MATMULS.items():
        arguments, _ = matmul_problem(dtype, turned, 16, 16, 16)
        cases[name] = Case(KERNELS.matmul, *arguments, *tile, **options)
    for name, (dtype, *tile) in ATTENTIONS.items():
        cases[name] = Case(KERNELS.attention, *attention_problem(dtype, tile[-1], 3)[0], *tile)
    for name in STREAMING:
        block = 64 if name == "transpose" else 4096
        cases[name] = Case(getattr(KERNELS, name), *streaming_problem(name)[1], block, facts=None)
    return {name: cases[name] for name in names}


@pytest.fixture(scope="module")
def cases(session_gpu, tmp_path_factory):
    return build(
        session_gpu,
        tmp_path_factory.mktemp("full_size"),
        make_cases([*MATMULS, *ATTENTIONS, *STREAMING]),
    )


def check_matmul(cases, name, m, n, k):
    dtype, (rows, columns, _), turned, _ = MATMULS[name]
    arguments, wanted = matmul_problem(dtype, turned, m, n, k)
    assert_close(cases[name].run((-(-m // rows) * -(-n // columns),), *arguments)[2], dtype, wanted)


def check_attention(cases, name, length):
    dtype, rows, _, head = ATTENTIONS[name]
    arguments, wanted = attention_problem(dtype, head, length)
    assert_close(cases[name].run((-(-length // rows), 2), *arguments)[3], dtype, wanted)


@pytest.mark.parametrize("name", MATMULS)
@pytest.mark.parametrize("k", [16, 272])
def test_matmul(gpu, cases, name, k):
    check_matmul(cases, name, 144, 80, k)


@pytest.mark.parametrize("sizes", [(37, 45, 71), (37, 40, 72), (1, 1, 1)])
def test_a_matmul_for_any_arguments_takes_odd_sizes(gpu, cases, sizes):
    check_matmul(cases, "any", *sizes)


@pytest.mark.parametrize(("name", "length"), [("wide", 203), ("few_rows", 77)])
def test_attention(gpu, cases, name, length):
    check_attention(cases, name, length)


def test_the_code_for_hopper(simulator, tmp_path):
    """On such a card, the other tests run it."""
    cases = build(simulator, tmp_path, make_cases(TALL), HOPPER.format("compute_90a"))
    assert all("multiply<" in case.kernel.definition for case in cases.values())
    # The simulator cannot see whether warpgroups are shown what was copied.
    for name in ("plain", "wide"):
        hopper = cases[name].kernel.definition.partition("#else")[0]
        assert re.findall(r"wait_for_copies<\d>\(\);\s+(\w+)", hopper) == ["show_to_warpgroups"]
    with simulator.as_hopper(), simulator.counting() as counts:
        check_attention(cases, "wide", 203)
    # Only a warpgroup reads shared memory for every product.
    assert counts.shared_requests > counts.mma
    for name in TALL[:-1]:
        check_matmul(cases, name, 144, 144, 272)


@pytest.mark.parametrize("name", STREAMING)
@pytest.mark.parametrize("n", [4000, 3001])
def test_streaming_kernel(gpu, cases, name, n):
    grid, arguments, outputs = streaming_problem(name, n)
    after = cases[name].run(grid, *arguments)
    for position, wanted in outputs.items():
        assert_close(after[position], "bfloat16", wanted)


def test_an_array_that_is_not_aligned_takes_the_general_kernel(gpu, cases):
    (x, y), (a, b) = normal("bfloat16", 2, 65)
    out = gpu.array(blank("bfloat16", 64))
    assert not cases["swiglu"].launch((1,), (gpu.array(x)[1:], gpu.array(y), out, 64)).error
    assert_close(out.numpy(), "bfloat16", a[1:] / (1 + np.exp(-a[1:])) * b[:64])


@pytest.mark.parametrize("name", STREAMING)
def test_streaming_kernels_use_all_of_each_sector(simulator, cases, name):
    grid, arguments, _ = streaming_problem(name)
    with simulator.counting() as counts:
        cases[name].run(grid, *arguments)
    assert counts.global_bytes == 32 * counts.global_sectors
    assert counts.global_bytes > 256 * counts.global_requests
    assert counts.bank_conflicts == 0


@pytest.mark.parametrize("name", [*MATMULS, *ATTENTIONS])
def test_products_have_no_bank_conflicts(simulator, cases, name):
    with simulator.counting() as counts:
        if name in MATMULS:
            check_matmul(cases, name, 64, 64, 64)
        else:
            check_attention(cases, name, 64)
    assert counts.shared_requests > 0
    assert counts.bank_conflicts == 0


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder, cases = (
        tmp_path_factory.mktemp("machine_code"),
        make_cases(["plain", "wide", *STREAMING]),
    )
    source, output = write_source(folder / "kernels.cu", cases), folder / "kernels.fatbin"
    flags = [
        "-std=c++17",
        "-fatbin",
        "-gencode=arch=compute_87,code=sm_87",
        HOPPER.format("sm_90a"),
    ]
    # It would say so if it had to wait for each wgmma by itself.
    assert run(require_nvcc(), *flags, *INCLUDES, source, "-o", output).stderr == ""
    return output


def opcodes(kernels, name):
    (found,) = (code for symbol, code in kernels.items() if name in symbol)
    return Counter(found)


def count(found, prefix):
    return sum(number for opcode, number in found.items() if opcode.startswith(prefix))


@pytest.mark.parametrize("arch", ["87", "90a"])
def test_machine_code(compiled, arch):
    assert spilling(compiled, arch) == {}
    kernels = machine_code(compiled, arch)
    for name in STREAMING:
        found = opcodes(kernels, f"{name}_aligned")
        assert {op for op in found if op[:3] in ("LDG", "STG")} == {"LDG.E.128", "STG.E.128"}
    # Attention has a second product, but its scores do not pass through shared memory.
    for name, fragments, group_products in (("plain", 32, 8), ("wide", 40, 16)):
        found = opcodes(kernels, f"{name}_kernel")
        products = [count(found, prefix) for prefix in ("HMMA.16816.F32.BF16", "LDSM", "HGMMA")]
        assert products == ([128, fragments, 0] if arch == "87" else [0, 0, group_products])
        assert count(found, "BAR") <= 3
        assert found["LDGSTS.E.BYPASS.128"] == count(found, "LDGSTS") > 0
