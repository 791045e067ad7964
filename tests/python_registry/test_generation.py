"""What the commands do with Python kernels, short of compiling C++."""

import json
import re
import shutil

from support.programs import call, tensor, write_program
from support.tools import edgekern, run, write


def generated(folder, *options):
    edgekern("gen", folder / "ops.yaml", "-o", folder / "out", *options)
    return {path.name: path.read_text() for path in (folder / "out").rglob("*.*")}


def programs(files):
    return re.findall(r"Fault program_\d+_(\w+)(?<!_body)\(", files["programs.cpp"])


def test_output_does_not_depend_on_the_place(project, tmp_path):
    elsewhere = shutil.copytree(project.folder, tmp_path / "elsewhere")
    files = generated(project.folder)
    assert files == generated(elsewhere)
    assert re.search(r'#line \d+ "launchers.py"', files["programs.cpp"])
    assert not re.search(r"#line.*/", files["programs.cpp"])


def test_only_what_is_selected_is_built(project):
    assert programs(generated(project.folder, "--ops=my::scale_rows.out")) == ["scale_kernel"] * 4
    x = tensor("BFloat16")
    model = write_program(project.folder / "m.pte", [call("aten::addcmul.out", x, x, x, 1, x)])
    assert programs(generated(project.folder, "--model", model)) == ["addcmul"]
    assert programs(generated(project.folder, "--ops=")) == []
    assert (
        "-> elements.py:addcmul" in edgekern("explain", model, project.folder / "ops.yaml").stdout
    )


def test_identical_programs_are_built_once(project):
    entry = """
- func: "my::{}(Tensor x, Tensor index, *, Tensor(a!) out) -> ()"
  dim_order_alias: {{D: [[0, 1], [1, 0]]}}
  kernels: [{{arg_meta: {{x: [Float, D], index: Long, out: Float}}, python: "launchers.py:take"}}]
"""
    write(project.folder / "ops.yaml", entry.format("a") + entry.format("b"))
    assert programs(generated(project.folder)) == ["take_kernel"]


def test_list_check_and_stubs(project, tmp_path):
    library = project.folder / "ops.yaml"
    listed = json.loads(edgekern("list", library, "--json").stdout)
    assert listed[0]["kernels"][0]["name"] == "launchers.py:scale_rows"
    assert "pointwise.py:silu  for self: Float" in edgekern("list", library).stdout
    assert edgekern("check", library).stdout == "ok: 10 operators, 10 kernels\n"
    assert edgekern("stubs", library, "-o", tmp_path / "stubs").stdout == ""


def test_without_python_kernels_no_compiler_is_imported(tmp_path):
    script = (
        "import sys, edgekern.cli as cli;"
        f"cli.main(['gen', 'builtin', '--ops=addmm.out', '-o', r'{tmp_path}']);"
        "print(*sys.modules)"
    )
    modules = run("python", "-c", script).stdout.split()
    assert "edgekern.emit.registry" in modules
    assert not {"edgekern.frontend", "edgekern.host", "edgekern.ir"} & set(modules)
