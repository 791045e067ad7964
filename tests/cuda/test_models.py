"""Small models with the zoo's kinds of graph, wholly on the GPU, against eager PyTorch."""

import json
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import zoo
from edgekern.errors import CUDACompileError, DeclarationError, KernelError
from edgekern.graph.crossing import Crossing, runs_on_host
from support.compiled import Program, assert_close, compiled
from support.exported import stored_program
from support.gpu import has_card, require_nvcc, toolkit_folder
from support.tools import ENVIRONMENT, ROOT, edgekern, run, write


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.block = nn.Embedding(19, 32), zoo.DecoderBlock(32, 16, 1, 40)
        self.register_buffer("angles", torch.outer(torch.arange(5.0), torch.rand(8)).repeat(1, 2))

    def forward(self, ids):
        return self.block(self.embed(ids), self.angles.cos(), self.angles.sin())


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.norm = nn.Linear(16, 16), nn.LayerNorm(16)

    def forward(self, x, mask):
        heads = x.unflatten(-1, (2, 8)).transpose(1, 2)
        attended = F.scaled_dot_product_attention(heads, heads, heads, mask[:, None, None] > 0)
        return self.norm(x + F.gelu(self.inner(attended.transpose(1, 2).flatten(2))))


def images():
    block = nn.Sequential(zoo.conv(8, 8, 3, groups=8, act=nn.ReLU6), zoo.conv(8, 8, 1, act=None))
    layers = [zoo.conv(3, 8, 3, 2), nn.MaxPool2d(3, 2, 1), zoo.Residual(block, act=nn.ReLU())]
    return nn.Sequential(*layers, zoo.classifier(8, 5), nn.Softmax(-1)), (
        torch.randn(1, 3, 13, 11),
    )


def dense():
    layers = nn.Linear(12, 9), nn.BatchNorm1d(9), nn.ReLU(), nn.Linear(9, 12)
    return nn.Sequential(*layers), (torch.randn(1, 12),)


def decoder():
    return Decoder(), (torch.tensor([[3, 18, 0, 7, 3]]),)


def encoder():
    return Encoder(), (torch.randn(1, 7, 16), (torch.arange(7) < 5).long()[None])


def networks():
    made = {"images": images, "encoder": encoder, "images_half": images, "decoder_half": decoder}
    return {
        name: zoo.converted(zoo.calibrated(make), torch.half if "half" in name else torch.float)
        for name, make in made.items()
    }


@pytest.fixture(scope="module")
def path():
    return stored_program("networks", networks())


@pytest.fixture(scope="module")
def program(session_gpu, path):
    return Program(path, "cuda", "cuda_graphs=1")


@pytest.mark.parametrize("method", networks())
def test_launched_captured_and_replayed_on_new_data(program, method):
    module, example = networks()[method]
    calls = [[x.roll(turn, -1) for x in example] for turn in range(3)]
    outputs = program.calls([(method, inputs) for inputs in calls])
    for (ours,), inputs in zip(outputs, calls, strict=True):
        exact, arguments = zoo.converted((module, inputs), torch.float)
        assert ours.dtype == (np.float16 if "half" in method else np.float32)
        assert_close([ours.astype("f")], exact(*arguments), 3e-3 if "half" in method else 1e-5)


def test_they_are_fused_and_never_leave_the_device(program):
    model = program.compiled.model
    assert not any(runs_on_host(node) or isinstance(node, Crossing) for node in model.nodes())
    assert not program.compiled.uses_library
    launched = [node for node in program.nodes("images") if node in program.compiled.functions]
    assert len(launched) <= 7 < len(program.methods["images"].calls)
    assert program.compiled.files["model/model.cpp"].count("instance.replay(") == len(model.methods)


def test_an_index_out_of_range_fails_the_call(program):
    with pytest.raises(KernelError, match=r"aten::embedding.* InvalidArgument.*index"):
        program.call("decoder_half", torch.tensor([[3, 19, 0, 7, 3]]))


@pytest.fixture(scope="module")
def small():
    return stored_program("dense", {"forward": zoo.calibrated(dense)})


def test_run_gives_outputs_figures_and_a_profile(gpu, small, tmp_path):
    module, (x,) = zoo.calibrated(dense)
    np.savez(tmp_path / "in.npz", x.numpy())
    files = ("--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    flags = ("--target=cuda", "--name=model", "--repeat=3", "--profile", *files)
    figures = json.loads(edgekern("run", small, *flags, "--json").stdout)
    with np.load(tmp_path / "out.npz") as outputs:
        assert_close([outputs["arr_0"]], module(x))
    assert (figures["gpu"]["archs"], figures["gpu"]["cpu_steps"]) == ([gpu.arch], [])
    assert figures["runs"] == 3
    assert figures["latency_ms"] > 0
    assert figures["weight_bytes"] >= 4 * 2 * 12 * 9
    assert figures["arena_bytes"] > figures["activation_bytes"] > 0
    assert [step["ms"] > 0 for step in figures["steps"]] == [True, True]
    assert f"{figures['gpu']['name']}, without CUDA graphs" in edgekern("run", small, *flags).stdout


def test_run_refuses_a_card_that_is_too_old(gpu, small):
    said = edgekern("run", small, "--target=cuda", "--cuda-arch=999", status=1).stderr
    assert f"is sm_{gpu.arch}, but the model needs sm_999 or newer" in said


def test_run_without_a_card_says_so_and_compile_needs_none(small, tmp_path):
    require_nvcc()
    hidden = {**ENVIRONMENT, "CUDA_VISIBLE_DEVICES": ""}
    if not has_card():
        hidden.pop("LD_LIBRARY_PATH", None)
    command = (sys.executable, "-m", "edgekern")
    said = run(*command, "run", small, "--target=cuda", env=hidden, status=1).stderr
    assert "this machine has no usable NVIDIA GPU" in said
    run(*command, "compile", small, "--target=cuda", "-o", tmp_path, env=hidden)
    assert "CUDA_ARCHITECTURES 87 90 " in (tmp_path / "dense/CMakeLists.txt").read_text()


def test_the_flag_comes_before_the_target_file(small, tmp_path):
    file = str(write(tmp_path / "nano.yaml", "base: cuda\ncuda: {archs: [80]}\n"))
    assert compiled(small, file).job.target.gpu.archs == (80,)
    assert compiled(small, file, "cuda_arch=90,87").job.target.gpu.archs == (87, 90)


def test_a_gpu_that_is_too_old_is_refused(small, tmp_path):
    file = str(write(tmp_path / "xavier.yaml", "base: cuda\ncuda: {archs: [72]}\n"))
    with pytest.raises(DeclarationError, match="a number from 80 on"):
        compiled(small, file)
    header = ROOT / "kernels/cuda/scalar.h"
    command = require_nvcc(), "-E", "-x=cu", "-arch=sm_75", f"-I{ROOT / 'kernels'}", header
    assert "need sm_80 or newer" in run(*command, status=None).stderr


def test_a_failed_build_is_a_cuda_compile_error(gpu, small, tmp_path):
    source = write(tmp_path / "broken.cu", "__global__ void broken() { undeclared(); }\n")
    with pytest.raises(CUDACompileError, match="undeclared"):
        Program(small, "cuda", sources=(str(source),), is_observed=True)


def test_a_standalone_folder_builds_for_both_architectures(small, tmp_path):
    edgekern("compile", small, "--target=cuda", "--standalone", "-o", tmp_path)
    run("make", "-C", tmp_path / "dense", f"CUDA_HOME={toolkit_folder()}")
    library = (tmp_path / "dense/libdense.a").read_bytes()
    assert all(text in library for text in (b"dense_forward", b"-arch sm_87", b"-arch sm_90"))
