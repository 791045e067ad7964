"""Each error of the model compiler names the operator and its arguments."""

import pytest

from edgekern import errors
from edgekern.graph import pipeline
from support.compiled import compiled
from support.programs import (
    call,
    delegate_call,
    encode_program,
    program_tables,
    tensor,
    write_program,
)
from support.tools import write


def one_call(path, operator, dtype="Float"):
    x, out = tensor(dtype), tensor(dtype)
    return write_program(path / "m.pte", [call(operator, x, out)], inputs=[x], outputs=[out])


def add_pass(monkeypatch, run):
    monkeypatch.setattr("edgekern.graph.driver.PASSES", (pipeline.Pass("faulty", run),))


@pytest.mark.parametrize(
    ("operator", "dtype", "shown"),
    [
        ("my::blur.out", "Float", "(Float[2, 3], Float[2, 3])"),
        ("aten::digamma.out", "Float", "(self=Float[2, 3], out=Float[2, 3])"),
        ("aten::bitwise_not.out", "Float", "on offer"),
    ],
)
def test_missing_without_decomposition(tmp_path, operator, dtype, shown):
    listed = write(tmp_path / "missing.txt", "earlier\n")
    with pytest.raises(errors.MissingOperatorWithoutDecomp) as raised:
        compiled(one_call(tmp_path, operator, dtype), "generic", f"missing_operators_file={listed}")
    assert f"missing operator {operator}" in str(raised.value)
    assert shown in str(raised.value)
    assert listed.read_text() == f"earlier\n{operator}\n"


def test_missing_with_decomposition(tmp_path):
    model = one_call(tmp_path, "aten::hardswish.out")
    assert compiled(model, "generic").functions
    with pytest.raises(errors.MissingOperatorWithDecomp, match="take passes off") as raised:
        compiled(model, "generic", "disabled_passes=decompose")
    assert "aten::hardswish.out(self=Float[2, 3], out=Float[2, 3])" in str(raised.value)


def test_a_failing_pass_keeps_its_cause(tmp_path, monkeypatch):
    def faulty(graph, setting):
        for node in graph.nodes:
            raise ZeroDivisionError(node.kernel)

    add_pass(monkeypatch, faulty)
    with pytest.raises(errors.LoweringException, match="disabled_passes=faulty") as raised:
        compiled(one_call(tmp_path, "aten::neg.out"), "generic")
    assert type(raised.value) is errors.LoweringException
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert "instruction 0: aten::neg.out(self=Float[2, 3]" in str(raised.value)


def test_the_verifier_stops_a_wrong_pass_in_a_branch(tmp_path, monkeypatch):
    x, between, out = tensor(), tensor(), tensor()
    calls = [call("aten::neg.out", x, between), call("aten::abs.out", between, out)]
    tables = program_tables(calls, inputs=[x], outputs=[out])
    (plan,) = tables["execution_plan"]
    plan["values"].append({"val_type": "Bool", "val": {"bool_val": True}})
    jump = {"cond_value_index": len(plan["values"]) - 1, "destination_instruction": 3}
    instruction = {"instr_args_type": "JumpFalseCall", "instr_args": jump}
    plan["chains"][0]["instructions"].insert(0, instruction)
    (tmp_path / "m.pte").write_bytes(encode_program(tables))

    add_pass(monkeypatch, lambda graph, setting: graph.nodes.reverse())
    with pytest.raises(errors.SubgraphLoweringException, match="read before it is") as raised:
        compiled(tmp_path / "m.pte", "generic")
    assert "'forward.1'" in str(raised.value)
    assert "aten::abs.out(self=Float[2, 3]" in str(raised.value)


def test_a_call_that_cannot_be_written(tmp_path):
    x, out = tensor(dynamic=True), tensor(dynamic=True)
    calls = [call("aten::sum.IntList_out", x, [0], True, 99, out)]
    model = write_program(tmp_path / "m.pte", calls, inputs=[x], outputs=[out])
    with pytest.raises(errors.CppWrapperCodeGenError, match="99") as raised:
        compiled(model, "generic")
    assert "aten::sum.IntList_out(self=Float[2, 3], dim=[0]" in str(raised.value)


def test_a_delegated_model_is_pointed_to_executorch(tmp_path):
    model = write_program(tmp_path / "m.pte", [delegate_call("XnnpackBackend", tensor())])
    with pytest.raises(errors.LoweringException, match="delegated to XnnpackBackend") as raised:
        compiled(model, "generic")
    assert "--runtime executorch" in str(raised.value)
