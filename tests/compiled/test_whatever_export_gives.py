"""Methods, state, dynamic shapes and control flow, against eager PyTorch."""

import copy

import pytest
import torch
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from functorch.experimental import control_flow
from torch import nn
from torch._higher_order_ops.scan import scan
from torch.export import Dim

from edgekern.errors import KernelError
from edgekern.graph.calls import Call
from edgekern.graph.put import Put
from support.compiled import Function, Program, assert_close, compiled
from support.programs import call, export_program, tensor, write_program

randn = torch.randn


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(2, 6, 5))
        self.register_buffer("primed", torch.arange(5.0))

    def forward(self, position, key):
        before = self.primed * 2
        self.keys[:, position] = key
        self.primed.add_(key.sum((0, 1)))
        return self.keys.view(12, 5) @ self.primed, before


class Prefill(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("values", torch.zeros(500, 3))

    def forward(self, positions, rows):
        self.values[positions] = rows
        return self.values.sum(0)


def puts(x, places):
    before = x.exp()
    columns, filled = before.clone(), x.clone()
    columns[:, places] = x[:2].t()
    filled[places] = x[0, 0]
    return torch.index_put(before, [places], x[0]), columns, filled, before


def changes_its_input(x, y):
    x.add_(y)
    return x * 2


def sizes(x, y):
    n = x.shape[0]
    joined = torch.cat([x, y]).view(-1, 2)
    return joined * (n // 2 - 3), torch.arange(n % 4 + 2), x.reshape(n * 2, 2).t(), n * 3 + 1


def branch(x, y):
    def nested(x, y):
        return torch.cond(y.sum() > 0, lambda x: x.sin(), lambda x: x * 3, (x,)) + y

    shared = (x * y).relu()
    return torch.cond(x.sum() > 0, nested, lambda x, y: (x - y).exp(), (shared, y)).view(-1) + 1


def mapped(xs, y):
    def body(x, y):
        return torch.cond(x.sum() > 0, lambda x: x * x, lambda x: -x, (x,)) + y

    return control_flow.map(body, xs, y.exp())


def scanned(start, xs):
    return scan(lambda carry, x: (carry * 0.5 + x, carry.tanh()), start, xs)


def counted(x, count):
    n = count.item()
    torch._check(n >= 0)
    torch._check(n <= 6)
    return x[:n].sum(0), n


def fractions(x, scale, flag):
    factor = scale.item() * 3 - 1 / x.shape[0]
    return x * -factor, x + x.shape[0] / 4, factor, flag.item()


def repeated(x, count):
    torch._check(count >= 1)
    torch._check(count <= 6)
    return x.sum().expand(count) * 2


def cases():
    torch.manual_seed(0)
    rows = Dim("rows", min=2, max=9)
    image = randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    layers = nn.Sequential(nn.Linear(4, 7), nn.GELU(), nn.LayerNorm(7))
    return {
        "several": (
            Function(lambda x, y: (x + y, x, (x + y).view(-1), torch.ones(2), x + y, y.t())),
            (randn(3, 4), randn(3, 4)),
        ),
        "layouts": (Function(lambda x: (x * 2, x.contiguous().view(2, -1))), (image,)),
        "dtypes": (
            Function(lambda h, b, i, e: (h * 2, b + 1, i > 1, e + 1, i.sum())),
            (randn(5).half(), randn(5).bfloat16(), torch.arange(5), randn(0, 3)),
        ),
        "fixed": (Function(lambda x, k, on: x * k if on else x), (randn(3), 2.5, True)),
        "number": (Function(lambda x, k: x + k), (randn(3), 4), ((None, Dim.DYNAMIC),)),
        "repeated": (Function(repeated), (randn(3), 4), ((None, Dim.DYNAMIC),)),
        "cache": (Cache(), (torch.tensor([0]), randn(2, 1, 5))),
        "prefill": (Prefill(), (torch.arange(5), randn(5, 3)), ({0: rows}, {0: rows})),
        "puts": (Function(puts), (randn(5, 5), torch.tensor([-1, 2]))),
        "changes its input": (Function(changes_its_input), (randn(3), randn(3))),
        "layers": (layers, (randn(1, 5, 4),), ({1: rows},)),
        "sizes": (Function(sizes), (randn(5, 4), randn(2, 4)), (({0: rows}, None),)),
        "branch": (Function(branch), (randn(3, 4), randn(3, 4))),
        # Export plans a map's input for the example's sizes, whatever the bound.
        "mapped": (Function(mapped), (randn(9, 3), randn(3)), (({0: rows}, None),)),
        "scanned": (Function(scanned), (randn(3), randn(4, 3))),
        "fractions": (
            Function(fractions),
            (randn(5), torch.tensor(0.25), torch.tensor(True)),
            (({0: rows}, None, None),),
        ),
        "nonzero": (Function(lambda x: (x > 0).nonzero() * 2), (randn(4, 3),)),
        "counted": (Function(counted), (randn(6, 2), torch.tensor(3))),
    }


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


def check(program, method, *calls):
    """Makes the calls on one instance, and on one eager module."""
    module, example, *_ = cases()[method]
    calls = calls or [example]
    outputs = program.calls([(method, inputs) for inputs in calls])
    for ours, inputs in zip(outputs, copy.deepcopy(calls), strict=True):
        with torch.no_grad():
            expected = torch.utils._pytree.tree_leaves(module(*inputs))
        # Export puts a changed input before the outputs.
        assert_close(ours[-len(expected) :], expected)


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
