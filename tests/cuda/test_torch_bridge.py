"""`edgekern.torch` with CUDA tensors. It needs a card, and a PyTorch that can use it."""

import pytest
import torch

from edgekern.errors import KernelError
from edgekern.torch import check_kernels, load_library
from support.cuda_registries import PROJECT, built_registries
from support.transformer import CASES, assert_matches

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a card")


@pytest.fixture(scope="module")
def ops(shared_folder):
    build = built_registries(shared_folder)
    load_library(PROJECT / "ops.yaml", kernels=build / "libuser_ops.so")
    load_library("builtin", kernels=build / "libfused_ops.so")
    return torch.ops.gpu_test


@pytest.mark.parametrize("name", CASES)
def test_the_fused_operators(ops, name):
    torch.manual_seed(0)
    for arguments in CASES[name](torch.bfloat16):
        made = getattr(torch.ops.edgekern, name)(
            *(a.cuda() if torch.is_tensor(a) else a for a in arguments)
        )
        results = made.cpu() if torch.is_tensor(made) else [part.cpu() for part in made]
        assert_matches(name, arguments, results, on_cuda=True)


def test_a_kernel_runs_on_the_current_stream(ops):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.zeros(500, device="cuda")
        torch.cuda._sleep(100_000_000)
        x += torch.arange(500, device="cuda")
        # Not dense, so the call begins with a copy.
        result = ops.reverse(x[::2])
    stream.synchronize()
    assert result.tolist() == list(range(498, -1, -2))


def test_a_call_can_be_captured_in_a_graph(ops):
    x, graph = torch.zeros(100, device="cuda"), torch.cuda.CUDAGraph()
    ops.reverse(x)
    with torch.cuda.graph(graph):
        result = ops.reverse(x)
    x.copy_(torch.arange(100))
    graph.replay()
    assert result.tolist() == list(range(99, -1, -1))


def test_a_returned_tensor_is_copied_on_its_device(ops):
    x = torch.randn(2, 3, 4, 5, device="cuda").to(memory_format=torch.channels_last)
    result = ops.same(x)
    assert result.data_ptr() != x.data_ptr()
    assert torch.equal(result, x)


def test_tensors_on_two_devices_are_refused(ops):
    with pytest.raises(KernelError, match="'maybe' is on cpu, but the first tensor is on cuda"):
        ops.mark([torch.ones(1, device="cuda")], torch.ones(1))


def test_check_kernels(ops):
    example = (torch.Size([77]),)
    assert check_kernels("gpu_test::reverse", lambda x, _: x.flip(0), example, device="cuda")
    with pytest.raises(AssertionError, match="differs"):
        check_kernels("gpu_test::reverse", lambda x, _: x, example, device="cuda")
