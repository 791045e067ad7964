"""Weights come from pinned memory on a second stream, with and without CUDA graphs."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim

from edgekern._files import write_changed
from edgekern.errors import KernelError
from edgekern.graph.streaming.nodes import Start, StartRows
from support.compiled import Function, Program, assert_close, compiled
from support.exported import stored_program
from support.tools import ROOT, run

BUDGET = 24 * 1024
TOKENS = 200


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("primed", torch.randn(1, 40))
        self.layer = nn.Linear(40, 40).requires_grad_(False)

    def forward(self, x):
        return self.primed.copy_(self.layer(self.primed + x).tanh()) * 2


def methods():
    torch.manual_seed(0)
    hidden = [layer for _ in range(4) for layer in (nn.Linear(40, 40), nn.GELU())]
    layers = nn.ModuleList(hidden[::2])

    def partly_on_the_cpu(x):
        x = layers[1](layers[0](x).relu()).cumsum(1)
        return layers[3](layers[2](x).relu())

    tokens, x = torch.zeros(2, 5, dtype=torch.int64), torch.zeros(1, 40)
    return {
        "tagger": (nn.Sequential(nn.Embedding(TOKENS, 40), *hidden), (tokens,)),
        "odd_rows": (nn.Embedding(TOKENS, 19).half(), (tokens.int(),)),
        "some_rows": (nn.Embedding(TOKENS, 11), (tokens,), ({1: Dim("n", min=2, max=5)},)),
        "mixed": (Function(partly_on_the_cpu, layers=layers), (x,)),
        "recurrent": (Recurrent(), (x,)),
    }


def primed():
    from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

    return {"passes": [InitializedMutableBufferPass(["primed"])]}


def built(*settings):
    path = stored_program("streaming", methods(), primed)
    return Program(path, "cuda", f"memory_budget={BUDGET}", *settings)


@pytest.fixture(scope="module")
def replayed(session_gpu):
    return built("cuda_graphs=true", "stream_weights=true")


def assert_like_eager(program):
    """The second call of each method captures, and the third replays, each on new values."""
    eager, calls = methods(), []
    for name, (_, (example,), *dynamic) in eager.items():
        for turn in range(3):
            given = torch.randn(example.shape)
            if not example.is_floating_point():
                given = torch.randint_like(example, TOKENS)
            calls.append((name, (given[:, turn:] if dynamic else given,)))
    for (name, inputs), outputs in zip(calls, program.calls(calls), strict=True):
        assert_close(outputs, eager[name][0](*inputs))


def test_what_does_not_fit_streams(gpu):
    program = built("cuda_graphs=false")
    assert program.compiled.resident_bytes > 0
    assert program.compiled.fast_bytes(1) <= BUDGET < program.compiled.weight_bytes
    assert {Start, StartRows} <= set(map(type, program.nodes("tagger")))
    assert_like_eager(program)


def test_a_graph_replays_the_transfers(gpu, replayed):
    text = replayed.compiled.files["model/model.cpp"]
    tagger = text.partition("model_tagger(")[2].partition('extern "C"')[0]
    assert tagger.count("instance.replay(") == 1
    assert "transfers.gather_rows(" in tagger.partition("instance.replay(")[2]
    assert_like_eager(replayed)


@pytest.mark.parametrize("index", [-1, TOKENS, 2**32])
def test_a_wrong_index_is_reported_from_a_graph(gpu, replayed, index):
    good = torch.zeros(2, 5, dtype=torch.int64)
    calls = [("tagger", (tokens,)) for tokens in (good, good, good + index)]
    with pytest.raises(KernelError, match="an index is out of range"):
        replayed.calls(calls)


@pytest.mark.parametrize(
    ("function", "after"),
    [
        *(("cudaHostAlloc", 1), ("cudaStreamCreateWithFlags", 1), ("cudaEventCreateWithFlags", 7)),
        *((name, n) for name in ("cudaEventRecord", "cudaStreamWaitEvent") for n in (0, 3, 25)),
    ],
)
def test_a_failure_of_cuda_is_a_status(simulator, replayed, monkeypatch, function, after):
    planted = simulator.failing_environment(function, 999, after)
    monkeypatch.setenv("GPU_SIMULATOR_FAIL", planted["GPU_SIMULATOR_FAIL"])
    with pytest.raises(KernelError, match="failed with DeviceFailure"):
        replayed.calls([("tagger", (torch.zeros(2, 5, dtype=torch.int64),))] * 3)


def test_instances_share_the_pinned_weights_and_run_in_the_callers_graph(gpu, tmp_path):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Embedding(12, 16), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 16))
    path = stored_program("streaming_small", {"forward": (module, (torch.arange(3),))})
    settings = ("stream_weights=true", "cuda_graphs=true", f"cuda_arch={gpu.arch}")
    write_changed(tmp_path, compiled(path, "cuda", *settings, name="net").files)
    sources = [tmp_path / "net" / name for name in ("model.cpp", "weights.cpp", "model_cuda_0.cu")]
    sources += [ROOT / "runtime/src/platform.cpp", ROOT / "runtime/src/error.cpp"]
    folders = (tmp_path, ROOT / "kernels", ROOT / "runtime/include", ROOT / "tests/cpp")
    flags = ("--expt-relaxed-constexpr", *(f"-I{folder}" for folder in folders))
    program = gpu.build(tmp_path / "main", *flags, *sources, ROOT / "tests/cuda/streaming_main.cpp")

    *lines, _ = run(program).stdout.splitlines()
    scores = np.array([line.split() for line in lines], np.float32)
    assert_close([scores], module(torch.arange(12)).view(4, -1))
