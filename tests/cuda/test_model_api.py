"""edgekern_add_model for a GPU, a library's CUDA kernel in it, and the C API."""

import ctypes
import shutil

import numpy as np
import pytest
import torch
from torch import nn

from support.compiled import Function, assert_close
from support.exported import stored_program
from support.gpu import require_nvcc
from support.tools import cmake_configure, run, write

OPS = """
- op: tanh.out
  signature: edgekern
  kernels:
    - arg_meta: {self: [Float, contiguous], out: [Float, contiguous]}
      kernel_name: my::halve
      device: CUDA
"""
KERNELS = """
#include <edgekern/cuda.h>
#include <edgekern/kernel.h>

using namespace edgekern;

__global__ void halve_each(const float* x, float* out) { out[threadIdx.x] = x[threadIdx.x] / 2; }

namespace my::native {

Tensor& halve(KernelContext& context, const Tensor& x, Tensor& out) {
  halve_each<<<1, static_cast<unsigned>(x.numel()), 0, cuda_stream(context)>>>(
      x.const_data_ptr<float>(), out.mutable_data_ptr<float>());
  return out;
}

}  // namespace my::native
"""
HEAD = """
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES C CXX)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Werror>")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(edgekern CONFIG REQUIRED)
"""
# By file, since the target itself brings the CPU library, which is slow to build and not needed.
PROJECT = f"""{HEAD}
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
edgekern_add_model(kws MODEL "the model.pte" YAML ops.yaml SOURCES kernels.cu TARGET cuda
                   SET cuda_graphs=1)
add_library(app MODULE app.c)
add_dependencies(app kws)
set_target_properties(app PROPERTIES C_STANDARD 99 LINKER_LANGUAGE CXX)
target_include_directories(app PRIVATE "$<TARGET_PROPERTY:kws,INTERFACE_INCLUDE_DIRECTORIES>")
target_link_libraries(app PRIVATE "$<TARGET_FILE:kws>" edgekern::runtime edgekern::cudart
                                  edgekern::cublaslt)
"""
APP = """
#include <cuda_runtime_api.h>
#include <kws/model.h>

const size_t arena_bytes = KWS_ARENA_BYTES(1);

edgekern_status start(kws_model* model, void* arena, size_t bytes, cudaStream_t stream) {
  const edgekern_resources resources = {.stream = stream};
  return kws_init(model, arena, bytes, &resources);
}

edgekern_status boxed(kws_model* model, void* ids, void* scores, edgekern_device device) {
  const int32_t sizes[] = {3, 8};
  edgekern_tensor x = {.data = ids, .sizes = sizes, .dim = 1, .dtype = EDGEKERN_DTYPE_LONG};
  edgekern_tensor y = {.data = scores, .sizes = sizes, .dim = 2, .dtype = EDGEKERN_DTYPE_FLOAT};
  edgekern_value in = {EDGEKERN_TAG_TENSOR, {&x}}, out = {EDGEKERN_TAG_TENSOR, {&y}};
  x.device = y.device = device;
  return kws_call(model, "forward", &in, 1, &out, 1);
}
"""
INVALID_ARGUMENT, NO_MEMORY, DEVICE_MISMATCH, DEVICE_FAILURE = 0x12, 0x21, 0x83, 0x84
IDS = np.array([4, 0, 9])


class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embed, self.linear = nn.Embedding(10, 8), nn.Linear(8, 8)
        self.requires_grad_(False)

    def forward(self, ids):
        return self.linear(self.embed(ids))


class Total(Scorer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3, 8))

    def forward(self, ids):
        return self.total.add_(super().forward(ids).tanh()) * 1


def product(a, b):
    """Large enough for cuBLASLt."""
    return (a @ b).sum(0)


class Status(ctypes.Structure):
    _fields_ = (
        ("error", ctypes.c_int32),
        ("message", ctypes.c_char_p),
        ("argument", ctypes.c_int32),
        ("scratch_peak", ctypes.c_size_t),
    )


class Instance:
    def __init__(self, library, gpu):
        self.library, self.gpu, self.model = library, gpu, ctypes.pointer(ctypes.c_void_p())
        self.size = ctypes.c_size_t.in_dll(library, "arena_bytes").value
        self.arena, self.stream = gpu.empty(self.size + 1, np.uint8)[1:], gpu.stream()

    def __call__(self, name, *arguments):
        function = getattr(self.library, name)
        function.restype = None if name == "kws_release" else Status
        words = [ctypes.c_int64(word) if isinstance(word, int) else word for word in arguments]
        return function(self.model, *words)

    def start(self):
        return self("start", self.arena, self.size, self.stream)

    def result(self, method, ids, out=None):
        ids, out = self.gpu.array(ids), out or self.gpu.empty((3, 8), "f")
        assert self(method, ids, out).error == self("kws_wait").error == 0
        return [out.numpy()]


def scores(ids):
    return Scorer()(torch.tensor(ids))


@pytest.fixture(scope="module")
def library(session_gpu, tmp_path_factory):
    source = tmp_path_factory.mktemp("my project")
    files = {"CMakeLists.txt": PROJECT, "ops.yaml": OPS, "kernels.cu": KERNELS, "app.c": APP}
    for name, text in files.items():
        write(source / name, text)
    example = (torch.tensor(IDS),)
    methods = {"forward": (Scorer(), example), "reset": (Total(), example)}
    methods["product"] = (Function(product), (torch.ones(64, 512), torch.ones(512, 512)))
    shutil.copy(stored_program("scorer", methods), source / "the model.pte")
    build = source / "build"
    cmake_configure(source, build, f"-DCMAKE_CUDA_ARCHITECTURES={session_gpu.arch}")
    run("cmake", "--build", build, "--target", "app")
    assert f"(sm_{session_gpu.arch})" in (build / "kws_generated/kws/model.h").read_text()
    return ctypes.CDLL(str(build / "libapp.so"))


@pytest.fixture
def make(library, gpu):
    made = []
    yield lambda: made.append(Instance(library, gpu)) or made[-1]
    for each in made:
        each("kws_release")


@pytest.fixture
def instance(make):
    made = make()
    assert made.start().error == 0
    return made


@pytest.mark.long
def test_a_librarys_kernel_serves_and_each_instance_has_its_own_buffers(make, instance):
    other = make()
    assert other.start().error == 0
    for count in (1, 2, 3):
        assert_close(instance.result("kws_reset_method", IDS), scores(IDS) / 2 * count)
    assert instance("kws_reset").error == 0
    assert_close(instance.result("kws_reset_method", IDS), scores(IDS) / 2)
    # The weights outlast the instance that uploaded them.
    instance("kws_release")
    assert_close(other.result("kws_reset_method", IDS), scores(IDS) / 2)


def test_cublas_in_a_graph(instance, gpu):
    a, b = torch.randn(64, 512), torch.randn(512, 512)
    tensors = gpu.array(a.numpy()), gpu.array(b.numpy()), gpu.empty(512, "f")
    assert instance("kws_product", *tensors).error == 0
    gpu.call("cudaMemsetAsync", tensors[-1], 0xFF, 2048, instance.stream)
    assert instance("kws_product", *tensors).error == 0
    assert_close([tensors[-1].numpy()], product(a, b))


def test_wrong_calls_are_refused_before_any_launch(make, instance, gpu):
    ids, out, wide = gpu.array(IDS), gpu.empty((3, 8), "f"), gpu.empty(25, "f")
    assert instance("kws_forward", 0, out).error == DEVICE_MISMATCH
    status = instance("kws_forward", ids, wide[1:])
    assert (status.error, status.argument) == (INVALID_ARGUMENT, 1)
    assert b"multiple of 16" in status.message
    assert instance("boxed", ids, out, 0).error == DEVICE_MISMATCH
    assert instance("boxed", ids, out, 1).error == 0
    assert_close([out.numpy()], scores(IDS))

    short = make()
    assert short("start", short.arena, short.size - 1, 0).message.startswith(b"the arena needs")
    assert short("kws_forward", ids, out).message == b"kws_init must succeed first"


def test_host_memory_is_refused(simulator, make, instance):
    host, other = np.zeros(instance.size, np.int64), make()
    address = ctypes.c_void_p(host.ctypes.data)
    assert other("start", address, other.size, 0).error == DEVICE_MISMATCH
    assert instance("kws_forward", address, simulator.empty(24, "f")).error == DEVICE_MISMATCH


def test_bad_data_comes_back_from_the_wait_once(instance, gpu):
    ids, out = gpu.array([4, 10, 9]), gpu.empty((3, 8), "f")
    for _ in range(3):
        assert instance("kws_forward", ids, out).error == 0
        status = instance("kws_wait")
        assert (status.error, b"index" in status.message) == (INVALID_ARGUMENT, True)
    assert_close(instance.result("kws_forward", IDS), scores(IDS))


def test_a_call_neither_waits_nor_allocates_and_is_one_graph(simulator, instance):
    ids, outs = simulator.array(IDS), [simulator.empty((3, 8), "f") for _ in range(2)]
    with simulator.counting() as counts:
        for out in outs * 4:
            assert instance("kws_forward", ids, out).error == 0
    assert (counts.graph_launches, counts.allocations, counts.synchronizations) == (6, 0, 0)


def test_more_addresses_than_graphs_are_kept(instance, gpu):
    ids, outs = gpu.array(IDS), [gpu.empty((3, 8), "f") for _ in range(11)]
    for out in outs * 2:
        assert [instance("kws_forward", ids, out).error for _ in range(2)] == [0, 0]
    assert_close([out.numpy() for out in outs], [scores(IDS)] * len(outs))


def test_the_caller_can_capture_a_method(instance, gpu):
    instance.result("kws_forward", IDS)
    ids, out = gpu.array(IDS[::-1]), gpu.empty((3, 8), "f")
    graph, ready = ctypes.c_void_p(), ctypes.c_void_p()
    gpu.call("cudaStreamBeginCapture", instance.stream, 0)
    errors = [instance("kws_forward", ids, out).error for _ in range(3)]
    gpu.call("cudaStreamEndCapture", instance.stream, ctypes.byref(graph))
    assert errors == [0, 0, 0]
    gpu.call("cudaGraphInstantiateWithFlags", ctypes.byref(ready), graph, 0)
    gpu.call("cudaGraphLaunch", ready, instance.stream)
    assert_close([out.numpy()], scores(IDS[::-1].copy()))


@pytest.mark.parametrize(
    ("function", "code", "error"),
    [
        ("cudaHostAlloc", 2, NO_MEMORY),
        ("cudaMalloc", 2, NO_MEMORY),
        ("cudaMemcpyAsync", 1, DEVICE_FAILURE),
        ("cudaMemsetAsync", 1, DEVICE_FAILURE),
        ("cublasLtCreate", 1, DEVICE_FAILURE),
        ("cublasLtMatmulAlgoGetHeuristic", 15, DEVICE_FAILURE),
    ],
)
def test_a_failed_start_can_be_tried_again(simulator, make, function, code, error):
    instance = make()
    simulator.fail(function, code)
    status = instance.start()
    assert (status.error, bool(status.message)) == (error, True)
    assert instance.start().error == 0
    assert_close(instance.result("kws_forward", IDS), scores(IDS))


@pytest.mark.parametrize("function", ["cudaGraphInstantiate", "cudaGraphLaunch"])
def test_a_failed_graph_fails_only_its_call(simulator, instance, function):
    ids, out = simulator.array(IDS), simulator.empty((3, 8), "f")
    simulator.fail(function, 1)
    errors = [instance("kws_forward", ids, out).error for _ in range(3)]
    assert errors == [0, DEVICE_FAILURE, 0]
    assert_close([out.numpy()], scores(IDS))


def test_architectures_that_are_no_numbers_are_refused(tmp_path):
    require_nvcc()
    write(tmp_path / "orin.yaml", "base: cuda\n")
    write(tmp_path / "CMakeLists.txt", HEAD + "edgekern_add_model(m MODEL m.pte TARGET orin.yaml)")
    with pytest.raises(AssertionError, match="must list numbers"):
        cmake_configure(tmp_path, tmp_path / "build", "-DCMAKE_CUDA_ARCHITECTURES=native")
