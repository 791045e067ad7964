"""With a model, nothing is generated unless every call has a kernel."""

import json
import re
import textwrap

import pytest

from support.programs import CHANNELS_LAST, call, delegate_call, tensor, write_program
from support.tools import edgekern, write

LIBRARY = """
- op: relu.out
  kernels: [{arg_meta: {self: [Float, contiguous]}, kernel_name: my::relu}]
- func: ns::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
"""


def unary(operator, *arguments, **options):
    return call(operator, tensor(*arguments, **options), tensor(*arguments, **options))


@pytest.fixture
def check(tmp_path):
    def run_check(calls, *flags, library=LIBRARY, status=1):
        model = write_program(tmp_path / "model.pte", calls)
        path = write(tmp_path / "ops.yaml", library)
        return edgekern("check", path, *flags, "--model", model, status=status).stderr

    return run_check


def errors(stderr):
    return re.findall(r"error: missing operator (\S+):", stderr)


def pasted_entries(stderr):
    return textwrap.dedent("".join(re.findall(r"(?m)^  - .*\n(?:    .*\n)+", stderr)))


def test_each_missing_operator_is_named_once_across_methods(check):
    calls = [unary("aten::abs.out"), unary("aten::relu.out"), unary("aten::neg.out")]
    stderr = check({"forward": calls, "other": [unary("aten::abs.out", "Int")]})
    assert errors(stderr) == ["aten::abs.out", "aten::neg.out"]
    assert "method 'other', instruction 0" in stderr
    assert "(self=Int[2, 3], out=Int[2, 3])" in stderr


def test_a_wrong_dtype_or_layout_shows_what_is_on_offer(check):
    offer = "for self: Float; self: contiguous"
    assert offer in check([unary("aten::relu.out", "Half")])
    stderr = check([unary("aten::relu.out", "Float", (2, 3, 4, 5), CHANNELS_LAST)])
    assert offer in stderr
    assert "order [0, 2, 3, 1]" in stderr


def test_the_sibling_overload_is_suggested(check):
    assert "nearest overload on offer is ns::f.out" in check([unary("ns::f.per_tensor_out")])


def test_the_suggested_entries_cover_the_model(check, tmp_path):
    x, outs = tensor("Half"), [tensor(), tensor("Long")]
    calls = [
        unary("aten::relu.out", "Half"),
        unary("aten::relu.out", "Int"),
        call("aten::cat.out", [x, tensor()], 0, tensor()),
        call("my::many.out", x, None, [1, 2], 0.5, "text", [x, None], True, *outs, outs=2),
        ("my::split.out", (x, outs, outs)),
    ]
    pasted = write(tmp_path / "pasted.yaml", pasted_entries(check(calls)))
    assert check(calls, pasted, status=0) == ""


def test_a_call_that_does_not_fit_the_schema_is_an_error(check):
    assert "passes 3 arguments" in check([call("ns::f.out", tensor(), 1, tensor())])
    assert "passes 1.5 as 'Tensor x'" in check([call("ns::f.out", 1.5, tensor())])


def test_prim_ops_and_delegates_need_no_kernel(check):
    calls = [("aten::sym_size.int", (tensor(), 0, 0)), delegate_call("Backend", tensor())]
    assert check(calls, status=0) == ""


def test_provided_operators_count_as_covered(check, tmp_path):
    calls = [unary("aten::abs.out"), unary("aten::relu.out", "Half")]
    assert check(calls, "--provided", "abs.out,aten::relu.out", status=0) == ""
    entries = "- {op: abs.out, provided_by: host}\n- {op: relu.out, provided_by: host}\n"
    assert check(calls, write(tmp_path / "host.yaml", entries), status=0) == ""


def test_a_provided_library_covers_only_what_it_declares(check):
    assert check([unary("aten::relu.out")], "--provided", "builtin", library="[]", status=0)
    stderr = check([unary("aten::relu.out", "Bool")], "--provided", "builtin")
    assert errors(stderr) == ["aten::relu.out"]


def test_a_dynamic_output_cannot_match_by_its_size(check):
    library = "- op: relu.out\n  kernels: [{arg_meta: {out: [any, channels_last]}, kernel_name: f}]"
    assert check([unary("aten::relu.out", "Float", (2, 1, 4, 5))], library=library, status=0) == ""
    dynamic = unary("aten::relu.out", "Float", (2, 1, 4, 5), dynamic=True)
    assert errors(check([dynamic], library=library)) == ["aten::relu.out"]


def test_a_failed_proof_or_a_damaged_model_generates_nothing(tmp_path):
    model = write_program(tmp_path / "model.pte", [unary("aten::abs.out")])
    command = (
        "gen",
        write(tmp_path / "ops.yaml", LIBRARY),
        "-o",
        tmp_path / "out",
        "--model",
        model,
    )
    assert errors(edgekern(*command, status=1).stderr) == ["aten::abs.out"]
    model.write_bytes(model.read_bytes()[:100])
    assert edgekern(*command, status=1).stderr.startswith(f"{model}: error:")
    assert not (tmp_path / "out").exists()


def test_explain_says_why(tmp_path):
    override = "- op: relu.out\n  kernels: [{arg_meta: {self: Half}, kernel_name: my::half}]"
    libraries = (write(tmp_path / "ops.yaml", override), "builtin")
    calls = [unary("aten::relu.out", dtype) for dtype in ("Half", "Float", "Bits8")]
    model = write_program(tmp_path / "model.pte", [*calls, delegate_call("Npu", tensor())])

    rows = json.loads(edgekern("explain", model, *libraries, "--json").stdout)
    assert [(row["status"], row["library"]) for row in rows] == [
        ("kernel", str(libraries[0])),
        ("kernel", "builtin"),
        ("missing", None),
        ("delegated", None),
    ]
    text = edgekern("explain", model, *libraries).stdout
    assert "not my::native::half: it takes self: Half, but self is Float" in text
    assert text.endswith("calls: 4; without a kernel: 1\n")
