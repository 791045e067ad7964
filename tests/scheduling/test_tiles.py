"""Layers in tiles, and tables by rows, as machine code over the transport that is always late."""

import math
import re
from collections import Counter

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from edgekern.deploy.execute import execute
from edgekern.deploy.protocol import Invocation, Mode
from edgekern.errors import KernelError, LoweringException
from edgekern.graph.streaming.nodes import Start, StartRows
from support import quantized_layers as q
from support.compiled import Function, Program, assert_close, compiled, to_numpy
from support.programs import export_program
from support.random_graphs import random_graph
from support.recorded import record, write_recordings

torch.manual_seed(0)
BUDGET = 28 << 10


def w(*shape):
    return torch.randn(shape) / math.sqrt(math.prod(shape[1:]))


def closing_over(function, inputs, *constants):
    return lambda: record(lambda *given: function(*given, *constants), *inputs)


def x(*shape):
    return [torch.randn(shape)]


def ids(*shape):
    return torch.randint(300, shape)


def dequantized(codes):
    scales, zeros = torch.linspace(0.001, 0.002, len(codes)), torch.zeros(len(codes), dtype=int)
    return lambda: q.OPS.dequantize_per_channel(codes, scales, zeros, 0, -128, 127, torch.int8)


def by_heads(a, weight, bias, scale):
    return (F.linear(a, weight, bias).view(3, 5, 30) * scale).relu().view(3, 150) + a[:, :1]


def joined(a, first, second):
    return torch.cat([F.conv2d(a, first, padding=1), F.conv2d(a, second).relu()], 1).tanh()


# Each has more weights than the budget.
FLOATS = {
    "epilogue": closing_over(by_heads, x(3, 64), w(150, 64), w(150), w(5, 30)),
    "batch": closing_over(torch.bmm, x(2, 3, 32), w(2, 32, 130)),
    "deep": closing_over(lambda a, *c: F.linear(a, *c).sigmoid(), x(2, 900), w(11, 900), w(11)),
    "left": closing_over(lambda a, m, b: (m @ a + b).relu(), x(64, 5), w(140, 64), w(140, 1)),
    "residual": closing_over(
        lambda a, *c: F.conv1d(a, *c).relu() + a, x(1, 90, 4), w(90, 90, 1), w(90)
    ),
    "cat": closing_over(joined, x(1, 12, 3, 3), w(70, 12, 3, 3), w(20, 12, 1, 1)),
    "groups": closing_over(lambda a, m: F.conv2d(a, m, groups=3), x(1, 24, 4, 3), w(102, 8, 3, 3)),
    "depthwise": closing_over(
        lambda a, m: F.conv2d(a, m, padding=3, groups=150), x(1, 150, 2, 3), w(150, 1, 7, 7)
    ),
    "pointwise": closing_over(lambda a, m: (a * m).softmax(-1), x(64), w(130, 64)),
    "weight_only": closing_over(
        lambda a, m: F.linear(a, m()), x(2, 100), dequantized(q.PLAIN.random((300, 100)))
    ),
}
TABLES = {
    "embedding": closing_over(
        lambda i, t: F.layer_norm(F.embedding(i, t), [40]), [ids(2, 3)], w(300, 40)
    ),
    "computed": closing_over(
        lambda i, t: F.embedding(i[:, 1:] + 7, t) + F.embedding(i[:, :1], t),
        [ids(2, 3)],
        w(307, 40),
    ),
    "from_the_end": closing_over(lambda i, t: t[i], [-ids(4).int()], w(300, 4, 9)),
}
INTEGERS = {
    "linear": q.linear((3, 100), 301, **q.RELU),
    "convolution": q.conv((1, 20, 4, 3), 170, 3, 1, 1),
    "groups": q.conv((1, 40, 3, 3), 170, 3, groups=2),
}


def late_calls(program, calls):
    made = [Invocation(program.methods[name], [*map(to_numpy, inputs)]) for name, inputs in calls]
    return execute(program.built, made, mode=Mode.TRACE).outputs


def smallest(path, target="host", *settings):
    with pytest.raises(LoweringException, match="too small") as refusal:
        compiled(path, target, "memory_budget=0", *settings)
    return int(re.search(r"smallest that works is (\d+)", str(refusal.value))[1])


def starts(program, name):
    return Counter(type(node) for node in program.nodes(name) if isinstance(node, Start))


@pytest.fixture(scope="module")
def floats(tmp_path_factory):
    recordings = {name: make() for name, make in (FLOATS | TABLES).items()}
    return write_recordings(tmp_path_factory.mktemp("tiles") / "m.pte", recordings), recordings


@pytest.fixture(scope="module")
def program(floats):
    return Program(floats[0], "host", f"memory_budget={BUDGET}")


def test_weights_larger_than_the_budget_stream_in_tiles_and_tables_by_rows(floats, program):
    recordings = floats[1]
    assert program.compiled.fast_bytes(1) <= BUDGET
    results = late_calls(program, [(name, each.inputs) for name, each in recordings.items()])
    for outputs, (name, recording) in zip(results, recordings.items(), strict=True):
        assert max(each.nbytes for each in recording.constants.values()) > BUDGET, name
        assert starts(program, name)[StartRows if name in TABLES else Start], name
        assert_close(outputs, recording.expected, 1e-5)


@pytest.mark.parametrize("index", [-1, 300])
def test_a_row_out_of_range_fails_the_call(program, index):
    with pytest.raises(KernelError, match="out of range"):
        program.call("embedding", torch.tensor([[1, 2, 3], [4, index, 6]]))


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
def test_integer_tiles_give_the_same_codes(tmp_path, target):
    recordings = {name: record(layer, *layer.random_inputs()) for name, layer in INTEGERS.items()}
    path = write_recordings(tmp_path / "m.pte", recordings)
    calls = [(name, each.inputs) for name, each in recordings.items()]
    least = smallest(path, target)
    tiled = Program(path, target, f"memory_budget={least}")
    assert tiled.compiled.fast_bytes(1) == least < BUDGET
    for outputs, recording in zip(late_calls(tiled, calls), recordings.values(), strict=True):
        difference = outputs[0].astype(int) - recording.expected[0].numpy()
        assert np.abs(difference).max() <= 1
        assert np.count_nonzero(difference) < difference.size / 10


def test_random_graphs_run_in_their_smallest_budget(tmp_path):
    recordings = {f"seed_{seed}": random_graph(seed, layers=True) for seed in range(3)}
    path = write_recordings(tmp_path / "m.pte", recordings)
    tight = Program(path, "host", f"memory_budget={smallest(path)}", "check_schedule_memory=1")
    results = late_calls(tight, [(name, each.inputs) for name, each in recordings.items()])
    for outputs, recording in zip(results, recordings.values(), strict=True):
        assert_close(outputs, recording.expected)


def test_library_calls_with_run_time_sizes_stream_too(tmp_path):
    table, linear, convolution = nn.Embedding(3000, 64), nn.Linear(64, 1000), nn.Conv1d(64, 400, 3)
    module = Function(
        lambda i: (linear(table(i)), convolution(table(i).T[None])),
        table=table,
        linear=linear,
        convolution=convolution,
    )
    shapes = (({0: torch.export.Dim("tokens", min=4, max=8)},),)
    path = export_program(
        tmp_path / "m.pte", {"forward": (module, (ids(6),))}, dynamic_shapes=shapes
    )
    least = smallest(path)
    dynamic = Program(path, "host", f"memory_budget={least + 30_000}")
    assert least - dynamic.compiled.arena.scratch_bytes(1) < 100_000
    assert starts(dynamic, "forward")[StartRows]
    given = [ids(4), ids(8)]
    for outputs, each in zip(
        late_calls(dynamic, [("forward", [i]) for i in given]), given, strict=True
    ):
        assert_close(outputs, module(each))


def test_tiles_keep_a_budget_on_a_gpu(floats):
    streamed = compiled(floats[0], "cuda", f"memory_budget={BUDGET}").streamed
    assert streamed.tile_bytes
    assert streamed.peak_fast_bytes <= BUDGET
