"""Every built-in operator against PyTorch, on each of this processor's instruction sets."""

import sys

import pytest
import yaml

import operators
from edgekern.model._schema_parser import parse_schema
from operator_suite import declared, replay
from support.programs import executorch_dir
from support.tools import ROOT, run

NAMES = sorted(declared.operators())


@pytest.fixture(scope="module")
def faults(shared_folder):
    return replay.record(shared_folder, NAMES)


@pytest.fixture(scope="module")
def runner(shared_folder, faults):
    return replay.build(shared_folder, "native", NAMES) / "operator_runner"


@pytest.mark.parametrize("name", NAMES)
def test_operator_agrees_with_pytorch(name, faults, runner, shared_folder):
    assert faults[name] == []
    run(runner, replay.case_path(shared_folder, name))


def test_the_runner_notices_wrong_results(runner, shared_folder, tmp_path):
    cases = replay.case_path(shared_folder, "aten::sin.out").read_bytes()
    (tmp_path / "swapped").write_bytes(cases.replace(b"aten::sin.out", b"aten::tan.out", 1))
    assert "FAILED aten::tan.out" in run(runner, tmp_path / "swapped", status=1).stdout


def test_all_of_executorchs_operators_are_declared_with_its_schemas():
    files = ("portable/functions.yaml", "quantized/quantized.yaml")
    texts = [(executorch_dir() / "kernels" / file).read_text() for file in files]
    entries = [entry for text in texts for entry in yaml.safe_load(text)]
    assert len(entries) == 228
    for entry in entries:
        if "op" in entry:
            assert f"aten::{entry['op']}" in NAMES
        else:
            schema = parse_schema(entry["func"])
            assert declared.operators()[str(schema.name)].function.func == schema


def test_the_page_of_operators_is_current():
    printed = run(sys.executable, ROOT / "tools/operators_page.py", encoding="utf-8").stdout
    page = (ROOT / "docs/operators.md").read_text(encoding="utf-8")
    assert page == printed, "run `make operators-page`"


def test_the_benchmark_times_all_of_executorchs_operators():
    timed = operators.operators_in(operators.family_files())
    # The benchmark has no device tensors for the two copies between host and device.
    assert {name for name in NAMES if not name.startswith(("edgekern::", "et_copy::"))} <= timed
