"""Models that are partly on the CPU: state, dynamic shapes, control flow and missing kernels."""

import itertools

import pytest
import torch

from edgekern.deploy import cuda
from edgekern.deploy.report import report_page
from edgekern.graph.crossing import Crossing, is_on_host, runs_on_host
from edgekern.graph.fused.loop import Loop
from support import export_cases
from support.browser import Page
from support.compiled import Function, Program, assert_close
from support.export_cases import check
from support.exported import stored_program
from support.tools import edgekern

randn = torch.randn
METHODS = (
    *("several", "layouts", "fixed", "cache", "prefill", "changes its input"),
    *("branch", "mapped", "nonzero", "counted"),
)


def between(x):
    return (x.exp() * 2).cumsum(1).cumsum(0).sin() + x


class Running(torch.nn.Module):
    """Only steps on the CPU use its buffer."""

    def __init__(self):
        super().__init__()
        self.register_buffer("primed", torch.arange(7.0))

    def forward(self, x):
        self.primed.copy_(self.primed.cumsum(0))
        return self.primed.cumsum(0) + x


def primed():
    from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

    return {"passes": [InitializedMutableBufferPass(["primed"])]}


@pytest.fixture(scope="module")
def path():
    methods = {name: export_cases.cases()[name] for name in METHODS}
    methods |= {"between": (Function(between), (randn(3, 5),)), "running": (Running(), (randn(7),))}
    return stored_program("mixed", methods, primed)


@pytest.fixture(scope="module")
def program(session_gpu, path):
    return Program(path, "cuda", "cuda_graphs=1")


@pytest.mark.parametrize("method", METHODS)
def test_the_example(program, method):
    check(program, method)


def test_buffers_last_on_either_side(program):
    check(program, "cache", *[(torch.tensor([i]), randn(2, 1, 5)) for i in (0, 1, 5, 1)])
    check(program, "prefill", *[(torch.arange(n, 2 * n), randn(n, 3)) for n in (9, 2, 6)])
    module, inputs = Running(), randn(3, 7)
    for x, outputs in zip(inputs, program.calls([("running", [x]) for x in inputs]), strict=True):
        assert_close(outputs, module(x))
    on_host = {buffer.shape for buffer in program.compiled.model.state if is_on_host(buffer)}
    assert on_host == {(7,)}


def test_sizes_that_change_and_that_depend_on_data(program):
    check(program, "mapped", *[(randn(n, 3), randn(3)) for n in (9, 2, 4)])
    check(program, "nonzero", (-torch.ones(4, 3),), (torch.ones(4, 3),), (randn(4, 3),))
    check(program, "counted", *[(randn(6, 2), torch.tensor(n)) for n in (6, 0, 2)])


def test_every_branch_runs_on_the_device(program):
    x, y = randn(3, 4).abs(), randn(3, 4).abs()
    check(program, "branch", *[(x, y), (x, -y), (-x, y), (-x, -y)] * 2)
    assert not any(map(runs_on_host, program.nodes("branch")))


def test_neighbours_on_the_cpu_share_their_copies(program):
    x = randn(3, 5)
    assert_close(program.call("between", x, threads=2), between(x))
    kinds = [
        node.kernel if isinstance(node, Crossing) else "CPU" if runs_on_host(node) else "GPU"
        for node in program.nodes("between")
    ]
    assert kinds == ["GPU", "copy to the CPU", "CPU", "CPU", "copy to the GPU", "GPU"]


def test_compile_and_the_report_name_the_steps_on_the_cpu(program, path, tmp_path):
    said = edgekern("compile", path, "--target=cuda", "-o", tmp_path).stderr
    assert "steps run on the CPU, for want of a CUDA kernel" in said
    assert "cumsum" in said
    page = Page(report_page(program.compiled, program.built))
    assert "Steps on the CPU" in page.text
    assert "no CUDA kernel for this call of aten::cumsum.out" in page.text
    # A kernel's machine code is larger than the function that launches it.
    assert min(int(r[4].replace(",", "")) for r in page.rows if r[1].startswith("loop")) > 256


def joins(x, y):
    """Steps write into parts of one output, and read parts of one another's."""
    a, b = x.exp(), y.sin()
    parts = a.sum(0, keepdim=True).expand(3, -1), b * 2, torch.zeros(3, 2), a.tanh(), b.cos()
    joined = torch.cat(parts, 1)
    return joined, joined.flip(1)[:, ::2].amax(1) + a[:, 1], b.t()


@pytest.mark.parametrize("first", [True, False])
def test_any_division_of_the_steps_gives_the_same(gpu, monkeypatch, first):
    turns, on_device, source = itertools.cycle([first, not first]), {}, cuda.cuda_source

    def every_other(node, target):
        if isinstance(node, Loop) and node not in on_device:
            on_device[node] = next(turns)
        return source(node, target) if on_device.get(node, True) else None

    monkeypatch.setattr(cuda, "cuda_source", every_other)
    inputs = randn(3, 4), randn(3, 5)
    program = Program(stored_program("joins", {"forward": (Function(joins), inputs)}), "cuda")
    assert sum(map(runs_on_host, program.nodes())) >= 3
    assert_close(program.call("forward", *inputs), joins(*inputs))
