"""What the commands promise about their output and their exit status."""

import json
import sys
from pathlib import Path

import pytest

from support.programs import call, tensor, write_program
from support.tools import ENVIRONMENT, edgekern, run, write

LIBRARY = """
- op: add.out
  type_alias: {T: [Float, Int, Half], U: [Long, Bool]}
  dim_order_alias: {D: [contiguous, channels_last]}
  kernels:
    - {arg_meta: {self: [T, D], other: [U, D]}, kernel_name: my::add_fast}
    - {kernel_name: my::add_any}
"""


@pytest.fixture
def library(tmp_path):
    return write(tmp_path / "ops.yaml", LIBRARY)


def snapshot(folder, describe=Path.read_bytes):
    return {p.relative_to(folder): describe(p) for p in folder.rglob("*") if p.is_file()}


def times(folder):
    return snapshot(folder, lambda path: (path.stat().st_mtime_ns, path.stat().st_ino))


def test_output_is_the_same_everywhere_and_needs_no_torch(tmp_path):
    blocked = "import sys; sys.modules.update(torch=None, torchgen=None, numpy=None)"
    script = f"{blocked}; from edgekern.cli import main; sys.exit(main())"
    outputs = []
    for seed, folder in enumerate((tmp_path / "a", tmp_path / "with space é")):
        command = ("gen", write(folder / "ops.yaml", LIBRARY), "builtin", "-o", folder / "out")
        environment = {**ENVIRONMENT, "PYTHONHASHSEED": str(seed), "LC_ALL": "C"}
        run(sys.executable, "-c", script, *command, env=environment)
        outputs.append(snapshot(folder / "out"))
    assert outputs[0] == outputs[1] != {}


def test_only_what_changed_is_written(library, tmp_path):
    out = tmp_path / "out"
    edgekern("gen", library, "-o", out)
    before = times(out)
    edgekern("gen", library, "-o", out)
    assert times(out) == before
    write(library, LIBRARY.replace("Half", "Double"))
    edgekern("gen", library, "-o", out)
    assert [path.name for path, time in times(out).items() if before[path] != time] == [
        "functions.h"
    ]


def test_a_failure_leaves_earlier_output_untouched(library, tmp_path):
    out = tmp_path / "out"
    edgekern("gen", library, "-o", out)
    (out / "ops/registry.cpp").unlink()
    (out / "ops/registry.cpp").mkdir()
    before = snapshot(out)
    for text, words in ((LIBRARY + "- op: nope\n", "unknown"), ("- op: abs.out", "cannot write")):
        assert words in edgekern("gen", write(library, text), "-o", out, status=1).stderr
        assert snapshot(out) == before


def test_stubs_never_overwrite(library, tmp_path):
    mine = write(tmp_path / "stubs/my_add_any.cpp", "// mine")
    stdout = edgekern("stubs", library, "builtin", "-o", mine.parent).stdout
    assert stdout.split() == ["wrote", str(mine.with_name("my_add_fast.cpp")), "kept", str(mine)]
    assert mine.read_text() == "// mine"


def test_init_never_overwrites(library):
    assert "nothing was written" in edgekern("init", library.parent, status=1).stderr
    assert snapshot(library.parent) == {Path("ops.yaml"): LIBRARY.encode()}


def test_list_gives_the_documented_json(tmp_path):
    text = """
    - op: add.out
      kernels:
        - {arg_meta: {out: Float, self: [Float, channels_last]}, kernel_name: my::add_f32}
        - {kernel_name: my::add_any}
    """
    assert json.loads(edgekern("list", write(tmp_path / "ops.yaml", text), "--json").stdout) == [
        {
            "op": "aten::add.out",
            "schema": "aten::add.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out)"
            " -> Tensor(a!)",
            "kernels": [
                {"name": "my::native::add_f32", "keys": ["v1/6;channels_last|*;*|6;*"]},
                {"name": "my::native::add_any", "keys": ["default"]},
            ],
        }
    ]


@pytest.mark.parametrize("name", ["my-ops", "class", "../up", "edgekern", "time", ""])
def test_a_registry_name_must_be_a_namespace(library, name, tmp_path):
    stderr = edgekern("gen", library, "-o", tmp_path, "--name", name, status=1).stderr
    assert "cannot name a registry" in stderr


def test_executorchs_signature_serves_only_its_runtime(tmp_path):
    path = write(tmp_path / "ops.yaml", "- {op: abs.out, signature: executorch}")
    assert "serves only its runtime" in edgekern("gen", path, "-o", tmp_path, status=1).stderr
    assert edgekern("check", path, "--runtime", "executorch").stdout.startswith("ok")


@pytest.mark.parametrize("words", [[], ["gen", "builtin"], ["list", "builtin", "--jsn"], ["nope"]])
def test_a_wrong_call_exits_with_2(words):
    assert "usage:" in edgekern(*words, status=2).stderr


@pytest.mark.parametrize("namespace", ["custom_kernels", "custom::kernels"])
def test_a_kernels_namespace_cannot_be_a_function_of_the_registry(namespace, tmp_path):
    path = write(tmp_path / "ops.yaml", f"- {{op: abs.out, dispatch: {{CPU: {namespace}::f}}}}")
    stderr = edgekern("gen", path, "-o", tmp_path, "--name", "custom", status=1).stderr
    assert "clashes with the registry 'custom'" in stderr


def test_libraries_may_follow_a_flag(library, tmp_path):
    listed = edgekern("list", library, "builtin", "--json").stdout
    assert edgekern("list", library, "--json", "builtin").stdout == listed
    model = write_program(tmp_path / "m.pte", [call("aten::relu.out", tensor(), tensor())])
    assert json.loads(edgekern("explain", model, "--json", library).stdout)[0]["kernel"] is None
    assert "--jsn" in edgekern("list", library, "--jsn", status=2).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_standard_output_is_an_error(library):
    script = '"$0" -m edgekern list "$1" >/dev/full'
    stderr = run("sh", "-c", script, sys.executable, library, status=1).stderr
    assert stderr.startswith("edgekern: error:")
    assert stderr.count("\n") == 1
