"""Statements, calls and whole kernels, against Triton."""

from pathlib import Path

import numpy as np
import pytest

from edgekern.errors import EdgekernError
from edgekern.frontend.loader import load_module
from support.triton_oracle import kernel_source

KERNELS = Path(__file__).with_name("kernels")
CONSTRUCTS = {
    "statements": ["assignments", "branches", "early_returns", "for_loops", "while_loops"],
    "functions": ["calls", "compile_time", "decorated"],
}


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module, names in CONSTRUCTS.items() for name in names]
)
def test_construct(oracle, module, name):
    x = np.random.default_rng(0).integers(-9, 10, 64).astype(np.float32)
    out = np.full(8 * 32 * 16, 0.25, np.float32)
    path = KERNELS / f"{module}.py"
    oracle.check(path, name, (4, 2), x, out, 51, BLOCK=16, tolerance=1e-6 * (module == "functions"))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_matmul(oracle, dtype):
    arrays = normal(37, 45, dtype=dtype), normal(45, 21, dtype=dtype), np.zeros((37, 21), dtype)
    constants = {"TILE": 16, "GROUP": 2, "ACTIVATION": "leaky", "num_warps": 8}
    tolerance = 1e-5 if dtype == "float32" else 1e-3
    path = KERNELS / "tutorials.py"
    oracle.check(path, "matmul", (6,), *arrays, 37, 21, 45, tolerance=tolerance, **constants)


def test_attention(oracle):
    arrays = *normal(3, 41, 32), np.zeros((41, 32), np.float32)
    path = KERNELS / "tutorials.py"
    oracle.check(path, "attention", (3,), *arrays, 41, 0.2, ROWS=16, HEAD=32, tolerance=1e-5)


def test_normalization_and_dropout(oracle):
    arguments = normal(5, 27), np.zeros((5, 27), np.float32), 5, 27, 1234
    path = KERNELS / "tutorials.py"
    oracle.check(path, "normalize_and_drop", (2,), *arguments, BLOCK=32, tolerance=1e-5)


def test_tuple_arguments(oracle, file):
    body = """
        i = tl.arange(0, 8)
        tl.store(out + i, tl.load(sources[0] + i) * sizes[1][0] + tl.load(sources[1] + sizes[0]))
    """
    file.write_text(kernel_source("out, sources, sizes", body))
    sources = normal(8), np.arange(8, dtype=np.int8)
    oracle.check(file, "kernel", (1,), np.zeros(8, np.float32), sources, (3, (2.0,)))


def run(file, body, helpers=""):
    file.write_text(kernel_source("out, n", body, helpers))
    out = np.zeros(16, np.float32)
    load_module(file).kernel[(1,)](out, 5)
    return out.tolist()


def test_what_only_edgekern_takes_means_what_it_does_in_python(file):
    helpers = """
        @triton.jit
        def total(first, *rest):
            for each in rest:
                first += each
            return first
    """
    body = """
        first, *others = n, 2, 3
        a = b = total(first, *others, *[i * n for i in range(3) if i])
        with tl.async_task([0]):
            a += 1
        down = 0
        for i in range(n, 0, 3 - n):
            down = down * 10 + i
        for i in range(n.to(tl.uint32), 3, -1):
            down = down * 10 + i.to(tl.int32)
        SIZE: tl.constexpr = 0
        downwards = tl.sort(tl.arange(0, 4).reshape(2, 2), 0, True)
        values = (a, b, down, 0 < n < 5, 0 < n <= 5, n**3, 4.0 ** (n * 0.5), not n, n and n > 1,
                  SIZE in (0, 1), abs(-n), +n, tl.exp(n.to(tl.float16) * 0), SIZE.to(tl.int8) + 1,
                  tl.sum(downwards * tl.arange(0, 2)[:, None]))
        for slot in tl.static_range(len(values)):
            SLOT: tl.constexpr = slot
            tl.store(out + SLOT, values[slot])
    """
    assert run(file, body, helpers) == [26, 25, 53154, 0, 1, 125, 32, 0, 1, 1, 5, 5, 1, 1, 1, 0]


def test_printing(file, capfd):
    body = """
        i = tl.arange(0, 2)
        tl.static_print("compiling", i, i.dtype, (1, n), sep="; ")
        tl.device_print("tile", i + n * 100)
        print("hex", n * 51, hex=True)
    """
    run(file, body)
    compiling, running = capfd.readouterr().out.split("\n", 1)
    assert compiling == "compiling; int32[2]; int32; (1, int32)"
    assert [word in running for word in ("tile", "500", "501", "hex", "ff")] == [True] * 5


def test_assertions(tmp_path):
    body = """
        i = tl.arange(0, 8)
        tl.device_assert(i < 5, "masked", mask=i < n)
        if n < 0:
            assert False, "never"
        tl.store(out, 1)
        assert i < n, f"{i.numel} lanes"
    """
    with pytest.raises(EdgekernError, match=r"(?s)kernel.py:11:5: .*8 lanes"):
        run(tmp_path / "kernel.py", body)
