"""Bad operator YAML gets an error that names the cause and the place."""

import re

import pytest

from support.tools import edgekern, write

OUT = "*, Tensor(a!) out) -> Tensor(a!)"


def kernel(fields):
    return f"- op: add.out\n  kernels:\n    - {{kernel_name: my::f, {fields}}}\n"


# "»" marks the place that the error must point to.
CASES = [
    ("»op: add.out\n", "must be a list"),
    ("- »add.out\n", "must be a mapping"),
    ("- »kernels: [{kernel_name: f}]\n", "exactly one of 'op' and 'func'"),
    ("- op: add.out\n  func: »f() -> ()\n", "exactly one of 'op' and 'func'"),
    ("- op: add.out\n  »kernel: []\n", "did you mean 'kernels'"),
    ("- op: add.out\n  »kernels: []\n", "lists no kernel"),
    ("- op: »my::add.out\n", "give any other a schema with 'func'"),
    ("- op: »add.Out\n", "did you mean 'add.out'"),
    ("- op: »aten.add.out\n", "did you mean 'add.out'"),
    ("- op: »torch.ops.aten.add.out\n", "did you mean 'add.out'"),
    ("- op: »f() -> ()\n", "goes under 'func'"),
    ("- op: add.out\n  tags: [core, »pointwize]\n", "did you mean 'pointwise'"),
    ("- op: add.out\n  variants: »func\n", "did you mean 'function'"),
    ("- op: add.out\n  signature: »edgekernel\n", "did you mean 'edgekern'"),
    ("- op: add.out\n  dispatch: {»cpu: f}\n", "did you mean 'CPU'"),
    ("- op: add.out\n  dispatch: »{MPS: f}\n", "no kernel for the CPU or for CUDA"),
    ("- op: add.out\n  device: »GPU\n", "unknown device 'GPU'"),
    ("- op: add.out\n  kernels: [{kernel_name: f, device: »[]}]\n", "devices is empty"),
    ("- op: abs.out\n  kernels: [{pointwise: »abs, device: CUDA}]\n", "only CPU kernels"),
    ("- op: add.out\n  use_const_ref_for_mutable_tensors: »maybe\n", "true or false"),
    ("- op: add.out\n  type_alias: {T: »[]}\n", "empty"),
    ("- op: add.out\n  kernels: [»{arg_meta: null}]\n", "needs a 'kernel_name'"),
    ("- op: add.out\n  kernels: [{kernel_name: »'f(); int g'}]\n", "not a C++ name"),
    ("- op: add.out\n  kernels: [{kernel_name: »my::new}]\n", "'new' in my::native::new is taken"),
    ("- op: add.out\n  kernels: [{kernel_name: »my::assert}]\n", "is taken"),
    ("- op: add.out\n  kernels: [{kernel_name: »random::f}]\n", "is taken"),
    (kernel("»source: relu.cpp"), "unknown key 'source'"),
    (kernel("arg_meta: {»alpha: Float}"), "'alpha' is a Scalar"),
    (kernel("arg_meta: {self: »[Float, any, any]}"), "needs a dtype and a dim order"),
    (kernel("arg_meta: {self: [Float, »channel_last]}"), "did you mean 'channels_last'"),
    (kernel("arg_meta: {self: [Float, »[1, 2]]}"), "not a permutation"),
    (kernel("arg_meta: {self: [Float, »Half]}"), "[[Float, Half], any]"),
    ("- op: add.out\n  kernels: [{kernel_name: »edgekern::Tensor::f}]\n", "is taken"),
    (kernel("arg_meta: {self: [»Flaot, any]}"), "did you mean 'Float'"),
    (
        kernel("arg_meta: {self: Float}") + "    - {kernel_name: »g, arg_meta: {out: Int}}\n",
        "ambig",
    ),
    (kernel("arg_meta: null") + "    - {kernel_name: »g}\n", "ambiguous"),
    (f"- func: >\n    my::f.out(Tensor x,\n      »Tnsor y, {OUT}\n", "did you mean 'Tensor'"),
    (f"- func: »my::f.out(Device d, {OUT}\n", "cannot pass 'Device d'"),
    (f"- func: »my::f.out(Scalar[] s, {OUT}\n", "cannot pass 'Scalar[] s'"),
    ("- func: »my::f(Tensor x) -> Tensor(a!)\n", "none of its written Tensor arguments"),
    ("- op: »max.dim\n", "several new values"),
    ("- func: a::f(int x) -> int\n- »func: b::f(int x) -> bool\n", "returns another type"),
    ("- edgekern_format: »2\n- op: of the future\n", "needs a newer edgekern"),
    ("- op: »!!python/object/apply:os.getcwd []\n", "tag"),
    ("- &a [»*a]\n", "no anchor"),
    ("- op: [add.out\n- op»: b\n", "invalid YAML"),
    ("- op: add»\0\n", "control character"),
]


@pytest.mark.parametrize(("marked", "words"), CASES)
def test_the_error_names_the_cause_and_the_place(marked, words, tmp_path):
    before = marked.partition("»")[0].split("\n")
    path = write(tmp_path / "ops.yaml", marked.replace("»", ""))
    stderr = edgekern("check", path, status=1).stderr
    assert re.findall(r"(?m)^(\S+): error:", stderr) == [
        f"{path}:{len(before)}:{len(before[-1]) + 1}"
    ]
    assert words in stderr


def test_every_error_of_every_file_comes_in_one_run(tmp_path):
    text = "- op: ad.out\n  tag: core\n- op: relu.out\n- op: relu.out\n- func: f(Device d) -> ()\n"
    first, absent = write(tmp_path / "a.yaml", text), tmp_path / "absent.yaml"
    stderr = edgekern("check", first, absent, tmp_path, status=1).stderr
    places = re.findall(r"(?m)^(\S+?)(?::(\d+):\d+)?: error:", stderr)
    assert places == [
        *((str(first), line) for line in "1245"),
        (str(absent), ""),
        (str(tmp_path), ""),
    ]


def test_a_diagnostic_shows_the_line_a_caret_and_a_hint(tmp_path):
    path = write(tmp_path / "ops.yaml", "- op: ad.out\n")
    assert edgekern("check", path, status=1).stderr.splitlines() == [
        f"{path}:1:7: error: unknown operator 'ad.out'",
        "  - op: ad.out",
        "        ^",
        "  hint: did you mean 'add.out'?",
    ]


def test_escape_sequences_do_not_reach_the_terminal(tmp_path):
    path = write(tmp_path / "ops.yaml", '- op: "\\e[2J"\n')
    assert "unknown operator '?[2J'" in edgekern("check", path, status=1).stderr


def test_libraries_must_agree_on_a_schema(tmp_path):
    path = write(tmp_path / "ops.yaml", f"- func: relu.out(Tensor self, int extra, {OUT}\n")
    assert "has other arguments in ATen" in edgekern("check", path).stderr
    assert (
        "aten::relu.out has another schema" in edgekern("check", path, "builtin", status=1).stderr
    )
