"""Operator YAML as people write and save it."""

import json

import pytest

from edgekern._report import Report
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.library import load_library
from support.programs import executorch_dir
from support.tools import edgekern, write

PLAIN = """\
# Größe
- op: relu.out
  kernels:
    - arg_meta: {self: [Float, [0, 1]]}
      kernel_name: my::fast
    - arg_meta: null
      kernel_name: my::slow
"""
EXPECTED = {
    "aten::relu.out": {"my::native::fast": ["v1/6;0,1|*;*"], "my::native::slow": ["default"]}
}


@pytest.fixture
def listed(tmp_path):
    def list_keys(content):
        path = tmp_path / "ops.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        operators = json.loads(edgekern("list", path, "--json").stdout)
        return {op["op"]: {k["name"]: k["keys"] for k in op["kernels"]} for op in operators}

    return list_keys


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_line_ends(listed, encoding, newline):
    assert listed(PLAIN.replace("\n", newline).encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Größe", "%YAML 1.1\n---"),
        ("my::slow\n", "my::slow\n...\n---\n"),
        ("# Größe", "- edgekern_format: 1"),
        ("relu.out", "aten::relu.out"),
        (
            "op: relu.out",
            "func: >\n    relu.out(Tensor self,\n    *, Tensor(a!) out)\n    -> Tensor(a!)",
        ),
        ("null", "None"),
        ("null", "~"),
        ("null", "{}"),
        ("null", "{self: [any, any]}"),
        ("- arg_meta: null\n      ", "- "),
        ("Float", "float"),
        ("Float", "FLOAT"),
        ("Float", "torch.float32"),
        ("Float", "[Float, float32]"),
        ("[0, 1]", "[[0, 1]]"),
        ("my::fast", "'::my::fast'"),
        (
            "    - arg_meta: null\n      kernel_name: my::slow",
            "  dispatch:\n    CPU, MPS: my::slow",
        ),
        ("  kernels:", "  variants: function, method\n  tags: [core]\n  dispatch: {}\n  kernels:"),
        ("  kernels:", "  device_check: NoCheck\n  structured: True\n  autogen: x.out\n  kernels:"),
    ],
)
def test_other_spellings(listed, old, new):
    assert old in PLAIN
    assert listed(PLAIN.replace(old, new)) == EXPECTED


def test_names_that_yaml_would_read_as_booleans(listed):
    text = """
    - func: my::no.on(Tensor y, Tensor off, *, Tensor(a!) n) -> Tensor(a!)
      type_alias: {yes: [Bool]}
      dim_order_alias: {NO: channels_last}
      kernels: [{arg_meta: {n: [yes, NO], y: yes}, kernel_name: on}]
    """
    assert listed(text) == {"my::no.on": {"at::native::on": ["v1/11;*|*;*|11;channels_last"]}}


def test_anchors_merge_keys_and_several_documents(listed):
    text = """\
- &base {op: relu.out, kernels: [{arg_meta: &half {self: Half}, kernel_name: my::a}]}
- {<<: [*base], op: abs.out}
- {op: neg.out, kernels: [{arg_meta: {<<: *half, out: Int}, kernel_name: my::b}]}
---
- {op: exp.out, dispatch: {MPS: my::gpu, CPU: my::cpu}}
"""
    assert listed(text) == {
        "aten::relu.out": {"my::native::a": ["v1/5;*|*;*"]},
        "aten::abs.out": {"my::native::a": ["v1/5;*|*;*"]},
        "aten::neg.out": {"my::native::b": ["v1/5;*|3;*"]},
        "aten::exp.out": {"my::native::cpu": ["default"]},
    }


def test_executorchs_own_libraries():
    files = ["kernels/portable/functions.yaml", "kernels/quantized/quantized.yaml"]
    checked = edgekern("check", *(executorch_dir() / file for file in files))
    assert (checked.stdout.split()[1], checked.stderr) == ("228", "")


def test_a_shared_key_goes_to_the_more_specific_kernel(tmp_path):
    text = """
    - op: relu.out
      kernels:
        - {arg_meta: {self: [[Float, Half], any]}, kernel_name: my::wide}
        - {arg_meta: {self: Float}, kernel_name: my::narrow}
    """
    library = load_library(str(write(tmp_path / "ops.yaml", text)), AtenTable.shipped(), Report())
    parsed = library.to_parsed_yaml()
    kernels = parsed.kernel_index.get_kernels(*parsed.native_functions)
    found = {key.to_native_string(): metadata.kernel for key, metadata in kernels.items()}
    assert found == {"v1/6;*|*;*": "narrow", "v1/5;*|*;*": "wide"}


def test_other_aten_schemas_are_used_only_on_request(tmp_path):
    native = "- func: novel(Tensor self) -> int\n"
    flag = ("--aten-yaml-path", write(tmp_path / "native_functions.yaml", native))
    path = write(tmp_path / "ops.yaml", "- op: novel\n")
    assert "unknown operator" in edgekern("check", path, status=1).stderr
    assert "novel(Tensor self) -> int" in edgekern("list", path, *flag).stdout
