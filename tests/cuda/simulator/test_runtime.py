"""The stand-in runtime is as unforgiving as CUDA may be: in order, in capture and in errors."""

import ctypes

import numpy as np
import pytest

from support.gpu import DeviceError

DEFAULT_DIRECTION, TO_DEVICE, THREAD_LOCAL = 4, 1, 1


@pytest.fixture
def cuda(simulator):
    return Calls(simulator)


class Calls:
    def __init__(self, device):
        self.device, self.call, self.stream = device, device.call, device.stream

    def make(self, function, *arguments):
        handle = ctypes.c_void_p()
        self.call(function, ctypes.byref(handle), *arguments)
        return handle

    def cell(self, value):
        return self.device.array(np.uint8([value]))

    def copy(self, target, source, stream):
        self.call("cudaMemcpyAsync", target, source, 1, DEFAULT_DIRECTION, stream)

    def fill(self, target, value, stream):
        self.call("cudaMemsetAsync", target, value, 1, stream)

    def order(self, first, then):
        event = self.make("cudaEventCreate")
        self.call("cudaEventRecord", event, first)
        self.call("cudaStreamWaitEvent", then, event, 0)

    def capture(self):
        stream = self.stream()
        self.call("cudaStreamBeginCapture", stream, THREAD_LOCAL)
        return stream

    def end_capture(self, stream):
        graph = ctypes.c_void_p()
        self.call("cudaStreamEndCapture", stream, ctypes.byref(graph))
        return self.make("cudaGraphInstantiate", graph, 0)


@pytest.mark.parametrize(("waits", "seen"), [(True, 2), (False, 1)])
def test_a_missing_wait_reads_old_data(cuda, waits, seen):
    producer, consumer, buffer, result = cuda.stream(), cuda.stream(), cuda.cell(1), cuda.cell(0)
    cuda.fill(buffer, 2, producer)
    if waits:
        cuda.order(producer, consumer)
    cuda.copy(result, buffer, consumer)
    assert result.numpy() == [seen]


@pytest.mark.parametrize(("waits", "seen"), [(True, 1), (False, 2)])
def test_a_buffer_that_is_reused_too_soon_is_overwritten(cuda, waits, seen):
    producer, consumer, buffer, result = cuda.stream(), cuda.stream(), cuda.cell(1), cuda.cell(0)
    cuda.copy(result, buffer, consumer)
    if waits:
        cuda.order(consumer, producer)
    cuda.fill(buffer, 2, producer)
    cuda.order(producer, consumer)
    assert result.numpy() == [seen]


@pytest.mark.parametrize(("pinned", "seen"), [(True, 2), (False, 1)])
def test_pinned_memory_is_read_late(cuda, pinned, seen):
    host = ctypes.c_uint8()
    if pinned:
        host = ctypes.c_uint8.from_address(cuda.make("cudaMallocHost", 1).value)
    host.value, result = 1, cuda.cell(0)
    cuda.copy(result, ctypes.byref(host), cuda.stream())
    host.value = 2
    assert result.numpy() == [seen]


def test_a_graph_runs_at_each_launch_and_not_before(cuda):
    source, middle, result, side = cuda.cell(1), cuda.cell(0), cuda.cell(0), cuda.stream()
    stream = cuda.capture()
    cuda.order(stream, side)
    cuda.copy(middle, source, side)
    cuda.order(side, stream)
    cuda.copy(result, middle, stream)
    graph = cuda.end_capture(stream)
    assert result.numpy() == [0]
    for value in (5, 6):
        cuda.fill(source, value, stream)
        with cuda.device.counting() as counts:
            cuda.call("cudaGraphLaunch", graph, stream)
        assert (result.numpy(), counts.graph_launches, counts.copied_bytes) == ([value], 1, 2)


@pytest.mark.parametrize(
    ("deed", "error"),
    [
        (lambda cuda, _: cuda.make("cudaMalloc", 1), "Unsupported"),
        (lambda cuda, stream: cuda.call("cudaStreamSynchronize", stream), "Unsupported"),
        (lambda cuda, _: cuda.call("cudaDeviceSynchronize"), "Unsupported"),
        (lambda cuda, stream: cuda.order(cuda.stream(), stream), "Isolation"),
        (lambda cuda, stream: cuda.order(stream, 0), "Implicit"),
    ],
)
def test_what_a_capture_forbids(cuda, deed, error):
    stream = cuda.capture()
    with pytest.raises(DeviceError, match=f"cudaErrorStreamCapture{error}"):
        deed(cuda, stream)
    with pytest.raises(DeviceError, match="cudaErrorStreamCaptureInvalidated"):
        cuda.end_capture(stream)


def test_a_fork_must_be_joined(cuda):
    cell, side, stream = cuda.cell(0), cuda.stream(), cuda.capture()
    cuda.order(stream, side)
    cuda.fill(cell, 1, side)
    with pytest.raises(DeviceError, match="cudaErrorStreamCaptureUnjoined"):
        cuda.end_capture(stream)


def test_bad_copies(cuda):
    cell, other = cuda.cell(0), cuda.cell(0)
    with pytest.raises(DeviceError, match="2 bytes are out of bounds"):
        cuda.call("cudaMemcpy", cell, other, 2, DEFAULT_DIRECTION)
    with pytest.raises(DeviceError, match="do not match the direction"):
        cuda.call("cudaMemcpy", cell, other, 1, TO_DEVICE)


def test_memory_that_is_freed_before_its_use(cuda):
    first, second, memory = cuda.stream(), cuda.stream(), cuda.make("cudaMalloc", 1)
    cuda.fill(memory, 0, first)
    cuda.call("cudaFreeAsync", memory, second)
    with pytest.raises(DeviceError, match="cudaErrorIllegalAddress"):
        cuda.device.synchronize()


def test_a_planted_failure_happens_once(cuda):
    cuda.device.fail("cudaMalloc", 2, after=1)
    cuda.cell(0)
    with pytest.raises(DeviceError, match="cudaErrorMemoryAllocation"):
        cuda.cell(0)
    assert cuda.cell(3).numpy() == [3]
