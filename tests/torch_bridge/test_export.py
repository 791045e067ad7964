"""Models that call every form of schema are exported, and run in ExecuTorch's own runtime."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from executorch import exir
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

from edgekern.program import read_program
from edgekern.torch import load_library
from support import tools
from support.programs import executorch_dir
from support.tools import edgekern

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore:.*does not give the shape")


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def export(path, model, *inputs, dynamic_shapes=None):
    """With ExecuTorch's defaults, verifier included."""
    graph = torch.export.export(model, inputs, dynamic_shapes=dynamic_shapes)
    path.write_bytes(exir.to_edge(graph).to_executorch().buffer)
    return path


def operators_in(path):
    return {
        call.operator for method in read_program(path).methods for call in method.kernel_calls()
    }


@pytest.fixture(scope="module")
def run(executorch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("device")
    edgekern("gen", HERE / "ops.yaml", "-o", folder, "--name", "device", "--runtime", "executorch")
    sources = (folder / "device/registry.cpp", HERE / "kernels.cpp")
    plugin = executorch.shared_library(folder / "libdevice.so", *sources)
    setup = ["load", executorch.stock_kernels, "load", plugin, "table", "device"]

    def run(model, *inputs):
        return executorch.run(setup, model, [t.numpy() for t in inputs], folder / "io")[0]

    return run


def assert_equal(outputs, expected):
    torch.testing.assert_close([torch.from_numpy(output) for output in outputs], expected)


def test_every_form_runs(bridge, run, tmp_path):
    def calls(x, y, image):
        negated, total = x + 1, x + 2
        bridge.negate_(negated)
        return (
            bridge.scale(x),
            bridge.bare(x, 3.0),
            bridge.quantize.per_tensor(x, 10.0),
            bridge.add(x),
            bridge.add(x, y, alpha=2),
            *bridge.row_max(x),
            bridge.join([x, y]),
            *bridge.cut(y),
            *bridge.cut(y, [2, 1, 1]),
            bridge.echo(5, True, "abc", 2.5, [0.5], [False, True]),
            negated,
            bridge.accumulate(x, total),
            total,
            bridge.scale.out(x, 4.0, out=torch.empty(x.shape)),
            bridge.scale(bridge.to_nhwc(image)),
        )

    x, y, image = torch.randn(3, 4), torch.randn(4), torch.randn(2, 3, 4, 5)
    outputs = run(export(tmp_path / "m.pte", Model(calls), x, y, image), x, y, image)

    echo = torch.tensor([5, 1, 3, 2.5, 0.5, 1, 7, 7, -1], dtype=torch.float64)
    expected = [x * 2, x * 3, (x * 10).to(torch.int8), x + 1, x + 2 * y, *x.max(-1)]
    expected += [torch.cat([x.flatten(), y]), *y.split([1, 3]), *y.split([2, 1, 1]), echo]
    expected += [-(x + 1), 2 * x + 2, 2 * x + 2, x * 4, image * 2]
    assert_equal(outputs, expected)
    assert list(np.argsort(outputs[-1].strides)[::-1]) == [0, 2, 3, 1]


@pytest.mark.filterwarnings("ignore:Mutation on a buffer")
def test_buffers_change_in_place(bridge, run, tmp_path):
    class Stateful(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(4))

        def forward(self, x):
            bridge.accumulate(x, self.total)
            y = bridge.negate_(bridge.scale(bridge.negate_(self.total)))
            return bridge.add(bridge.scale(bridge.scale(x)), y), bridge.scale(self.total)

    x = torch.randn(4)
    graph = exir.to_edge(torch.export.export(Stateful(), (x,)))
    config = exir.ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["total"])])
    (tmp_path / "m.pte").write_bytes(graph.to_executorch(config).buffer)
    assert_equal(run(tmp_path / "m.pte", x), [6 * x, -2 * x])


def test_dynamic_shapes_stay_dynamic(bridge, run, tmp_path):
    def calls(x, y):
        return bridge.join([bridge.add(x, y), y]), *bridge.row_max(bridge.scale(x))

    rows, width = torch.export.Dim("rows", max=8), torch.export.Dim("width", max=6)
    shapes = [({0: rows, 1: width}, {0: width})]
    model = export(
        tmp_path / "m.pte", Model(calls), torch.randn(3, 4), torch.randn(4), dynamic_shapes=shapes
    )
    for shape in [(8, 6), (2, 5)]:
        x, y = torch.randn(shape), torch.randn(shape[1])
        assert_equal(run(model, x, y), [torch.cat([(x + y).flatten(), y]), *(x * 2).max(-1)])


def test_builtin_operators_export_with_no_kernels(tmp_path):
    load_library("builtin")

    def calls(image, filters, weight):
        fused = torch.ops.edgekern
        y = fused.convolution_act(image, filters, None, [2], [1], [1], False, [0], 1, "relu")
        return fused.linear_act(y, weight, None, "gelu")

    inputs = torch.randn(1, 3, 8, 8), torch.randn(4, 3, 3, 3), torch.randn(5, 4)
    model = export(tmp_path / "m.pte", Model(calls), *inputs)
    assert operators_in(model) == {"edgekern::convolution_act.out", "edgekern::linear_act.out"}
    edgekern("check", "builtin", "--model", model)


def test_builtin_leaves_executorchs_operators_to_it():
    steps = "import edgekern.torch; edgekern.torch.load_library('builtin')"
    steps += "; import executorch.extension.pybindings.portable_lib, executorch.kernels.quantized"
    tools.run(sys.executable, "-c", steps)


def test_a_lone_functional_form_gets_an_out_variant(declare, tmp_path):
    with pytest.warns(UserWarning, match="not an out variant"):
        ops = declare("- func: ns::f.Tensor(Tensor out) -> Tensor")
    model = export(tmp_path / "m.pte", Model(ops.f), torch.ones(2))
    assert operators_in(model) == {f"{declare.namespace}::f.Tensor_out"}


WHEEL_LIBRARIES = (
    "kernels/quantized/quantized.yaml",
    "kernels/portable/functions.yaml",
    "backends/cortex_m/ops/operators.yaml",
    "backends/cadence/aot/functions_hifi.yaml",
)
QUANTIZED_EXPORT = """
import sys, pathlib, torch, edgekern.torch

for path in sys.argv[2:]:
    edgekern.torch.load_library(path)

from executorch import exir

class Model(torch.nn.Module):
    def forward(self, x):
        ops, arguments = torch.ops.quantized_decomposed, (0.1, 0, -128, 127, torch.int8)
        return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *arguments) + 1, *arguments)

torch.testing.assert_close(Model()(torch.ones(1)), torch.tensor([1.1]))
graph = torch.export.export(Model(), (torch.ones(4),))
edge = exir.to_edge(graph, compile_config=exir.EdgeCompileConfig(_check_ir_validity=False))
pathlib.Path(sys.argv[1]).write_bytes(edge.to_executorch().buffer)
"""


def test_the_wheels_libraries_complete_what_pytorch_defines(tmp_path):
    """In a process of its own, since these namespaces have other owners."""
    paths = [executorch_dir() / path for path in WHEEL_LIBRARIES]
    done = tools.run(sys.executable, "-c", QUANTIZED_EXPORT, tmp_path / "m.pte", *paths)
    assert "cannot export" not in done.stderr
    assert "quantized_decomposed::dequantize_per_tensor.out" in operators_in(tmp_path / "m.pte")
