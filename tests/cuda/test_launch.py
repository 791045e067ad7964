"""`kernel[grid](...)` on arrays that are on a GPU."""

import logging

import numpy as np
import pytest

import edgekern
import edgekern.language as tl
from edgekern.errors import CppCompileError, CUDACompileError, KernelError, LaunchError
from support.tools import write


@edgekern.jit
def axpy(x, y, n, stride, a, BLOCK: tl.constexpr, MASKED: tl.constexpr = True):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = i < n if MASKED else None
    tl.store(y + i, a * tl.load(x + i * stride, mask) + tl.load(y + i, mask), mask)


X, Y = np.random.default_rng(0).standard_normal((2, 3000), np.float32)


def expect(found, x, y):
    np.testing.assert_allclose(found, 1.5 * x.astype(np.float64) + y, atol=1e-6)


def test_sizes_views_and_unaligned_arrays(gpu, caplog):
    caplog.set_level(logging.DEBUG)
    with edgekern.config.patch(unbacked_sources=None, dynamic_sources="n"):
        for view, n in [(slice(None), 2048), (slice(None), 16), (slice(1, None, 2), 1001)]:
            y = gpu.array(Y)
            axpy[(4,)](gpu.array(X)[view], y, n, view.step or 1, 1.5, 512, num_warps=2)
            expect(y.numpy()[:n], X[view][:n], Y[:n])
            np.testing.assert_array_equal(y.numpy()[n:], Y[n:])
    (_, second) = (text for text in dict.fromkeys(caplog.messages) if text.startswith("compiling"))
    assert "unaligned float32[] on GPU 0" in second
    assert "of any multiple of 16 from 0 up to" in second


@edgekern.jit
def wrapped(x, y, start, N: tl.constexpr):
    i = tl.arange(0, 256)
    tl.store(y + i, tl.load(x + N + (start + i) % N))


def test_an_argument_that_turns_negative_gets_another_form(gpu):
    with edgekern.config.patch(unbacked_sources=None, dynamic_sources="start"):
        for start in (32, -32):
            wrapped[(1,)](gpu.array(X), y := gpu.array(Y), start, 16, num_warps=1)
            wanted = X[16 + np.fmod(start + np.arange(256), 16)]
            np.testing.assert_array_equal(y.numpy()[:256], wanted)


class OnStream:
    def __init__(self, array, stream):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | {"stream": stream}


def test_it_runs_on_the_stream_that_an_array_names(gpu):
    stream, x, y = gpu.stream(), gpu.array(X), gpu.empty(Y.shape, Y.dtype)
    source = gpu.array(Y)
    gpu.call("cudaMemcpyAsync", y, source, Y.nbytes, 3, stream)
    axpy[(6,)](x, OnStream(y, stream), Y.size, 1, 1.5, 512)
    gpu.call("cudaStreamSynchronize", stream)
    expect(y.numpy(), X, Y)


def test_a_checked_launch_names_the_stray_access(gpu):
    with pytest.raises(KernelError, match=r"out-of-bounds load in program \(5, 0, 0\).* of 'x'"):
        axpy[(6,)](gpu.array(X), gpu.array(Y), 0, 1, 1.5, 512, False, checked=True)


def test_autotune_leaves_no_trace_of_its_trials(gpu):
    configs = [edgekern.Config({"BLOCK": 512}, num_warps=warps) for warps in (2, 4)]
    y = gpu.array(Y)
    edgekern.autotune(configs, ["n"])(axpy)[(6,)](gpu.array(X), y, Y.size, 1, 1.5)
    expect(y.numpy(), X, Y)


def test_wrong_launches(gpu):
    x = gpu.array(X)
    with pytest.raises(LaunchError, match="'x' is on GPU 0, but 'y' is on the CPU"):
        axpy[(1,)](x, Y.copy(), 1, 1, 1.5, 512)
    with pytest.raises(LaunchError, match="num_warps is 3"):
        axpy[(1,)](x, gpu.array(Y), 1, 1, 1.5, 512, num_warps=3)


def test_a_failed_build(gpu, tmp_path):
    header = write(tmp_path / "broken.h", "#ifdef __CUDACC_VER_MAJOR__\n#error planted\n#endif\n")
    with (
        edgekern.config.patch(cuda_compiler=f"nvcc -include {header}"),
        pytest.raises(CUDACompileError, match="planted") as raised,
    ):
        axpy[(1,)](gpu.array(X), gpu.array(Y), 1, 1, 1.5, 512)
    assert isinstance(raised.value, CppCompileError)


def test_a_refused_launch_is_an_error(simulator):
    x, y = simulator.array(X), simulator.array(Y)
    simulator.fail("cudaLaunchKernel", 701)
    with pytest.raises(KernelError, match="axpy: "):
        axpy[(6,)](x, y, Y.size, 1, 1.5, 512)


def test_torch_tensors_on_a_stream_and_in_a_graph(gpu):
    if gpu.simulated:
        pytest.skip("torch needs a card")
    import torch

    x, y = (torch.from_numpy(array).cuda() for array in (X, Y))
    axpy[(6,)](x, y.clone(), Y.size, 1, 1.5, 512)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        axpy[(6,)](x, y, Y.size, 1, 1.5, 512)
    np.testing.assert_array_equal(y.cpu().numpy(), Y)
    graph.replay()
    expect(y.cpu().numpy(), X, Y)
