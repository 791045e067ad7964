"""Streamed models give what resident ones do, from a file and over the latest transport."""

import json
import re

import numpy as np
import pytest
import torch
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from functorch.experimental import control_flow
from torch import nn
from torch.export import Dim

from edgekern._report import Report
from edgekern.deploy.execute import execute
from edgekern.deploy.protocol import Invocation, Mode
from edgekern.deploy.targets import find_target
from edgekern.emit.model import body
from edgekern.errors import KernelError, LoweringException
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from support.compiled import Function, Program, assert_close, compiled, require_tools_for, to_numpy
from support.programs import export_program
from support.tools import edgekern, long

randn = torch.randn


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(700, 48)
        self.layer = nn.Sequential(
            nn.Linear(48, 200), nn.GELU(), nn.Linear(200, 48), nn.LayerNorm(48)
        )

    def forward(self, tokens):
        return self.layer(self.table(tokens)) @ self.table.weight.t()


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("primed", randn(1, 100))
        self.layer = nn.Linear(100, 100).requires_grad_(False)

    def forward(self, x):
        return self.primed.copy_(self.layer(self.primed + x).tanh()) * 2


def cases():
    torch.manual_seed(0)
    table, first, second = nn.Embedding(900, 33), nn.Linear(90, 90), nn.Linear(90, 90)

    def branch(xs):
        def body(x):
            return torch.cond(x.sum() > 0, lambda x: first(x), lambda x: second(x).sin(), (x,))

        return first(control_flow.map(body, xs).tanh())

    convolutions = nn.Sequential(
        *(nn.Conv2d(3, 40, 3), nn.ReLU(), nn.Conv2d(40, 70, 3), nn.Conv2d(70, 70, 3, groups=70)),
        *(nn.Conv2d(70, 130, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(130, 77)),
    )
    rows = ({1: Dim("n", min=2, max=9)},)
    return {
        "tied": (Tied(), (torch.tensor([[1, 699, 7, 8, 9]]),)),
        "convolutions": (convolutions, (randn(1, 3, 9, 9),)),
        "recurrent": (Recurrent(), (randn(1, 100),)),
        "lookup": (table, (torch.randint(900, (2, 9), dtype=torch.int32),), rows),
        "branch": (Function(branch, first=first, second=second), (randn(6, 2, 90),)),
    }


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The path, the calls, and their outputs in the resident model."""
    methods = cases()
    path = tmp_path_factory.mktemp("streamed") / "all.pte"
    export_program(path, methods, passes=[InitializedMutableBufferPass(["primed"])])
    calls = [(name, inputs) for name, (_, inputs, *_) in methods.items()]
    calls += [calls[2], ("lookup", (torch.tensor([[5, 6, 7], [899, 0, 0]], dtype=torch.int32),))]
    resident = Program(path).calls(calls)
    for (name, inputs), outputs in zip(calls, resident, strict=True):
        assert_close(outputs, methods[name][0](*inputs))
    return path, calls, resident


def smallest_budget(path, target="host"):
    with pytest.raises(LoweringException) as refusal:
        compiled(path, target, "memory_budget=1")
    return int(
        re.search(r"smallest that works is ([0-9,]+)", str(refusal.value))[1].replace(",", "")
    )


def late(program, calls, threads=1):
    made = [Invocation(program.methods[name], [*map(to_numpy, inputs)]) for name, inputs in calls]
    return execute(program.built, made, threads=threads, mode=Mode.TRACE).outputs


@pytest.mark.parametrize("spare", [0, long(150_000)])
def test_outputs_equal_the_resident_models(exported, spare):
    path, calls, resident = exported
    budget = smallest_budget(path) + spare
    program = Program(path, "host", f"memory_budget={budget}")
    assert program.compiled.fast_bytes(1) <= budget < program.compiled.weight_bytes
    assert {Start, StartRows, Wait} <= set(map(type, program.compiled.model.nodes()))
    assert any(isinstance(n, StartRows) and not n.is_static for n in program.nodes("lookup"))
    for outputs in (program.calls(calls, threads=2), late(program, calls)):
        for ours, theirs in zip(outputs, resident, strict=True):
            assert_close(ours, theirs, 1e-5)
    with pytest.raises(KernelError, match="an index is out of range"):
        program.call("lookup", torch.tensor([[5, 6], [900, 0]], dtype=torch.int32))


def test_the_late_transport_shows_a_missing_wait(tagger, monkeypatch):
    path, module, tokens = tagger
    real = body.transfer_statements
    monkeypatch.setattr(
        body, "transfer_statements", lambda n, f: [] if isinstance(n, Wait) else real(n, f)
    )
    (outputs,) = late(Program(path, "host", "memory_budget=64k"), [("forward", (tokens,))])
    assert not np.allclose(outputs[0], module(tokens).detach(), atol=1e-2)


@pytest.mark.parametrize(("target", "threads"), [("host", 2), ("cortex-m4", 1)])
def test_run_stays_in_the_budget(tagger, tmp_path, target, threads):
    path, module, tokens = tagger
    require_tools_for(find_target(target, Report()))
    np.savez(tmp_path / "in.npz", tokens.numpy())
    flags = ("--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz", "--repeat=1")
    flags += (f"--target={target}", f"--threads={threads}", "--set=transfer_limit=10MiB")
    figures = json.loads(edgekern("run", path, *flags, "--memory-budget=64k", "--json").stdout)

    assert_close(np.load(tmp_path / "out.npz").values(), module(tokens))
    assert figures["arena_bytes"] <= figures["peak_fast_bytes"] <= 64 * 1024
    assert 0 < figures["code_bytes"] < figures["weight_bytes"]
    if target == "host":
        # Over 100 KB stream, so the limit allows no less.
        assert figures["latency_ms"] > 9
        assert figures["process_bytes"] > figures["peak_fast_bytes"]


def test_weights_beyond_a_boards_flash_stream_over_the_late_transport(tagger):
    path, module, tokens = tagger
    program = Program(path, "cortex-m0", "memory_budget=10k")
    assert program.compiled.weight_bytes > program.compiled.job.target.board.flash_bytes
    assert_close(late(program, [("forward", (tokens,))])[0], module(tokens))


def test_a_model_without_a_budget_knows_nothing_of_transports(tagger):
    texts = [text for text in compiled(tagger[0]).files.values() if isinstance(text, str)]
    assert not re.search("transport|transfer", "".join(texts), re.IGNORECASE)
