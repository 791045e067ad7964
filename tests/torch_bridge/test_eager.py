"""Built kernels, called through torch.ops and checked against references."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from edgekern.errors import DeclarationError, KernelError
from edgekern.torch import check_kernels, load_library

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore:.*does not give the shape")

IMAGE = torch.arange(120.0).reshape(2, 3, 4, 5)
VIEWS = {
    "contiguous": IMAGE,
    "channels_last": IMAGE.contiguous(memory_format=torch.channels_last),
    "tied": IMAGE[:, :1].contiguous(memory_format=torch.channels_last),
    "transposed": IMAGE.transpose(0, 3),
    "strided": IMAGE[..., ::2],
    "expanded": IMAGE[:1].expand(3, -1, -1, -1),
    "offset": IMAGE[1],
    "empty": IMAGE[:, :0],
    "scalar": IMAGE[1, 1, 1, 1],
    "parameter": torch.nn.Parameter(IMAGE.clone()),
}


@pytest.fixture(scope="module")
def eager(built_kernels):
    with pytest.warns(UserWarning, match="cannot export eager::address|not an out variant"):
        load_library(HERE / "eager_only.yaml", kernels=built_kernels)
    return torch.ops.eager


@pytest.mark.parametrize("x", VIEWS.values(), ids=VIEWS)
def test_any_strides_give_the_same_values(bridge, x):
    assert_close(bridge.scale(x), x * 2)
    assert_close(bridge.add(x, x, alpha=3), x * 4)
    assert_close(bridge.quantize(x, 0.5), (x / 2).to(torch.int8))
    # This dtype reaches a default kernel that knows nothing of dim orders.
    assert_close(bridge.faulty(x.double()), x.double())


@pytest.mark.parametrize("name", ["contiguous", "channels_last", "tied", "transposed", "offset"])
def test_dense_tensors_are_not_copied(eager, name):
    assert eager.address(VIEWS[name]) == VIEWS[name].data_ptr()


def test_an_output_follows_the_inputs_order(bridge):
    assert bridge.scale(VIEWS["channels_last"]).dim_order() == (0, 2, 3, 1)
    assert bridge.to_nhwc(IMAGE).dim_order() == (0, 2, 3, 1)
    assert bridge.quantize(VIEWS["channels_last"], 1.0).is_contiguous()


def test_written_arguments_change_in_place(bridge):
    base = IMAGE.clone()
    view = base[..., ::2]
    assert bridge.negate_(view) is view
    assert_close(base[..., ::2], -IMAGE[..., ::2])
    assert_close(base[..., 1::2], IMAGE[..., 1::2])

    total = torch.ones_like(IMAGE)
    assert_close(bridge.accumulate(IMAGE, total), IMAGE + 1)
    assert_close(total, IMAGE + 1)
    assert total._version > 0


def test_the_out_form_fills_or_resizes_or_refuses(bridge):
    for out in (torch.zeros(5, 4, 3, 2).permute(3, 2, 1, 0), torch.empty(0)):
        assert bridge.scale(IMAGE, out=out) is out
        assert_close(out, IMAGE * 2)
    with pytest.raises(KernelError, match=r"'out' must have the shape \[2, 3, 4, 5\], not \[2\]"):
        bridge.scale(IMAGE, out=torch.empty(2))
    with pytest.raises(KernelError, match="'out' must hold 2 tensors"):
        bridge.cut(IMAGE, [1, 1], out=[torch.empty(1)])


def test_lists_and_several_outputs(bridge):
    assert_close(bridge.row_max(IMAGE), tuple(IMAGE.max(-1)))
    assert_close(bridge.join([IMAGE, IMAGE.mT]), torch.cat([IMAGE.flatten(), IMAGE.mT.flatten()]))
    assert_close(bridge.cut(IMAGE), [torch.tensor([0.0]), torch.tensor([1.0, 2, 3])])


def test_every_type_of_argument_arrives(bridge):
    defaults = bridge.echo(-(2**40), False, "é", None, [1.5], [True])
    assert defaults.tolist() == [-(2**40), 0, 2, -1, 1.5, 1, 7, 7, -1]
    given = bridge.echo(
        1, True, "", True, [0, 2], [False], [3, 4], torch.int32, torch.channels_last
    )
    assert_close(given, torch.tensor([1, 1, 0, 1, 2, 0, 4, 3, 2], dtype=torch.int32))


def test_a_functional_kernels_tensor_is_copied(eager):
    x = VIEWS["channels_last"]
    for result in (eager.identity(x), eager.identity(x, out=torch.empty(0))):
        assert_close(result, x)
        assert result.data_ptr() != x.data_ptr()


def test_scratch_grows_in_each_thread(bridge):
    sizes = [10, 100_000, 100_000, 300_000, 10] * 4
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda size: bridge.scratch(4, size).item(), sizes)) == {4}
    with pytest.raises(KernelError, match="MemoryAllocationFailed"):
        bridge.scratch(1, 2**62)
    assert bridge.scratch(2, 10).item() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ops: ops.scale(IMAGE, 0.0), "ops.yaml:2:9: .*InvalidArgument: f must not be 0"),
        (lambda ops: ops.scale(IMAGE.half()), r"no kernel takes these dtypes.*x: Half \[2, 3"),
        (lambda ops: ops.add(IMAGE, alpha=1j), "cannot pass 1j as 'alpha'"),
        (lambda ops: ops.scale(torch.ones([1] * 17)), "limit of 16 dimensions"),
        (lambda ops: ops.scale(IMAGE.to_sparse()), "must be strided"),
        (lambda ops: ops.twice(IMAGE), r"wants 'out' in the shape \[4, 3, 4, 5\].*under 'outputs'"),
        (lambda ops: ops.twice(torch.ones(1)), "cannot resize out.*under 'outputs'"),
    ],
)
def test_failures_are_exceptions(bridge, call, message):
    with pytest.raises(KernelError, match=re.compile(message, re.DOTALL)):
        call(bridge)


def test_loading_again_keeps_the_kernels(bridge):
    load_library(HERE / "ops.yaml")
    assert_close(bridge.scale(IMAGE), IMAGE * 2)


def test_an_operator_that_the_library_lacks(declare, built_kernels, tmp_path):
    ops = declare("- func: ns::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)")
    with pytest.raises(KernelError, match="no kernels are bound"):
        ops.f(IMAGE)
    load_library(tmp_path / "ops.yaml", kernels=built_kernels)
    with pytest.raises(KernelError, match=r"libours.so: error: the library has no \w+::f.out"):
        ops.f(IMAGE)


def test_check_kernels_visits_every_key(bridge):
    keys = check_kernels("bridge::scale", lambda x, f: x * f)
    orders = ("contiguous", "channels_last")
    assert keys == [f"v1/{d};{order}|{d};{order}" for d in (6, 3) for order in orders]


def test_check_kernels_takes_every_form(bridge, eager):
    shape = torch.Size([3, 4])
    assert check_kernels("bridge::add.out", lambda x, y, *, alpha: x + alpha * y)
    assert check_kernels("bridge::add", lambda x, y, alpha: x + alpha, {"x": shape, "alpha": 3})
    assert check_kernels("bridge::row_max", lambda x: x.max(-1), (shape,), (IMAGE,))
    assert check_kernels("bridge::join", lambda xs: torch.cat([x.flatten() for x in xs]))
    assert check_kernels("bridge::cut", lambda x, n: x.split(n), (torch.Size([4]),))
    assert check_kernels("bridge::quantize.per_tensor", lambda x, f: x * f)
    assert check_kernels("bridge::negate_", torch.neg)
    assert check_kernels("bridge::accumulate", lambda x, total: total.add_(x))
    assert check_kernels("eager::identity", torch.clone)


def test_check_kernels_names_each_wrong_key(bridge):
    with pytest.raises(AssertionError) as caught:
        check_kernels("bridge::faulty", torch.clone)
    heading, integers, default = str(caught.value).split("\n\n")
    assert heading == "bridge::faulty.out fails on 2 of 3 keys"
    assert integers.startswith("v1/3;*|3;* (bridge::native::off_by_one_out): with x: Int [5, 19]")
    assert default.startswith("default (bridge::native::copy_bytes_out): with x: Double")
    assert "in the order [0, 2, 3, 1]" in default


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("bridge::scale", torch.mul, (torch.Size([3]),)), "channels_last.*no example reaches"),
        (("bridge::scale", torch.mul, (IMAGE, 0.0)), "f must not be 0"),
        (("bridge::twice", lambda x: torch.cat([x, x])), r"declared as .*5, 19.* gives .*10, 19"),
        (("bridge::accumulate", torch.add), "'total' differs"),
        (("bridge::negate_", torch.abs), "'x' differs"),
    ],
)
def test_check_kernels_fails(bridge, arguments, message):
    with pytest.raises(AssertionError, match=message):
        check_kernels(*arguments)


def test_check_kernels_refuses_wrong_calls(bridge):
    with pytest.raises(DeclarationError, match="did you mean 'bridge::scale'"):
        check_kernels("bridge::scael", torch.mul)
    with pytest.raises(ValueError, match="an example needs the inputs"):
        check_kernels("bridge::scale", torch.mul, (IMAGE, 1.0, 2.0))
    with pytest.raises(ValueError, match="no value for 'int n'"):
        check_kernels("bridge::echo", torch.mul)
