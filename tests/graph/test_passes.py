"""What each pass leaves of small graphs. Other files check that the results are right."""

import pytest
import torch
import torch.nn.functional as F

from edgekern.graph.calls import Call
from edgekern.graph.fused.loop import Loop
from edgekern.graph.values import channels_last
from edgekern.graph.view import View
from support.compiled import compiled
from support.recorded import record, write_recordings

X, ROW, WEIGHT = torch.randn(5, 24), torch.randn(24), torch.randn(24, 24)
IMAGE, FILTERS = torch.randn(1, 16, 6, 6), torch.randn(16, 16, 1, 1)
TOKENS = torch.tensor([3, 1, 4])


def rms_norm(x):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5) * ROW


def layer_norm(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred * torch.rsqrt((centred * centred).mean(-1, keepdim=True) + 1e-5)


def rope(x):
    low, high = x.chunk(2, -1)
    return x * ROW.cos() + torch.cat((-high, low), -1) * ROW.sin()


def interleaved_rope(x):
    return x * ROW.cos() + torch.stack((-x[:, 1::2], x[:, ::2]), -1).flatten(1) * ROW.sin()


def conv(x):
    return F.conv2d(x, FILTERS)


def long_chain(x):
    for _ in range(300):
        x = x * ROW + 1
    return x


# By name: a function, its input, and how the kernels that it should come to are described.
CASES = {
    "dead": (lambda x: (x.exp(), x.relu())[1], X, ["loop"]),
    "common": (lambda x: (x @ WEIGHT).sum(0) + (x @ WEIGHT).amax(0), X, ["matmul", "loop"]),
    "folded": (lambda x: x @ (WEIGHT.t().exp() @ WEIGHT.cumsum(1)), X, ["matmul"]),
    "chain": (lambda x: (x * ROW + x[:, :1]).relu().half().t(), X, ["loop"]),
    "rms_norm": (rms_norm, X, ["loop: RMS norm"]),
    "layer_norm": (layer_norm, X, ["loop: layer norm"]),
    "silu": (lambda x: x * x.sigmoid(), X, ["loop: SiLU"]),
    "rope": (rope, X, ["loop: RoPE"]),
    "interleaved_rope": (interleaved_rope, X, ["loop: RoPE"]),
    "around_softmax": (lambda x: (x / 3 + ROW).softmax(-1) * x, X, ["loop: softmax"]),
    "gather_into_norm": (lambda i: rms_norm(F.embedding(i, WEIGHT)), TOKENS, ["loop: RMS norm"]),
    "costly_broadcast": (lambda x: x * x[0].tanh(), X, ["loop", "loop"]),
    "crossed_reductions": (lambda x: x.softmax(0).softmax(1), X, ["loop: softmax"] * 2),
    "relu_after_add": (lambda x: (x @ WEIGHT + x).relu(), X, ["matmul"]),
    "relu_after_add_in_place": (lambda x: (x @ WEIGHT).add_(x).relu_(), X, ["matmul"]),
    "relu_after_sub": (lambda x: (x - x @ WEIGHT).relu(), X, ["matmul"]),
    "through_a_reshape": (lambda x: F.gelu((x @ WEIGHT).view(5, 4, 6)), X, ["matmul"]),
    "gated": (lambda x: F.silu(x @ WEIGHT) * (x @ WEIGHT.t()), X, ["matmul"] * 2),
    "read_twice": (lambda x: (y := x @ WEIGHT, y.relu()), X, ["matmul", "loop"]),
    "slice_into_product": (lambda x: x[1:, 4:] @ WEIGHT[4:], X, ["matmul"]),
    "cat_in_place": (lambda x: torch.cat([(x @ WEIGHT).relu(), x.exp()], 1), X, ["matmul", "loop"]),
    "residual_block": (
        lambda x: conv((conv(y := conv(x).relu()) + y).relu()).mean([2, 3]),
        IMAGE,
        ["conv"] * 3 + ["pool"],
    ),
}
OTHERS = {
    "big_from_small": (lambda x: x[0, 0] + ROW[:, None, None] * ROW[:, None] * ROW.repeat(24), X),
    "small_from_big": (lambda x: x + torch.ones(2000, 24).tril().sum(0), X),
    "between_convolutions": (lambda x: conv(F.pad(conv(x).softmax(1), (1, 1, 1, 1))), IMAGE),
    "scattered": (lambda x: torch.index_put(x.exp(), [TOKENS, TOKENS], ROW[:3]), X),
    "long_chain": (long_chain, X),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    recordings = {name: record(*case[:2]) for name, case in {**CASES, **OTHERS}.items()}
    return write_recordings(tmp_path_factory.mktemp("passes") / "passes.pte", recordings)


def steps_of(path, *settings, **job):
    return {
        method.name: [n for g in method.graphs() for n in g.nodes if not isinstance(n, View)]
        for method in compiled(path, "host", *settings, **job).model.methods
    }


@pytest.fixture(scope="module")
def steps(path):
    return steps_of(path)


@pytest.mark.parametrize("name", CASES)
def test_kernels(steps, name):
    kinds = [n.kernel if isinstance(n, Loop) else type(n).__name__.lower() for n in steps[name]]
    if name == "residual_block":
        # Whether the first convolution takes the input as it lies is its own affair.
        kinds = [kind[:4] for kind in kinds[kinds[0] == "copy" :]]
    assert sorted(kinds) == sorted(CASES[name][2])


def constant_elements(nodes):
    return sum(v.numel for node in nodes for v in node.reads() if v.data is not None)


def test_a_big_result_of_small_constants_is_not_stored(steps):
    assert constant_elements(steps["big_from_small"]) < 2000


def test_a_small_result_of_a_big_temporary_is(steps):
    assert len(steps["small_from_big"]) == 1
    assert constant_elements(steps["small_from_big"]) == 24


def test_channels_stay_last_between_convolutions(steps):
    loops = [n for n in steps["between_convolutions"][1:-1] if isinstance(n, Loop)]
    assert loops
    for loop in loops:
        assert loop.output.base.lies_as(channels_last(4))


def test_a_tensor_is_updated_where_it_lies(steps):
    _, update = steps["scattered"]
    assert update.operator == "aten::index_put_"


def test_a_long_chain_becomes_a_few_loops(steps):
    assert 1 < len(steps["long_chain"]) <= 4


def test_fusion_stops_at_a_kernel_of_the_user(tmp_path):
    library = tmp_path / "own.yaml"
    library.write_text(
        "- {op: relu.out, signature: edgekern, kernels: [{arg_meta: null, kernel_name: own::relu}]}"
    )
    methods = {
        "forward": record(lambda x: (x @ WEIGHT).t().relu().exp(), X),
        "constant": record(lambda: (X.relu(), X.relu())[0]),
    }
    steps = steps_of(write_recordings(tmp_path / "own.pte", methods), libraries=(str(library),))
    own = {name: [n for n in nodes if isinstance(n, Call)] for name, nodes in steps.items()}
    assert [call.kernel for call in own["forward"]] == ["own::native::relu"]
    assert own["forward"][0].arguments["self"].lies_as((0, 1))
    assert len(own["constant"]) == 2


def test_the_steps_of_an_unrolled_rnn_share_their_code(tmp_path):
    def rnn(x):
        state = ROW[None]
        for row in x.split(1):
            state = ((state @ WEIGHT + row).softmax(1) * row).tanh()
        return state

    result = compiled(
        write_recordings(tmp_path / "rnn.pte", {"forward": record(rnn, X.repeat(4, 1))})
    )
    assert len(result.functions) >= 20
    assert len({function.name for function in result.functions.values()}) <= 4


def test_equal_layers_share_their_code(tmp_path):
    def layers(x):
        for _ in range(5):
            x = rope(rms_norm(x) @ WEIGHT) @ WEIGHT + x
        return x

    result = compiled(write_recordings(tmp_path / "layers.pte", {"forward": record(layers, X)}))
    assert len(result.functions) == 20
    assert len({function.name for function in result.functions.values()}) == 4
