"""The PyTorch-side custom-op files and ATen mode, built against torch once and then called."""

from pathlib import Path

import pytest

from generator import package_dir
from support.tools import run, write

CUSTOM = r"""
- func: mine::scale.out(Tensor self, Scalar by, *, Tensor(a!) out) -> Tensor(a!)
  tags: pointwise
  kernels:
    - {arg_meta: {self: [Float, contiguous]}, kernel_name: mine::scale_float}
    - {arg_meta: {self: [Float, channels_last]}, kernel_name: mine::scale_channels_last}
- func: >-
    mine::mix(Tensor[] parts, Tensor?[] extras, Tensor? bias, int[]? dims, SymInt[2] sizes,
    bool[2] mask, Tensor[]? more=None, str text="a\"b??/") -> Tensor
  kernels:
    - arg_meta: {parts: [Float, any], extras: [Long, any], bias: [Float, any], more: [Int]}
      kernel_name: mine::mix
"""
STUBBED = """
- func: stubbed::pair.out(Tensor self, *, Tensor(a!) a, Tensor(b!) b) -> (Tensor(a!), Tensor(b!))
- func: stubbed::same(Tensor self) -> Tensor
"""
# Between them, every kind of argument and result that differs in ATen's C++.
ATEN_OPERATORS = """
add.out sum.IntList_out copy_ resize_ cat.out index.Tensor_out split_with_sizes_copy.out max.dim_max
convolution_backward.out slice_copy.Tensor_out upsample_bilinear2d.vec_out div.out_mode clamp.out
clone.out __lshift__.Scalar_out sym_stride.int item view_copy.out
"""


@pytest.fixture(scope="module")
def torch(tool, executorch, tmp_path_factory):
    """torch, with the built library loaded."""
    folder = tmp_path_factory.mktemp("torch")
    custom = write(folder / "custom.yaml", CUSTOM)
    tool(
        "gen_oplist", "--output_path", folder, "--root_ops", ATEN_OPERATORS, "--ops_schema", custom
    )
    selection = f"--op-selection-yaml-path={folder / 'selected_operators.yaml'}"
    tool("gen", "--use_aten_lib", "--custom_ops_yaml_path", custom, selection, "-d", folder)
    stubbed = write(folder / "stubbed.yaml", STUBBED)
    tool("gen", "--custom_ops_yaml_path", stubbed, "-d", folder / "stubs")

    root = package_dir("torch")
    # ExecuTorch's own copy of c10 must stay off the include path.
    includes = (
        root / "include",
        root / "include/torch/csrc/api/include",
        executorch.root / "include",
    )
    library = folder / "ops.so"
    run(
        *("g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-DUSE_ATEN_LIB", f"-I{folder}"),
        *(f"-isystem{path}" for path in includes),
        *(Path(__file__).with_name("with_torch_test.cpp"), "-shared", "-fPIC", "-o", library),
        *(f"-L{root / 'lib'}", "-ltorch_cpu", "-lc10", *executorch.link_flags),
    )
    import torch

    torch.ops.load_library(library)
    return torch


def test_pytorch_calls_the_kernel_that_fits(torch):
    x = torch.randn(2, 3, 4, 5)
    scale = torch.ops.mine.scale.out
    assert set(scale.tags) == {torch.Tag.pointwise, torch.Tag.out}
    assert torch.equal(scale(x, 2, out=torch.empty_like(x)), x * 2)
    channels_last = x.contiguous(memory_format=torch.channels_last)
    assert torch.equal(scale(channels_last, 2, out=torch.empty_like(x)), -x * 2)
    with pytest.raises(RuntimeError, match="no kernel takes these dtypes"):
        scale(x.double(), 2, out=torch.empty_like(x))


def test_pytorch_passes_lists_optionals_and_defaults(torch):
    x, index = torch.zeros(1), torch.tensor([1])
    assert torch.ops.mine.mix([x], [None, index], None, None, [1, 2], [False, True]) == 11
    assert torch.ops.mine.mix([x], [], x, [0], [1, 2], [False, False], [index.int()], "") == 1102
    with pytest.raises(RuntimeError, match="no kernel takes these dtypes"):
        torch.ops.mine.mix([x], [None, x], None, None, [1, 2], [False, True])


def test_stubs_return_their_arguments(torch):
    x, a, b = torch.zeros(1), torch.ones(1), torch.full((1,), 2.0)
    assert torch.ops.stubbed.pair.out(x, a=a, b=b) == (a, b)
    assert torch.ops.stubbed.same(b) == b


def test_aten_mode_calls_aten_and_custom_kernels(torch):
    x, y, out, row = torch.randn(2, 3), torch.randn(2, 3), torch.empty(2, 3), torch.empty(3)
    assert torch.ops.boxed.add(x, y, out) == 0
    torch.testing.assert_close(out, x + 2 * y)
    assert torch.ops.boxed.sum(x, 0, row) == 0
    torch.testing.assert_close(row, x.sum(0))
    assert torch.ops.boxed.scale(x, out) == 0
    torch.testing.assert_close(out, x * 3)
    assert torch.ops.boxed.scale(x.double(), out) == 0x14
    torch.ops.boxed.typed_copy(out, y)
    assert torch.equal(out, y)
