"""Methods, state, dynamic shapes and control flow, against eager PyTorch."""

import pytest
import torch
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import nn

from edgekern.errors import KernelError
from edgekern.graph.calls import Call
from edgekern.graph.put import Put
from support.compiled import Function, Program, assert_close, compiled
from support.export_cases import cases, check
from support.programs import call, export_program, tensor, write_program

randn = torch.randn


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return export_program(
        tmp_path_factory.mktemp("export") / "model.pte",
        cases(),
        getters={"init": 7, "facts": (0.5, True, 'a "b"\n*/', torch.arange(3))},
        passes=[InitializedMutableBufferPass(["primed"])],
    )


@pytest.fixture(scope="module", params=["", "all"], ids=["optimised", "plain"])
def program(request, path):
    return Program(path, "host", f"disabled_passes={request.param}")


@pytest.mark.parametrize("method", cases())
def test_the_example(program, method):
    check(program, method)


def test_constant_methods(program):
    assert program.call("init") == [7]
    assert_close(program.call("facts"), (0.5, True, 'a "b"\n*/', torch.arange(3)))


def test_buffers_last_from_call_to_call(program):
    check(program, "cache", *[(torch.tensor([i]), randn(2, 1, 5)) for i in (0, 1, 5, 1)])
    check(program, "prefill", *[(torch.arange(n, 2 * n), randn(n, 3)) for n in (9, 2, 6)])


@pytest.fixture(scope="module")
def generic(path):
    return compiled(path, "generic")


def test_caches_need_no_copy_and_with_fixed_sizes_no_library(generic):
    plans = {method.name: plan for method, plan in generic.arena.plans.items()}
    assert plans["prefill"].size == 0
    steps = [*plans["cache"].steps, *plans["puts"].steps]
    assert sum(isinstance(step, Put) for step in steps) == 4
    assert not any(isinstance(step, Call) for step in steps)


def test_sizes_change_from_call_to_call(program):
    check(program, "layers", *[(randn(1, n, 4),) for n in (9, 2, 6)])
    check(program, "sizes", *[(randn(n, 4), randn(2, 4)) for n in (2, 9, 7)])
    check(program, "mapped", *[(randn(n, 3), randn(3)) for n in (9, 2, 4)])
    check(program, "repeated", (randn(3), 6), (randn(3), 1))
    check(program, "number", (randn(3), -7), (randn(3), 1 << 20))


def test_sizes_that_depend_on_data(program):
    check(program, "nonzero", (-torch.ones(4, 3),), (torch.ones(4, 3),), (randn(4, 3),))
    check(program, "counted", *[(randn(6, 2), torch.tensor(n)) for n in (6, 0, 2)])


def test_every_branch(program):
    x, y = randn(3, 4).abs(), randn(3, 4).abs()
    check(program, "branch", (x, y), (x, -y), (-x, y), (-x, -y))


@pytest.mark.parametrize(
    ("method", "inputs", "message"),
    [
        ("layers", (randn(1, 10, 4),), r"input_0 must be Float at most \[1, 9, 4\]"),
        ("several", (randn(3, 4), randn(4, 3)), r"input_1 must be Float \[3, 4\], contiguous"),
        ("fixed", (randn(3), 3.5, True), "input_1 must be the float 2.5, as it was exported"),
        ("layers", (randn(1, 5, 3),), "InvalidArgument"),
        ("cache", (torch.tensor([6]), randn(2, 1, 5)), "index"),
    ],
)
def test_wrong_inputs_fail_the_call(program, method, inputs, message):
    with pytest.raises(KernelError, match=message):
        program.call(method, *inputs)


def test_activations_take_no_more_than_the_pte_plans(generic):
    for method in generic.model.methods:
        assert generic.arena.plans[method].size <= method.planned_bytes, method.name


def test_fusion_and_views_give_way_to_the_ptes_plan(tmp_path):
    weight = randn(32, 32)

    def layers(x):
        total, firsts = x, []
        for _ in range(7):
            x = x @ weight
            total = total + x
            firsts.append((x @ weight.t())[0])
        return total, torch.stack(firsts).exp()

    path = export_program(tmp_path / "m.pte", {"forward": (Function(layers), (randn(40, 32),))})
    result = compiled(path, "generic")
    assert result.arena.activation_bytes <= result.model.methods[0].planned_bytes


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3).requires_grad_(False)
        self.register_buffer("total", torch.zeros(3))


class Add(Counter):
    def forward(self, x):
        return self.total.add_(self.linear(x)) * 1


class Set(Counter):
    def forward(self, x):
        self.total.copy_(x)
        return x + 1


class Flatten(Counter):
    def forward(self, x):
        before = self.total.view(1, 3) * 2
        self.total.add_(x)
        return before


@pytest.mark.parametrize("is_named", [True, False])
def test_external_weights_and_buffers_that_methods_share(tmp_path, is_named):
    add, x, y = Add(), randn(3), randn(3)
    path = export_program(
        tmp_path / "model.pte",
        {"add": (add, (x,)), "set": (Set(), (x,)), "flatten": (Flatten(), (x,))},
        external_constants=True,
        emit_mutable_buffer_names=is_named,
        memory_planning_pass=MemoryPlanningPass(
            alloc_graph_input=False, alloc_graph_output=False, share_mutable_buffers=not is_named
        ),
    )
    program = Program(path, data_files=tuple(map(str, tmp_path.glob("*.ptd"))))
    first, _, flat, last = program.calls(
        [("add", [x]), ("set", [y]), ("flatten", [y]), ("add", [x])]
    )
    assert_close(first, add.linear(x))
    assert_close(flat, 2 * y[None])
    assert_close(last, 2 * y + add.linear(x))


def test_buffers_that_take_each_others_values(tmp_path):
    x, a, b, total, out = (tensor(sizes=[3]) for _ in range(5))
    calls = [
        call("aten::add.out", a, x, 1, total),
        call("aten::mul.out", a, b, out),
        ("aten::copy_", (a, b, False, a)),
        ("aten::copy_", (b, total, False, b)),
    ]
    program = Program(write_program(tmp_path / "m.pte", calls, inputs=[x], outputs=[out]))
    inputs, a, b = randn(5, 3), torch.zeros(3), torch.zeros(3)
    for x, outputs in zip(inputs, program.calls([("forward", [x]) for x in inputs]), strict=True):
        assert_close(outputs, a * b)
        a, b = b, a + x
