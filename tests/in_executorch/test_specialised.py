"""Specialised kernels are really picked, in the real runtime, on exported programs.

Every kernel here fills its outputs with its own number, so a result says which one ran.
"""

import numpy as np
import pytest
import torch
from torch.nn import functional

from support.programs import export_program
from support.tools import edgekern, write

LIBRARY = """
- op: add.out
  type_alias: {T: Float}
  dim_order_alias: {Plain: [0, 1, 2, 3]}
  kernels:
    - {arg_meta: {self: [T, []], other: [T, []], out: [T, []]}, kernel_name: my::add_1}
    - {arg_meta: {self: [T, [0]], other: [T, [0]], out: [T, [0]]}, kernel_name: my::add_2}
    - {arg_meta: {self: [T, Plain], other: [T, Plain], out: [T, Plain]}, kernel_name: my::add_3}
    - {arg_meta: {out: [T, channels_last]}, kernel_name: my::add_4, signature: edgekern}
    - {arg_meta: {out: Half}, kernel_name: my::add_5, signature: edgekern}
    - {arg_meta: null, kernel_name: my::add_6}
- op: convolution.out
  signature: edgekern
  kernels:
    - {arg_meta: {weight: [Float, channels_last], bias: [Float, [0]]}, kernel_name: my::conv_7}
    - {arg_meta: {weight: [Float, contiguous], bias: [Half, [0]]}, kernel_name: my::conv_8}
    - {arg_meta: null, kernel_name: my::conv_9}
- op: cat.out
  kernels:
    - {arg_meta: {tensors: Float}, kernel_name: my::cat_10, signature: edgekern}
    - {arg_meta: null, kernel_name: my::cat_11}
- op: max.dim_max
  kernels: [{arg_meta: {max: Float, max_values: Long}, kernel_name: my::max_12}]
- op: split_with_sizes_copy.out
  signature: edgekern
  kernels: [{arg_meta: {out: [Float, contiguous]}, kernel_name: my::split_13}]
- op: index.Tensor_out
  signature: edgekern
  kernels: [{arg_meta: {indices: Long}, kernel_name: my::index_14}]
"""
OVERRIDE = """
- op: add.out
  signature: edgekern
  kernels: [{arg_meta: {self: Half}, kernel_name: my::add_5}]
"""
KERNELS = """
#include <edgekern/detail/executorch_view.h>
namespace my::native {
using edgekern::detail::et::view;
void fill(const edgekern::Tensor& t, float number) {
  for (ptrdiff_t i = 0; i < t.numel(); ++i) {
    if (t.dtype() == edgekern::ScalarType::Half) t.mutable_data_ptr<edgekern::Half>()[i] = number;
    if (t.dtype() == edgekern::ScalarType::Long) t.mutable_data_ptr<int64_t>()[i] = number;
    if (t.dtype() == edgekern::ScalarType::Float) t.mutable_data_ptr<float>()[i] = number;
  }
}
void fill(const executorch::aten::Tensor& t, float number) { fill(view(t), number); }
void fill(edgekern::TensorList list, float number) { for (auto t : list) fill(t, number); }
}
"""


def last(tensor):
    return tensor.contiguous(memory_format=torch.channels_last)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("plain", torch.ones(2, 3, 2, 2))
        self.register_buffer("bias", torch.ones(2))
        self.register_buffer("indices", torch.tensor([1, 0]))
        # Its strides tie, and export spells its order as 0, 2, 1, 3.
        self.depthwise = torch.nn.Conv2d(3, 3, 3, groups=3).to(memory_format=torch.channels_last)

    def forward(self, rank0, rank1, rank2, image, image_last, half):
        return (
            *(x + x for x in (rank0, rank1, image, image_last, half, rank2)),
            self.depthwise(image_last),
            functional.conv2d(image, self.plain),
            functional.conv2d(image, self.plain, self.bias),
            torch.cat([rank1, rank1]),
            torch.cat([rank1, half]),
            *torch.max(rank2, 1),
            *torch.split(rank2, [1, 2], 1),
            rank2[:, self.indices],
        )


EXPECTED = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 12, 13, 13, 14]
IMAGE = torch.ones(2, 3, 4, 5)
INPUTS = (torch.ones(()), torch.ones(3), torch.ones(2, 3), IMAGE, last(IMAGE), torch.ones(3).half())
ARRAYS = [tensor.numpy() for tensor in INPUTS]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pte"
    return export_program(path, {"forward": (Model(), INPUTS)})


def build(executorch, folder, name, text, *selection):
    """Generates a registry, and turns its stubs into the numbered kernels."""
    library = write(folder / f"{name}.yaml", text)
    edgekern("gen", library, "-o", folder, "--name", name, "--runtime", "executorch", *selection)
    edgekern("stubs", library, "-o", folder / f"{name}_stubs", "--runtime", "executorch")
    source = f'#include "{name}/registry.cpp"\n{KERNELS}'
    for stub in (folder / f"{name}_stubs").iterdir():
        outs = ["max", "max_values"] if "max" in stub.stem else ["out"]
        fills = "".join(f"fill({out}, {stub.stem.rpartition('_')[2]});\n" for out in outs)
        lines = stub.read_text().splitlines(keepends=True)
        source += "".join(
            fills if "context.fail" in line else line for line in lines if "log_error" not in line
        )
    return executorch.shared_library(folder / f"{name}.so", write(folder / f"{name}.cpp", source))


@pytest.fixture(scope="module")
def libraries(each_executorch, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("registries")
    full = build(each_executorch, folder, "full", LIBRARY, "--model", model)
    return ["load", full, "load", build(each_executorch, folder, "half", OVERRIDE)]


def numbers(outputs):
    assert all(np.all(output == output.flat[0]) for output in outputs)
    return [output.flat[0] for output in outputs]


@pytest.mark.parametrize("entry_point", ["table", "register"])
def test_each_call_gets_its_kernel(each_executorch, libraries, model, entry_point, tmp_path):
    outputs, _ = each_executorch.run([*libraries, entry_point, "full"], model, ARRAYS, tmp_path)
    assert numbers(outputs) == EXPECTED


def test_the_proof_predicts_the_same_kernels(model, tmp_path):
    text = edgekern("explain", model, write(tmp_path / "ops.yaml", LIBRARY)).stdout
    chosen = [line.split()[1].rpartition("_")[2] for line in text.splitlines() if "->" in line]
    assert sorted(map(int, chosen)) == sorted(set(EXPECTED))
    assert "order [0, 2, 1, 3]" in text


def test_beside_stock_kernels_a_clash_is_named_and_the_table_overrides(
    each_executorch, libraries, model, tmp_path
):
    setup = [*libraries, "load", each_executorch.stock_kernels, "register", "full", "table", "full"]
    outputs, done = each_executorch.run(setup, model, ARRAYS, tmp_path)
    assert done.stdout == "register 0x16 aten::add.out\n"
    assert "aten::cat.out is both in full and" in done.stderr
    assert numbers(outputs) == EXPECTED


def test_a_second_registry_is_refused_whole(each_executorch, libraries, model, tmp_path):
    setup = [*libraries, "register", "half", "register", "full"]
    _, done = each_executorch.run(setup, model, ARRAYS, tmp_path, status=1)
    assert done.stdout == "register 0x0 -\nregister 0x16 aten::add.out\n"
    assert "load failed: 0x14" in done.stderr


class Adds(torch.nn.Module):
    def forward(self, single, half):
        return single + single, half + half


@pytest.fixture(scope="module")
def adds(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "adds.pte"
    return export_program(path, {"forward": (Adds(), (INPUTS[1], INPUTS[5]))})


def test_a_call_that_the_table_refuses_goes_to_the_stock_kernel(
    each_executorch, libraries, adds, tmp_path
):
    setup = [*libraries, "load", each_executorch.stock_kernels, "table", "half"]
    outputs, _ = each_executorch.run(setup, adds, [ARRAYS[1] * 21, ARRAYS[5]], tmp_path)
    assert numbers(outputs) == [42, 5]


@pytest.mark.parametrize("entry_point", ["table", "register"])
def test_a_call_that_nobody_takes_is_an_error(
    each_executorch, libraries, adds, entry_point, tmp_path
):
    setup = [*libraries, entry_point, "half"]
    _, done = each_executorch.run(setup, adds, [ARRAYS[1], ARRAYS[5]], tmp_path, status=1)
    assert "aten::add.out: no kernel takes these dtypes" in done.stderr
    assert "forward failed: 0x14" in done.stderr
