"""A model as PT2E and ExecuTorch really leave it, and what has no integer form."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from executorch.exir import to_edge
from torch import nn

import zoo
from edgekern.deploy.report import report_page
from edgekern.graph.calls import Call
from edgekern.graph.integer.nodes import IntegerNode
from edgekern.graph.view import View
from support.compiled import Function, Program, assert_close, compiled, to_numpy
from support.programs import call, tensor, write_program
from support.quantized_layers import OPS, OTHER, PLAIN, SMALL, Codes, Layer, linear
from support.recorded import record_program


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """The first linear layer's input is not contiguous, so export makes it a bmm and an add."""
    torch.manual_seed(0)
    module = nn.Sequential(
        zoo.conv(3, 8, 3, act=nn.ReLU6),
        zoo.Residual(zoo.conv(8, 8, 3, groups=8, act=None), act=nn.ReLU()),
        Function(lambda x: x.flatten(2).transpose(1, 2)),
        nn.Linear(8, 4),
        nn.Flatten(),
        nn.Linear(120, 5),
        nn.Softmax(-1),
    )
    module, inputs = zoo.int8((module.eval(), (torch.randn(2, 3, 6, 5),)))
    path = tmp_path_factory.mktemp("pt2e") / "network.pte"
    path.write_bytes(to_edge(torch.export.export(module, inputs)).to_executorch().buffer)
    return Program(path), module, inputs


def test_a_pt2e_model_runs_on_integers_up_to_its_softmax(network):
    program, module, inputs = network
    assert_close(program.call("forward", *inputs), module(*inputs), 0.01)
    steps = [
        node.kernel.partition(":")[0] for node in program.nodes() if not isinstance(node, View)
    ]
    assert steps == [
        *("quantize", "int8 convolution", "int8 depthwise convolution", "int8 add"),
        *("int8 linear", "int8 linear", "loop"),
    ]


def test_the_report_lists_the_steps_in_float(network):
    page = report_page(network[0].compiled, None)
    table = page.partition('id="floats"')[2].partition("</table>")[0]
    assert table.count("<a href") == 2
    assert "no integer form of _softmax" in table


def test_concatenated_layers_write_in_place(tmp_path):
    layer = SMALL["cat_in_place"]
    path = record_program(tmp_path / "cat.pte", {"forward": (layer, layer.random_inputs())})
    nodes = [node for node in compiled(path).model.nodes() if isinstance(node, IntegerNode)]
    assert [node.pitch for node in nodes] == [21] * 5


def _with_zero_points():
    codes, zeros = PLAIN.random((40, 50)), torch.arange(-20, 20)
    per_channel = codes, torch.full((40,), 1e-3), zeros, 0, -128, 127, torch.int8
    return Layer(lambda x: F.linear(x, OPS.dequantize_per_channel(*per_channel)), (3, 50))


IN_FLOAT = {
    "weights_with_zero_points": _with_zero_points(),
    "sums_beyond_32_bits": linear((1, 300), 9, gain=1e5),
    "wide_result": Layer(torch.add, (5, 7), (5, 7), gives=Codes(1e-3, 11, torch.int16)),
    "fine_result": Layer(torch.add, (64,), (64,), takes=[PLAIN, OTHER], gives=Codes(1e-4, 0)),
    "softmax": Layer(nn.Softmax(-1), (3, 9), gives=Codes(1 / 256, -128)),
}


def test_what_has_no_integer_form_runs_in_float_and_keeps_its_weights_small(tmp_path):
    calls = [(name, layer.random_inputs()) for name, layer in IN_FLOAT.items()]
    methods = {name: (IN_FLOAT[name], inputs) for name, inputs in calls}
    program = Program(record_program(tmp_path / "floats.pte", methods))
    assert program.compiled.weight_bytes < 1.5 * (40 * 50 + 300 * 9)
    for (name, inputs), (ours,) in zip(calls, program.calls(calls), strict=True):
        assert not any(isinstance(n, Call) or "int8" in n.kernel for n in program.nodes(name))
        assert np.abs(ours.astype(int) - to_numpy(IN_FLOAT[name](*inputs))).max() <= 1


def test_a_fused_add_is_an_integer_add(tmp_path):
    a, b, out = (tensor("Char", (3, 50)) for _ in range(3))
    plain, other = ((c.scale, c.zero, *c.range) for c in (PLAIN, OTHER))
    fused = call("quantized_decomposed::add.out", a, *plain, b, *other, *other, out)
    program = Program(write_program(tmp_path / "add.pte", [fused], inputs=[a, b], outputs=[out]))
    layer = Layer(torch.add, a.sizes, b.sizes)
    inputs = layer.random_inputs()
    (ours,) = program.call("forward", *inputs)
    assert program.nodes()[0].title == "int8 add"
    assert np.abs(ours.astype(int) - to_numpy(layer(*inputs))).max() <= 1
