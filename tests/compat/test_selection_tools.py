"""gen_oplist, and the tools that turn its selection into headers."""

import json
import re

import pytest
import yaml

from edgekern.model import ScalarType
from edgekern.program import PRIM_OPS
from support.programs import CHANNELS_LAST, call, executorch_dir, tensor, write_program
from support.tools import run, write

PRIM_OPS_SOURCE = """
void helper() { Kernel("not::counted", f); }
static Kernel prim_ops[] = {
#if SELECTED
    Kernel("a::one", [](Context& context) { if (x) { log("}"); } }),
#endif
    Kernel(
        "a::two", g),
};
Kernel("not::counted", f);
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    x, rank0, index = tensor("Float"), tensor("Float", ()), tensor("Long", (2,))
    image = tensor("Half", (1, 3, 4, 4), CHANNELS_LAST)
    forward = [
        call("aten::add.out", x, rank0, 1, x),
        call("aten::add.out", index, index, 1, index),
        call("aten::cat.out", [x, x], 0, x),
        call("aten::index.Tensor_out", x, [None, index], x),
        call("aten::max.dim_max", x, 0, False, x, index, outs=2),
        call("aten::convolution.out", image, image, None, [1], [0], [1], False, [0], 1, image),
        ("executorch_prim::add.Scalar", (1, 2, 0)),
        ("executorch_prim::et_view.default", (x, [6], tensor("Float", (6,)))),
    ]
    methods = {"forward": forward, "other": [call("mine::f.out", x, x)]}
    return write_program(tmp_path_factory.mktemp("model") / "model.pte", methods)


@pytest.fixture
def oplist(tool, tmp_path):
    def generate(*flags):
        tool("gen_oplist", "--output_path", tmp_path, *flags)
        return tmp_path / "selected_operators.yaml"

    return generate


def loaded(path):
    document = yaml.safe_load(path.read_text())
    for keys in document["et_kernel_metadata"].values():
        keys.sort()
    return document


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--include_all_operators"],
        ["--root_ops", "aten::add.out, mine::f.out"],
        ["--root_ops=aten::add.out aten::mul.out"],
        ["--ops_dict", '{"aten::add.out": ["Float", "v1/3;0,1|3;0,1"], "aten::mul.out": []}'],
        ["--ops_schema_yaml_path", executorch_dir() / "kernels/portable/functions.yaml"],
        ["--model_file_path"],
    ],
)
def test_oplist_is_executorchs(oplist, reference, model, tmp_path, flags):
    flags = [*flags, model] if flags == ["--model_file_path"] else flags
    reference("gen_oplist", "--output_path", tmp_path / "theirs.yaml", *flags)
    assert loaded(oplist(*flags)) == loaded(tmp_path / "theirs.yaml")


def test_oplist_shows_each_dtype_of_a_list(oplist, tmp_path):
    x = tensor("Float", (2,))
    model = write_program(
        tmp_path / "m.pte", [call("aten::cat.out", [x, tensor("Int", (2,))], 0, x)]
    )
    keys = loaded(oplist("--model_file_path", model))["et_kernel_metadata"]
    assert keys == {"aten::cat.out": ["v1/3;0|6;0|6;0", "v1/6;0|6;0|6;0"]}


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: b"text\n", lambda data: data[:-40]]
)
def test_oplist_refuses_a_damaged_model(tool, model, tmp_path, damage):
    (tmp_path / "bad.pte").write_bytes(damage(model.read_bytes()))
    flags = ("--output_path", tmp_path, "--model_file_path", tmp_path / "bad.pte")
    assert "bad.pte: error:" in tool("gen_oplist", *flags, status=1).stderr
    assert not (tmp_path / "selected_operators.yaml").exists()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--root_ops=aten::add.out()", "is not an operator name"),
        ("--ops_dict={", "is not JSON"),
        ('--ops_dict={"aten::add.out": "Float"}', "a list of dtypes or keys"),
        ('--ops_dict={"aten::add.out": ["Flaot"]}', "did you mean 'float'"),
        ('--ops_dict={"aten::add.out": ["v1/6;0,0"]}', "not a permutation"),
        ("--ops_schema_yaml_path=absent.yaml", "cannot read the file"),
    ],
)
def test_oplist_refuses_bad_input(tool, tmp_path, flag, message):
    done = tool("gen_oplist", "--output_path", tmp_path, flag, status=1)
    assert message.lower() in done.stderr.lower()


def test_max_kernel_num_is_executorchs(tool, reference, oplist, model, tmp_path):
    source = write(tmp_path / "prim_ops.cpp", PRIM_OPS_SOURCE)

    def defines(*selections):
        flags = [f"--prim_ops_source={source}", *(f"--oplist-yaml={s}" for s in selections)]
        found = []
        for runner in (tool, reference):
            runner("gen_max_kernel_num", *flags, "--output-path", tmp_path / "deep/num.h")
            found.append(re.findall("#define .*", (tmp_path / "deep/num.h").read_text()))
        assert found[0] == found[1]
        return found[0]

    first = oplist("--model_file_path", model).rename(tmp_path / "first.yaml")
    second = oplist("--root_ops=aten::add.out")
    assert defines(first, second) == ["#define EXECUTORCH_SELECTED_MAX_KERNEL_NUM 12"]
    assert defines(first, oplist("--include-all-operators")) == []
    overloads = "operators: {'aten::add': {include_all_overloads: true}}"
    assert defines(write(tmp_path / "overloads.yaml", overloads)) == []


def test_max_kernel_num_refuses_another_source_file(tool, oplist, tmp_path):
    flags = ("--oplist-yaml", oplist(), "--prim-ops-source", write(tmp_path / "a.cpp", "int a;"))
    done = tool("gen_max_kernel_num", *flags, "--output-path", tmp_path / "num.h", status=1)
    assert "no array 'prim_ops'" in done.stderr


def prim_defines(runner, folder, *flags):
    runner("gen_selected_prim_ops", "--output_dir", folder, *flags)
    return re.findall("#define .*", (folder / "selected_prim_ops.h").read_text())


def test_prim_ops_are_executorchs(tool, reference, oplist, model, tmp_path):
    flags = ["--op-selection-yaml-path", oplist("--model_file_path", model)]
    flags += ["--prim_op_names", "aten::_local_scalar_dense, aten::sym_size.int"]
    ours = prim_defines(tool, tmp_path, *flags)
    assert ours == prim_defines(reference, tmp_path, *flags)
    assert "#define INCLUDE_ATEN_LOCAL_SCALAR_DENSE" in ours


def test_selecting_everything_keeps_every_prim_op(tool, reference, oplist, tmp_path):
    ours = prim_defines(tool, tmp_path, "--op-sel", oplist("--include-all-operators"))
    assert ours == prim_defines(reference, tmp_path, "--prim-op-names", ",".join(PRIM_OPS))


def test_prim_ops_refuses_bad_names(tool, tmp_path):
    folder = f"--output-dir={tmp_path}"
    tool("gen_selected_prim_ops", folder, status=2)
    done = tool("gen_selected_prim_ops", folder, "--prim-op=executorch_prim::ad.Scalar", status=1)
    assert "did you mean 'executorch_prim::add.Scalar'" in done.stderr
    code = write(tmp_path / "code.yaml", 'operators: {"a\\nint b;": {}}')
    for name, flag in {
        "prim_ops": "--op-selection-yaml-path",
        "op_variants": "--yaml-file",
    }.items():
        done = tool(f"gen_selected_{name}", folder, flag, code, status=1)
        assert "is not an operator name" in done.stderr


def test_pruning_keeps_all_that_kernels_switch_on(tool, oplist, cxx, tmp_path):
    x, half, int32, int64 = map(tensor, ("Float", "Half", "Int", "Long"))
    first = [
        call("aten::clamp.out", x, -0.5, 0.5, x),
        call("aten::add.out", int64, int64, 1, int64),
        call("aten::mul.out", half, half, half),
        call("aten::gt.Scalar_out", int32, 0.5, tensor("Bool")),
        call("aten::mean.dtype_out", x, None, x),
        call("aten::rand.out", [2, 3], x),
        call("aten::abs.out", tensor("UInt64"), tensor("UInt64")),
        ("executorch_prim::add.Scalar", (1, 2, 0)),
    ]
    second = [call("aten::add.out", int32, int32, 1, int32)]
    models = [write_program(tmp_path / f"{i}.pte", c) for i, c in enumerate([first, second])]
    selection = oplist(*(f"--model_file_path={model}" for model in models))
    tool("gen_selected_op_variants", f"--yaml-file={selection}", f"--output-dir={tmp_path}/")

    expected = {
        "clamp.out": "Bool Long Float Double",
        "add.out": "Int Long",
        "mul.out": "Half Float",
        "gt.Scalar_out": "Bool Int Long Float Double",
        "mean.out": "Float",
        "randn.out": "Float",
        "abs.out": "UInt64",
        "sub.out": "",
        "addmm.out": "",
        "unary_ufunc_realhbf16": "Bool Int Long Half Float Double UInt64",
    }
    checks = (
        f'static_assert(should_include_kernel_dtype("{name}", executorch::aten::ScalarType::'
        f"{dtype.name}) == {json.dumps(dtype.name in kept.split())});"
        for name, kept in expected.items()
        for dtype in ScalarType
    )
    # As in ExecuTorch's kernels, the question is put at run time, and must still drop the code.
    kernel = """
    void kept(), dropped();
    void kernel(executorch::aten::ScalarType dtype) {
      using executorch::aten::ScalarType;
      const char* name = "add.out";
      if (dtype == ScalarType::Int && should_include_kernel_dtype(name, ScalarType::Int)) kept();
      if (dtype != ScalarType::Half) return;
      if (should_include_kernel_dtype(name, ScalarType::Half)) dropped();
    }"""
    text = "\n".join(['#include "selected_op_variants.h"', *checks, kernel])
    source = write(tmp_path / "kernel.cpp", text)
    for compiler in ("g++", "clang++"):
        cxx("-Os", "-c", "-o", tmp_path / "kernel.o", source, compiler=compiler)
        assert run("nm", "-Cu", tmp_path / "kernel.o").stdout.split() == ["U", "kept()"]


def test_whole_operators_and_whole_selections_keep_every_dtype(tool, oplist, cxx, tmp_path):
    selections = {
        "empty": ([], "true"),
        "all": (["--include-all-operators", '--ops_dict={"aten::add.out": ["Int"]}'], "true"),
        "whole": (["--root_ops=aten::add.out", '--ops_dict={"aten::add.out": ["Int"]}'], "false"),
    }
    lines = ["#include <executorch/runtime/core/exec_aten/exec_aten.h>"]
    for name, (flags, others) in selections.items():
        tool(
            "gen_selected_op_variants", "--yaml_file_path", oplist(*flags), "--output_dir", tmp_path
        )
        header = (tmp_path / "selected_op_variants.h").read_text().replace("#pragma once", "")
        lines += [
            header.replace("should_include_kernel_dtype", name),
            f'static_assert({name}("add.out", executorch::aten::ScalarType::Half));',
            f'static_assert({name}("mm.out", executorch::aten::ScalarType::Half) == {others});',
        ]
    source = write(tmp_path / "check.cpp", "\n".join(lines))
    cxx("-fsyntax-only", source)
