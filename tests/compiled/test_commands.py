"""`edgekern compile` and `edgekern run`, as users call them."""

import json
import os
import shutil
import sys

import numpy as np
import pytest

from edgekern.graph import pipeline
from edgekern.graph.driver import optional_passes
from support.browser import rendered
from support.compiled import assert_close, compiled
from support.programs import call, tensor, write_program
from support.tools import edgekern, require_tool, run, write

FIELDS = "latency_ms instructions arena_bytes code_bytes weight_bytes stack_bytes peak_fast_bytes"


def run_model(network, tmp_path, *flags):
    path, module, x = network
    np.savez(tmp_path / "in.npz", x.numpy())
    files = ("--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    figures = json.loads(edgekern("run", path, *files, "--json", "--repeat", 3, *flags).stdout)
    with np.load(tmp_path / "out.npz") as outputs:
        assert_close([outputs["arr_0"]], module(x))
    return figures


def test_run_gives_outputs_and_figures_and_then_uses_the_cache(network, tmp_path):
    first = run_model(network, tmp_path, "--name", "fresh")
    assert {*FIELDS.split(), "cache_hit"} <= set(first)
    assert first["cache_hit"] is False
    assert first["latency_ms"] > 0
    assert first["weight_bytes"] >= 4 * (5 * 24 + 24 * 24 + 24 * 3)
    assert first["arena_bytes"] >= first["activation_bytes"] + first["scratch_bytes"] > 0
    assert run_model(network, tmp_path, "--name", "fresh", "--threads", 3)["cache_hit"] is True


@pytest.mark.parametrize("target", ["generic", "aarch64"])
def test_other_targets(network, tmp_path, target):
    if target == "aarch64":
        require_tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
        require_tool("qemu-aarch64", "qemu-user")
    assert run_model(network, tmp_path, "--target", target)["target"] == target


@pytest.mark.parametrize("stem", ["all", "runner", "edgekern_runtime"])
def test_a_file_named_as_a_cmake_target_gets_another_name(network, tmp_path, stem):
    edgekern("compile", shutil.copy(network[0], tmp_path / f"{stem}.pte"), "-o", tmp_path)
    assert (tmp_path / f"model_{stem}/model.h").exists()


def test_a_target_file(network, tmp_path):
    board = write(tmp_path / "board.yaml", "base: generic\nl1_bytes: 4k\nflags: ['-DA=a \"b\"']\n")
    assert run_model(network, tmp_path, "--target", board)["target"] == "board"


def test_run_finds_its_own_cmake_and_ninja(network, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("c++", "as", "ld", "ar", "ranlib", "uname"):
        (tools / name).symlink_to(shutil.which(name, path=os.defpath))
    env = {"PATH": str(tools), "EDGEKERN_CACHE_DIR": str(tmp_path / "a cache")}
    env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    done = run(sys.executable, "-m", "edgekern", "run", network[0], "--target=generic", env=env)
    assert "the median of" in done.stdout


def test_profile_and_compare(network, tmp_path):
    figures = run_model(network, tmp_path, "--profile", "--compare")
    assert ["aten::addmm.out", "aten::relu.out"] in [
        step["operators"][-2:] for step in figures["steps"]
    ]
    assert all(step["ms"] > 0 for step in figures["steps"])
    assert figures["comparison"]["tensors"] >= 3
    assert figures["comparison"]["first_different_step"] is None


def test_compare_finds_the_first_step_that_differs(network, monkeypatch):
    def spoil(graph, setting):
        second = [node for node in graph.nodes if hasattr(node, "right")][1:2]
        for node in second:
            node.right.data = node.right.data * 1.01

    at = [stage.name for stage in pipeline.PASSES].index("products") + 1
    passes = (*pipeline.PASSES[:at], pipeline.Pass("spoil", spoil), *pipeline.PASSES[at:])
    monkeypatch.setattr("edgekern.graph.driver.PASSES", passes)
    error = edgekern("run", network[0], "--compare", "--repeat", 1, status=1).stderr
    assert "is the first to differ" in error
    assert "aten::gelu.out(self=Float[2, 24]" in error


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (
            {"arr_0": np.zeros((5, 2), "f")},
            "arr_0 is float32[5, 2], but input_0 must be float32[2, 5]",
        ),
        ({"arr_0": np.zeros((2, 5))}, "arr_0 is float64[2, 5], but input_0 must be float32[2, 5]"),
        ({"x": np.zeros((2, 5), "f")}, "'x' is no input of 'forward', which takes arr_0"),
        ({}, "arr_0 is missing: it is input_0"),
        ({"arr_0": np.array([None])}, "not a readable .npz file"),
    ],
)
def test_wrong_inputs_are_refused_by_name(network, tmp_path, arrays, message):
    np.savez(tmp_path / "in.npz", **arrays)
    assert message in edgekern("run", network[0], "--inputs", tmp_path / "in.npz", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "x86-64-v5"], "unknown target 'x86-64-v5'"),
        (["--method", "foward"], "did you mean 'forward'"),
        (["--set", "dump_dri=x"], "did you mean 'dump_dir'"),
        (["--set", "dump_dir"], "has no value"),
        (["--set", "disabled_passes=fuze"], "did you mean 'fuse'"),
        (["--set", "kernel_scratch_bytes=much"], "must be a number of bytes"),
        (["--name", "new"], "'new' cannot name"),
        (["--source", "absent.cpp"], "absent.cpp: error: there is no such source file"),
        (["--inputs", "absent.npz"], "absent.npz: error: cannot read the file"),
    ],
)
def test_wrong_flags(network, flags, message):
    assert message in edgekern("run", network[0], *flags, status=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: generic\nisa: avx3\n", "2:6: error: unknown instruction set 'avx3'"),
        ("isa: neon\nl1_bytes: big\n", "2:11: error: 'l1_bytes' must be a number of bytes"),
        ("flag: []\nisa: neon\n", "1:1: error: unknown key 'flag'"),
        ("edgekern_format: 2\nisa: neon\n", "only format 1 is known"),
        ("flags: []\n", "a target needs 'base' or 'isa'"),
        ("", "must hold one mapping"),
    ],
)
def test_wrong_target_files(network, tmp_path, text, message):
    flags = ("-o", tmp_path / "out", "--target", write(tmp_path / "t.yaml", text))
    assert message in edgekern("compile", network[0], *flags, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_output_is_the_same_anywhere_and_is_not_rewritten(network, tmp_path):
    def written(folder, seed):
        model = shutil.copy(network[0], write(folder / "x", "").parent)
        env = {**os.environ, "PYTHONHASHSEED": seed}
        run(sys.executable, "-m", "edgekern", "compile", model, "-o", folder / "out", env=env)
        return {p.relative_to(folder): p for p in (folder / "out").rglob("*") if p.is_file()}

    first, second = written(tmp_path / "a", "1"), written(tmp_path / "b c", "2")
    assert {k: p.read_bytes() for k, p in first.items()} == {
        k: p.read_bytes() for k, p in second.items()
    }
    times = [path.stat().st_mtime_ns for path in first.values()]
    edgekern("compile", network[0], "-o", tmp_path / "a/out")
    assert times == [path.stat().st_mtime_ns for path in first.values()]


def test_each_pass_is_dumped_and_can_be_turned_off(network, tmp_path):
    compiled(network[0], "generic", f"dump_dir={tmp_path}", "disabled_passes=common")
    dumps = {path.stem.partition("_")[2]: path.read_text() for path in sorted(tmp_path.iterdir())}
    stages = (stage.name for stage in pipeline.PASSES if stage.only_for != "gpu")
    assert set(dumps) == {"import", *stages} - {"common"}
    assert "aten::relu.out(self=" in dumps["import"]
    assert "aten::relu.out" not in dumps["copy_results"]
    for name in optional_passes():
        assert compiled(network[0], "generic", f"disabled_passes={name}").files


def test_the_report_in_a_browser(network, tmp_path):
    edgekern("compile", network[0], "-o", tmp_path, "--name=fresh", "--report", tmp_path / "r.html")
    page = rendered(tmp_path / "r.html")
    first, *_ = [row for row in page.rows if row[0].isdecimal()]
    assert "addmm + relu" in first[2]
    assert int(first[3].replace(",", "")) >= 4 * 5 * 24
    assert int(first[4].replace(",", "")) > 50
    assert page.tags["rect"] >= 2
    assert "None: every step is specialised" in page.text


def test_names_from_the_model_stay_text(tmp_path):
    name = '</title><script>document.title="x"</script> */ "\\\n#error'
    x, out = tensor(dynamic=True), tensor(dynamic=True)
    calls = {name: [call("aten::neg.out", x, out)]}
    model = write_program(tmp_path / "<b>&.pte", calls, inputs=[x], outputs=[out])
    edgekern("compile", model, "-o", tmp_path, "--report", tmp_path / "r.html")
    page = rendered(tmp_path / "r.html")
    assert not {"script", "b", "link", "img"} & set(page.tags)
    assert '<script>document.title="x"</script>' in page.text
    assert "known only at run time" in page.text
    assert json.loads(edgekern("run", model, "--json", "--repeat", 1).stdout)["method"] == name
