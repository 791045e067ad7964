"""The CUDA forms of yaml/builtin/transformer.yaml, as CMake builds them."""

import re

import ml_dtypes
import numpy as np
import pytest
import torch

from support.cuda_registries import ARCHITECTURES, Caller, built_registries
from support.disassembly import machine_code, spilling
from support.gpu import DeviceArray
from support.transformer import CASES, DTYPES, assert_matches


@pytest.fixture(scope="module")
def library(shared_folder):
    return built_registries(shared_folder) / "libfused_ops.so"


@pytest.fixture(scope="module")
def call(library, session_gpu):
    return Caller("builtin", library)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def to_device(gpu, tensor):
    """Keeps the dim order."""
    order = sorted(range(tensor.dim()), key=lambda dim: -tensor.stride(dim))
    dense = tensor.permute(order).contiguous()
    is_brain = tensor.dtype == torch.bfloat16
    array = gpu.array(
        dense.view(torch.int16).numpy().view(ml_dtypes.bfloat16) if is_brain else dense
    )
    return DeviceArray(array._memory, array._layout.transpose(np.argsort(order)))


def to_host(array, dtype):
    return torch.from_numpy(array.numpy().astype(np.float32)).to(dtype)


def results_of(call, gpu, name, arguments):
    passed = [to_device(gpu, a) if torch.is_tensor(a) else a for a in arguments]
    shape = arguments[0].shape
    if name == "attention":
        shape = (*shape[:-1], arguments[2].shape[-1])
    outs = [gpu.empty(shape, passed[0].dtype) for _ in range(1 + name.endswith("norm"))]
    call(f"edgekern::{name}.out", *passed, *outs)
    results = [to_host(out, arguments[0].dtype) for out in outs]
    return results if len(results) > 1 else results[0]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", CASES)
def test_against_float64(call, gpu, name, dtype):
    for arguments in CASES[name](dtype):
        assert_matches(name, arguments, results_of(call, gpu, name, arguments), on_cuda=True)


def test_tensors_that_start_at_an_odd_address(call, gpu):
    gate, up = torch.randn(2, 65).half()
    out = gpu.empty(65, np.float16)[1:]
    call("edgekern::swiglu.out", to_device(gpu, gate)[1:], to_device(gpu, up)[1:], out)
    assert_matches("swiglu", (gate[1:], up[1:]), to_host(out, torch.float16))


def test_a_norm_can_overwrite_both_its_inputs(call, gpu):
    arguments = (*torch.randn(2, 3, 5000), torch.randn(5000))
    x, residual, weight = (to_device(gpu, tensor) for tensor in arguments)
    call("edgekern::add_rms_norm.out", x, residual, weight, 1e-5, x, residual)
    results = [to_host(array, torch.float32) for array in (x, residual)]
    assert_matches("add_rms_norm", (*arguments, 1e-5), results)


@pytest.mark.parametrize(
    ("name", "inputs", "settings", "outputs"),
    [
        ("add_rms_norm", [(1, 4096), (1, 4096), (4096,)], [1e-5], 2),
        ("add_layer_norm", [(1, 4096), (1, 4096), (4096,), (4096,)], [1e-5], 2),
        ("masked_softmax", [(1, 4096)], [None, 1.0], 1),
        ("bias_gelu", [(1, 4096), (4096,)], ["none"], 1),
        ("swiglu", [(1, 4096), (1, 4096)], [], 1),
        ("rope", [(1, 4096), (1, 2048), (1, 2048)], [False], 1),
        ("rope", [(1, 4096), (1, 2048), (1, 2048)], [True], 1),
    ],
)
def test_a_row_moves_each_byte_once_in_whole_sectors(
    call, simulator, name, inputs, settings, outputs
):
    shapes = [*inputs, *[inputs[0]] * outputs]
    arrays = [simulator.array(np.ones(shape, ml_dtypes.bfloat16)) for shape in shapes]
    with simulator.counting() as counts:
        call(f"edgekern::{name}.out", *arrays[: len(inputs)], *settings, *arrays[len(inputs) :])
    assert counts.launches == 1
    assert counts.global_bytes == 32 * counts.global_sectors == 2 * sum(map(np.prod, shapes))


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_machine_code(library, arch):
    # ptxas gives up a few words of its own accord, where that lets one more block be resident.
    spills = spilling(library, arch)
    assert len(spills) <= 4, spills
    assert max(spills.values(), default=0) <= 32, spills
    kernels = machine_code(library, arch)
    aligned = {name: " ".join(opcodes) for name, opcodes in kernels.items() if "_aligned" in name}
    assert 2 * len(aligned) == len(kernels)
    for name, code in aligned.items():
        assert re.search(r"\bLDG(STS)?\.\S*128", code), name
        assert all(".128" in store for store in re.findall(r"\bSTG\S*", code)), name
        # Attention reads its mask element by element, and a bool mask is as narrow as it is.
        if not re.search("attention|softmax", name):
            # A thread's 16 bytes of interleaved pairs go with 8 of cosines, and 8 of sines.
            wide = r"\.(64|128)" if "rope" in name else r"\.128"
            assert all(re.search(wide, load) for load in re.findall(r"\bLDG\.\S*", code)), name

    attention = [code for name, code in aligned.items() if "attention" in name]
    assert all("LDGSTS" in code for code in attention)
    # All but the one for float32.
    assert sum(bool(re.search(r"\bHG?MMA", code)) for code in attention) == len(attention) - 1 > 0
