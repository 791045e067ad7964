"""Code from another compiler checks the simulator's reading of PTX, above all of tensor cores."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support.gpu import DeviceError
from support.tools import run
from support.triton_oracle import triton_environment

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def triton_output(tmp_path_factory):
    environment = triton_environment(TRITON_CACHE_DIR=str(tmp_path_factory.mktemp("triton")))
    script = Path(__file__).with_name("triton_kernels.py")
    return json.loads(run(sys.executable, script, env=environment).stdout)


@pytest.fixture
def launch(simulator, triton_output):
    def launch(case, name, grid, *arguments, uses):
        ptx, shared = triton_output[case].values()
        assert [word for word in uses if word not in ptx] == []
        unused_scratch = [np.uint64(0)] * 2
        simulator.kernels(ptx)(name, grid, 128, *arguments, *unused_scratch, shared=shared)

    return launch


def softmax(x):
    shares = np.exp(x - x.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


@pytest.mark.parametrize(
    ("case", "dtype", "sums", "transposed", "uses"),
    [
        ("float16", np.float16, np.float32, False, ["m16n8k16", ".trans", "cp.async"]),
        ("float16 sums", np.float16, np.float16, True, ["f16.f16.f16.f16", "ldmatrix"]),
        ("bfloat16", bfloat16, np.float32, True, ["bf16.bf16", "ldmatrix", "cp.async"]),
        ("float32", np.float32, np.float32, False, ["m16n8k8", "tf32"]),
        ("int8", np.int8, np.int32, True, ["m16n8k32"]),
    ],
)
def test_products(simulator, launch, case, dtype, sums, transposed, uses):
    m, n, k = 80, 48, 144
    a, b = RANDOM.integers(-3, 4, (m, k)), RANDOM.integers(-3, 4, (k, n))
    operands = [simulator.array(x.astype(dtype)) for x in (a, b.T if transposed else b)]
    c = simulator.empty((m, n), sums)
    launch(case, "matmul", (2, 2), *operands, c, *np.int32([m, n, k]), uses=uses)
    np.testing.assert_array_equal(c.numpy(), a @ b)


@pytest.mark.parametrize(
    ("side", "turned"), [(16, False), (32, False), (32, True), (128, False), (128, True)]
)
def test_products_of_warpgroups(simulator, launch, side, turned):
    a, b = RANDOM.integers(-3, 4, (128, side)), RANDOM.integers(-3, 4, (side, side))
    operands = [simulator.array((x.T if turned else x).astype(np.float16)) for x in (a, b)]
    c = simulator.empty(a.shape, np.float32)
    launch(f"square {side} {turned}", "square", 1, *operands, c, uses=["wgmma"])
    np.testing.assert_array_equal(c.numpy(), a @ b @ b)


def test_an_operand_that_changes_under_a_warpgroup(simulator, triton_output):
    ptx, shared = triton_output["square 32 False"].values()
    commit = "wgmma.commit_group.sync.aligned;"
    ptx = ptx.replace(commit, f"{commit} bar.sync 0; st.shared.b32 [global_smem], 7;")
    arrays = [simulator.array(np.ones((128, 32), dtype)) for dtype in ("f2", "f2", "f4")]
    simulator.kernels(ptx)("square", 1, 128, *arrays, *[np.uint64(0)] * 2, shared=shared)
    with pytest.raises(DeviceError, match="offset 0 of shared memory changed under a wgmma"):
        simulator.synchronize()


def test_attention(simulator, launch):
    q, k, v = RANDOM.normal(0, 0.6, (3, 128, 32)).astype(np.float16).astype(float)
    inputs = [simulator.array(x.astype(np.float16)) for x in (q, k, v)]
    out = simulator.empty(q.shape, np.float16)
    launch("attention", "attention", 2, *inputs, out, np.int32(128), uses=["mma", "shfl"])
    np.testing.assert_allclose(out.numpy(), softmax(q @ k.T) @ v, atol=2e-3)


def test_reductions_scans_and_atomics(simulator, launch):
    x = RANDOM.normal(size=(5, 784)).astype(bfloat16)
    shares, running = (simulator.empty(x.shape, np.float32) for _ in range(2))
    peaks, total = simulator.empty(5, np.int32), simulator.array(np.zeros(784, np.float32))
    arguments = simulator.array(x), shares, running, peaks, total, np.int32(784)
    launch("rows", "row_statistics", 5, *arguments, uses=["shfl.sync.up", "atom"])
    x = x.astype(float)
    np.testing.assert_allclose(shares.numpy(), softmax(x), rtol=1e-5)
    np.testing.assert_allclose(running.numpy(), x.cumsum(1), atol=1e-4)
    np.testing.assert_array_equal(peaks.numpy(), x.argmax(1))
    np.testing.assert_allclose(total.numpy(), x.sum(0), atol=1e-5)
