"""Users' CUDA kernels, built by CMake and called through a registry."""

import numpy as np
import pytest

from edgekern.errors import KernelError
from support.cuda_registries import ARCHITECTURES, PROJECT, Caller, built_registries
from support.disassembly import spilling
from support.tools import ROOT, edgekern, run, write

OUT_OF_MEMORY, LAUNCH_OUT_OF_RESOURCES = 2, 701
VALUES = np.arange(1, 151, dtype=np.float32)


@pytest.fixture(scope="module")
def build(shared_folder):
    return built_registries(shared_folder)


@pytest.fixture(scope="module")
def call(build, session_gpu):
    return Caller(PROJECT / "ops.yaml", build / "libuser_ops.so")


def test_the_example_prints_what_its_readme_shows(build, gpu):
    printed = run(build / "example/cuda_example").stdout
    assert printed.startswith("300 of 300")
    assert printed in (ROOT / "examples/cuda/README.md").read_text()


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_users_kernels_have_machine_code_without_spills(build, arch):
    assert not spilling(build / "example/cuda_example", arch)
    # That much holds what a failed assertion prints.
    assert max(spilling(build / "libuser_ops.so", arch).values(), default=0) <= 16


def test_the_tensors_device_picks_the_kernel(call, gpu):
    on_host, on_gpu = np.zeros(4, np.uint8), gpu.empty(4, np.uint8)
    call("gpu_test::mark.out", [on_host], None, on_host)
    call("gpu_test::mark.out", [], on_gpu, on_gpu)
    assert (on_host.tolist(), on_gpu.numpy().tolist()) == ([1] * 4, [2] * 4)


def test_a_device_mismatch_is_an_error(call, gpu):
    on_host, on_gpu = np.zeros(4, np.uint8), gpu.empty(4, np.uint8)
    for arguments in [
        ([on_gpu, on_host], None, on_gpu),
        ([on_gpu], on_host, on_gpu),
        ([on_gpu], on_gpu, on_host),
    ]:
        with pytest.raises(KernelError, match="DeviceMismatch: the tensors are not all on one"):
            call("gpu_test::mark.out", *arguments)
    with pytest.raises(KernelError, match="DeviceMismatch: no kernel runs on"):
        call("gpu_test::on_host.out", [], None, on_gpu)
    with pytest.raises(KernelError, match="DeviceMismatch: no kernel runs on"):
        call("gpu_test::reverse.out", VALUES, False, VALUES.copy())
    with pytest.raises(KernelError, match="DtypeUnsupported"):
        call("gpu_test::reverse.out", on_gpu, False, on_gpu)
    assert not on_host.any()


def test_a_returned_tensor_keeps_its_device(call, gpu):
    x = gpu.array(VALUES)
    result = call("gpu_test::same", x)
    assert (result.address, result.device.name) == (x.pointer, "CUDA")


def test_the_context_carries_the_stream(call, gpu):
    stream = gpu.stream()
    assert call("gpu_test::stream", stream=stream) == stream


@pytest.mark.parametrize("in_place", [False, True])
def test_a_python_kernel_is_queued_on_that_stream(call, gpu, in_place):
    stream, x, result = gpu.stream(), gpu.array(VALUES), np.zeros_like(VALUES)
    out = x if in_place else gpu.empty(x.shape, x.dtype)
    call("gpu_test::reverse.out", x, False, out, stream=stream)
    # Nothing but the stream orders this copy after the kernel.
    gpu.call("cudaMemcpyAsync", result.ctypes.data, out.pointer, result.nbytes, 2, stream)
    gpu.call("cudaStreamSynchronize", stream)
    np.testing.assert_array_equal(result, VALUES[::-1])


def test_a_call_neither_waits_nor_allocates(call, simulator):
    x, out = simulator.array(VALUES), simulator.array(VALUES)
    with simulator.counting() as counts:
        call("gpu_test::reverse.out", x, False, out)
    assert (counts.launches, counts.synchronizations, counts.allocations) == (1, 0, 0)


def test_assertions_fail_the_call_with_their_place(call, gpu):
    x, long = gpu.array(VALUES - 100), gpu.empty(1000, np.float32)
    with pytest.raises(KernelError, match=r"InvalidArgument: reverse.py:10: x must be positive"):
        call("gpu_test::reverse.out", x, True, gpu.empty(x.shape, x.dtype))
    with pytest.raises(KernelError, match=r"InvalidArgument: reverse.py:17: x is too long"):
        call("gpu_test::reverse.out", long, False, long)
    call("gpu_test::reverse.out", gpu.array(VALUES), True, x)
    np.testing.assert_array_equal(x.numpy(), VALUES[::-1])


@pytest.mark.parametrize(
    ("function", "code"),
    [
        ("cudaLaunchKernel", LAUNCH_OUT_OF_RESOURCES),
        ("cudaMallocAsync", OUT_OF_MEMORY),
        ("cudaMemcpyAsync", OUT_OF_MEMORY),
    ],
)
def test_a_cuda_failure_is_an_error_and_the_next_call_works(call, simulator, function, code):
    x = simulator.array(VALUES)
    simulator.fail(function, code)
    with pytest.raises(KernelError, match=r"DeviceFailure: \w+"):
        call("gpu_test::reverse.out", x, False, x)
    call("gpu_test::reverse.out", x, False, x)
    np.testing.assert_array_equal(x.numpy(), VALUES[::-1])


def test_a_cuda_stub_compiles(gpu, tmp_path):
    library = write(tmp_path / "ops.yaml", "- {op: cat.out, dispatch: {CUDA: my::cat}}")
    edgekern("stubs", library, "-o", tmp_path)
    gpu.build(tmp_path / "stub.o", "-c", f"-I{ROOT / 'runtime/include'}", tmp_path / "my_cat.cu")
    assert "my::native::cat(" in run("nm", "-C", tmp_path / "stub.o").stdout
