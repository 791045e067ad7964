"""The operators of project/, in our runtime, against PyTorch."""

import random
import re

import pytest
import torch

from edgekern.frontend.loader import load_module
from support.boxed import Stored
from support.tools import run


@pytest.fixture(scope="module")
def call(shared_project):
    return shared_project.load("-DCMAKE_BUILD_TYPE=Debug")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
    random.seed(0)


def unshaped(like, order=None):
    return Stored(like.new_zeros([1] * like.dim()), order, spare=like.numel())


def place_of(project, text):
    lines = (project.folder / "launchers.py").read_text().splitlines()
    return f"launchers.py:{next(n for n, line in enumerate(lines, 1) if text in line)}: "


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("shape", [(1,), (3, 7), (2, 3, 201), (0, 5), (5, 0)], ids=str)
def test_each_dtype_with_and_without_an_optional(call, dtype, shape):
    x, bias = torch.randn(shape, dtype=dtype), torch.randn(shape[-1], dtype=dtype)
    for given, added in ((Stored(bias), bias), (None, 0)):
        out = unshaped(x)
        assert call("my::scale_rows.out", Stored(x), given, 2.0, out) is None
        torch.testing.assert_close(out.tensor(), x * 2 + added)


@pytest.mark.parametrize("k", [32, 37, 0])
def test_autotune_heuristics_and_strides(call, k):
    a, b = torch.randn(45, k), torch.randn(k, 70)
    for a_order, b_order in ([(0, 1), (1, 0)], [(1, 0), (0, 1)]):
        out = unshaped(a @ b)
        assert call("my::matmul.out", Stored(a, a_order), Stored(b, b_order), out) is None
        torch.testing.assert_close(out.tensor(), a @ b)


def test_a_launcher_also_runs_as_plain_python(shared_project):
    a, b, out = torch.randn(5, 9), torch.randn(7, 9).T, torch.empty(0)
    load_module(shared_project.folder / "launchers.py").matmul(a, b, out)
    torch.testing.assert_close(out, a @ b)


def test_failures_give_their_message_and_place(call, shared_project):
    x, small = Stored(torch.ones(2, 3)), Stored(torch.ones(1, 1))
    index = Stored(torch.tensor([[0, 6]]))
    for arguments, line, message in [
        (("my::scale_rows.out", x, x, 1.0, x), "bias.shape", "bias must be as long as a row"),
        (("my::scale_rows.out", x, None, 1.0, small), "resize_", "'out' cannot take the shape"),
        (("my::matmul.out", x, x, small), "raise", '"b" needs {k} rows of 4-byte values'),
        (("my::matmul.out", Stored(torch.ones(3)), x, small), "m, k =", "expected 2 values"),
        (("my::take.out", x, index, unshaped(x.tensor())), "device_assert", "an index is outside"),
        (("my::shift_", Stored(torch.ones(129))), "<= 128", "expected x.numel() <= 128"),
    ]:
        assert call(*arguments).startswith(place_of(shared_project, line) + message)


def test_large_tiles_come_from_scratch_memory(call):
    a, out = Stored(torch.ones(4, 4)), Stored(torch.zeros(4, 4))
    assert call("my::matmul.out", a, a, out, scratch=64) == "too little scratch memory"
    assert not out.tensor().any()


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("which", [0, 1])
def test_an_input_may_overlap_an_output(call, which, offset):
    values, memory = torch.randn(50), torch.empty(60)
    outs = [unshaped(values), unshaped(values)]
    outs[which] = Stored(values, memory=memory[offset:])
    assert call("my::both_ways.out", Stored(values, memory=memory), *outs) is None
    torch.testing.assert_close([out.tensor() for out in outs], [values.flip(0), values])


def test_outputs_may_touch_but_not_overlap(call):
    x, memory = torch.randn(5), torch.empty(10)
    first = Stored(x, memory=memory)
    assert call("my::both_ways.out", Stored(x), first, Stored(x, memory=memory[5:])) is None
    message = call("my::both_ways.out", Stored(x), first, Stored(x, memory=memory[4:]))
    assert message.endswith("the outputs 'reversed' and 'copy' overlap")


def test_one_tensor_as_two_arguments_of_a_kernel(call):
    x = Stored(torch.arange(100.0))
    assert call("my::shift_", x, scratch=0) is None
    assert x.tensor().tolist() == [0, *range(99)]


def shuffled(tensor):
    return Stored(tensor, random.sample(range(tensor.dim()), tensor.dim()))


def broadcastable(count):
    shape = [random.choice([1, 2, 3, 7, 70]) for _ in range(random.randint(0, 3))]
    if random.random() < 0.1:
        shape.insert(0, 0)
    for _ in range(count):
        part = shape[random.choice([0, 0, 1, 2]) :]
        yield [size if random.random() < 0.8 else 1 for size in part]


def agrees(call, operator, arguments, expected):
    out = unshaped(expected, random.sample(range(expected.dim()), expected.dim()))
    stored = [shuffled(a) if torch.is_tensor(a) else a for a in arguments]
    assert call(operator, *stored, out, scratch=0) is None
    torch.testing.assert_close(out.tensor(), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8], ids=str)
def test_pointwise_broadcasts_in_any_dim_orders(call, dtype):
    for _ in range(100):
        x, a, b = (torch.randint(-9, 9, shape).to(dtype) for shape in broadcastable(3))
        value = 0.25 if dtype.is_floating_point else 3
        agrees(call, "aten::addcmul.out", (x, a, b, value), torch.addcmul(x, a, b, value=value))


def test_pointwise_inputs_of_different_widths(call):
    for _ in range(50):
        keep, x, y = (torch.randn(shape, dtype=torch.float64) for shape in broadcastable(3))
        agrees(call, "aten::where.self_out", (keep > 0, x, y), torch.where(keep > 0, x, y))


@pytest.mark.parametrize(("low", "high"), [(-1, 0.5), (None, 0), (True, None)])
def test_pointwise_optional_scalars(call, low, high):
    x = torch.randn(301, 500) * 2
    agrees(call, "aten::clamp.out", (x, low, high), x.clamp(low, high))


def test_pointwise_in_place(call):
    values = torch.randn(9, 11)
    x = Stored(values)
    assert call("aten::silu_", x, scratch=0) is None
    torch.testing.assert_close(x.tensor(), torch.nn.functional.silu(values))

    memory = torch.empty(120)
    for order, offset in (((0, 1), 1), ((1, 0), 0)):
        out = Stored(values, order, memory=memory[offset:])
        assert call("aten::clamp.out", Stored(values, memory=memory), 0, None, out) is None
        torch.testing.assert_close(out.tensor(), values.relu())


def test_pointwise_refusals(call):
    two, three = (Stored(torch.ones(n, dtype=torch.int8)) for n in (2, 3))
    assert "do not broadcast" in call("aten::addcmul.out", two, three, two, 1, three)
    assert "cannot take the shape" in call("aten::addcmul.out", three, three, three, 1, two)
    assert "does not fit" in call("aten::addcmul.out", two, two, two, 128, two)
    assert "'style' must be 'near' or 'far'" in call("my::step.out", two, 1, "wide", 0, two)
    assert "elements.py" in call("my::step.out", two, 0, "near", 0, Stored(torch.ones(2)))


@pytest.mark.parametrize(("style", "times"), [("near", 1), ("far", 2), (None, 3)])
def test_pointwise_options(call, style, times):
    x = torch.arange(-20, 20, dtype=torch.int8)
    agrees(call, "my::step.out", (x, 300, style, 7), x / 300 * times + 7)


@pytest.mark.usefixtures("call")
def test_objects_keep_instruction_sets_apart_and_the_library_out(shared_project):
    build = shared_project.folder / "build"
    assert not list(build.rglob("libedgekern_kernels.a"))
    listing = run("nm", "--print-file-name", "--demangle", "-g", build / "libops.a").stdout
    exported = re.findall(r"programs_(\w+)\.cpp\.o:[0-9a-f]+ \w (.+)", listing)
    assert exported
    assert [name for path, name in exported if f"::{path}::" not in name] == []
