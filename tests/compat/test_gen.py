"""`gen`: its flags, its files and what it selects. Nothing here is compiled."""

import re
import sys

import pytest

from generator import peer_command
from support.programs import call, executorch_dir, tensor, write_program
from support.tools import ENVIRONMENT, run, write

PORTABLE = executorch_dir() / "kernels/portable/functions.yaml"
QUANTIZED = executorch_dir() / "kernels/quantized/quantized.yaml"
EVERYTHING = "RegisterCodegenUnboxedKernelsEverything.cpp"

FUNCTIONS = """
- op: add.out
  kernels: [{arg_meta: null, kernel_name: my::add_out}]
- op: add.Scalar_out
  kernels: [{arg_meta: null, kernel_name: my::add_scalar_out}]
- op: relu.out
  kernels: [{arg_meta: null, kernel_name: my::relu_out}]
"""
CUSTOM = """
- func: mine::twice.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{arg_meta: null, kernel_name: my::twice_out}]
"""


@pytest.fixture
def libraries(tmp_path):
    return [
        f"--functions-yaml-path={write(tmp_path / 'functions.yaml', FUNCTIONS)}",
        f"--custom-ops-yaml-path={write(tmp_path / 'custom.yaml', CUSTOM)}",
    ]


def registered(folder):
    return set(re.findall(r'Kernel\(\s*"(\w+::[\w.]+)"', (folder / EVERYTHING).read_text()))


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--manual_registration", "--generate", "sources", "--rocm"],
        ["--generate", "headers", "--static_dispatch_backend", "CPU"],
    ],
)
def test_files_and_their_list_are_executorchs(tool, reference, libraries, tmp_path, flags):
    for name, runner in {"ours": tool, "theirs": reference}.items():
        listing = tmp_path / f"{name}.lists/outputs.cmake"
        listing.parent.mkdir()
        runner("gen", *libraries, *flags, "-d", tmp_path / name, "-o", listing)

    assert names_in(tmp_path / "ours") == names_in(tmp_path / "theirs")
    theirs = (tmp_path / "theirs.lists/outputs.cmake").read_text()
    ours = (tmp_path / "ours.lists/outputs.cmake").read_text()
    assert ours == theirs.replace("/theirs/", "/ours/")


def test_portable_names_are_executorchs(tool, reference, tmp_path):
    tool("gen", "--functions_yaml_path", PORTABLE, "--install_dir", tmp_path / "ours")
    reference("gen", "--functions_yaml_path", PORTABLE, "--install_dir", tmp_path / "theirs")

    def found(pattern, name):
        texts = ((tmp_path / side / name).read_text() for side in ("ours", "theirs"))
        ours, theirs = (sorted(re.findall(pattern, text, re.MULTILINE)) for text in texts)
        assert ours == theirs
        return len(ours)

    assert found(r'Kernel\(\s*"(\w+::[\w.]+)"', EVERYTHING) == 209
    assert found(r'"native_call_[\w.]+"', EVERYTHING) == 2 * 209
    assert found(r"^(?:TORCH_API )?inline .*?(\w+)\(", "Functions.h") == 209


def test_dry_run_writes_only_the_list(tool, libraries, tmp_path):
    tool("gen", *libraries, "--dry-run", "-d", tmp_path / 'a "$b', "-o", tmp_path / "files.cmake")
    assert names_in(tmp_path) == {"functions.yaml", "custom.yaml", "files.cmake"}
    script = write(tmp_path / "show.cmake", 'include(files.cmake)\nmessage("${files}")')
    assert f'{tmp_path}/a "$b/Functions.h;' in run("cmake", "-P", script, cwd=tmp_path).stderr


def test_a_process_needs_no_torch_and_gives_the_same_bytes(libraries, tmp_path):
    flags = peer_command(tmp_path / "peer")[3:]
    texts = []
    for seed in "12":
        module = ("-X", "importtime", "-m", "edgekern.compat.executorch.gen")
        environment = {**ENVIRONMENT, "PYTHONHASHSEED": seed}
        done = run(
            sys.executable, *module, *flags, *libraries, "-d", tmp_path / seed, env=environment
        )
        assert not re.search(r"\| +(torch|executorch|edgekern.program._records)", done.stderr)
        texts.append({path.name: path.read_text() for path in (tmp_path / seed).iterdir()})
    assert texts[0] == texts[1]


def test_unchanged_files_keep_their_times(tool, libraries, tmp_path):
    stamps = []
    for _ in range(2):
        tool("gen", *libraries, "-d", tmp_path / "out")
        stamps.append({path: path.stat().st_mtime_ns for path in (tmp_path / "out").iterdir()})
    assert stamps[0] == stamps[1]


def test_whitelist_registers_every_overload(tool, libraries, tmp_path):
    tool("gen", *libraries, "-d", tmp_path, "--op-reg", "aten::add", "mine::twice")
    assert registered(tmp_path) == {"aten::add.out", "aten::add.Scalar_out", "mine::twice.out"}


def test_mixed_styles_and_namespaces_all_register(tool, tmp_path):
    schema = "(Tensor self, *, Tensor(a!) out) -> Tensor(a!)"
    functions = FUNCTIONS + "- op: abs.out\n- op: neg.out\n  dispatch: {CUDA: gpu, CPU: cpu_neg}\n"
    custom = "".join(f"- func: {n}::relu.out{schema}\n  dispatch: {{CPU: {n}::f}}\n" for n in "ab")
    tool(
        "gen",
        *("--functions-yaml-path", write(tmp_path / "functions.yaml", functions)),
        *("--custom-ops-yaml-path", write(tmp_path / "custom.yaml", custom)),
        *("-d", tmp_path),
    )
    calls = re.findall(r"^  ::(\w+::native::\w+)\(", (tmp_path / EVERYTHING).read_text(), re.M)
    assert sorted(calls) == [
        *("a::native::f", "at::native::abs_out", "at::native::cpu_neg", "b::native::f"),
        *("my::native::add_out", "my::native::add_scalar_out", "my::native::relu_out"),
    ]


def test_the_custom_library_wins_an_operator_that_both_have(tool, libraries, tmp_path):
    write(tmp_path / "custom.yaml", "- op: relu.out\n  dispatch: {CPU: fast::relu_out}")
    tool("gen", *libraries, "-d", tmp_path)
    text = (tmp_path / EVERYTHING).read_text()
    assert "fast::native::relu_out" in text
    assert "my::native::relu_out" not in text
    assert "m.def" not in (tmp_path / "RegisterSchema.cpp").read_text()


@pytest.fixture
def select(tool, libraries, tmp_path):
    def generate(names, *flags, status=0):
        selection = tmp_path / "selected_operators.yaml"
        tool("gen_oplist", "--output_path", selection, "--root_ops", names)
        chosen = ("--op-selection-yaml-path", selection, "-d", tmp_path / "out")
        return tool("gen", *libraries, *chosen, *flags, status=status).stderr

    return generate


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("aten::addd.out", "aten::add.out"),
        ("aten::add", "aten::add.out"),
        ("aten::relu", "aten::relu.out"),
        ("mine::twise.out", "mine::twice.out"),
        ("twice.out", "mine::twice.out"),
    ],
)
def test_a_mistyped_selection_is_an_error(select, tmp_path, name, meant):
    assert f"did you mean '{meant}'" in select(name, status=1)
    assert not (tmp_path / "out").exists()


def test_operators_of_other_libraries_are_a_warning(select, tmp_path):
    names = "add.out,aten::mul.out,other::f.out,executorch_prim::et_view.default,aten::sym_numel"
    assert "selected operators: aten::mul.out, other::f.out\n" in select(names)
    assert registered(tmp_path / "out") == {"aten::add.out"}


def test_provided_makes_the_check_complete(select):
    names = "aten::add.out aten::mul.out mine::elsewhere.out"
    assert select(names, "--provided", PORTABLE, "--provided=mine::elsewhere.out") == ""
    assert "'aten::mul.out' is selected" in select(
        names, "--provided=mine::elsewhere.out", status=1
    )


def test_one_models_selection_serves_several_libraries(tool, tmp_path):
    x, q = tensor("Float"), tensor("Char")
    quantize = "quantized_decomposed::quantize_per_tensor.out"
    calls = [call("aten::relu.out", x, x), call(quantize, x, 0.5, 0, -128, 127, 1, q)]
    calls += [call("aten::allclose.out", x, x, 0.1, 0.1, False, False, tensor("Bool"))]
    model = write_program(tmp_path / "model.pte", calls)
    tool("gen_oplist", "--output_path", tmp_path, "--model_file_path", model)
    selection = f"--op-selection-yaml-path={tmp_path / 'selected_operators.yaml'}"
    for library, expected in {PORTABLE: "aten::relu.out", QUANTIZED: quantize}.items():
        tool("gen", "--functions-yaml-path", library, selection, "-d", tmp_path / "out")
        assert registered(tmp_path / "out") == {expected}


def test_a_model_selects_among_specialised_kernels(tool, tmp_path):
    items = (f"{{arg_meta: {{self: [{t}, any]}}, kernel_name: relu_{t}}}" for t in ("Float", "Int"))
    library = write(tmp_path / "ops.yaml", f"- op: relu.out\n  kernels: [{', '.join(items)}]")

    def generate(dtype, status):
        model = write_program(tmp_path / "m.pte", [call("aten::relu.out", *[tensor(dtype)] * 2)])
        tool("gen_oplist", "--output_path", tmp_path, "--model_file_path", model)
        selection = f"--op-selection-yaml-path={tmp_path / 'selected_operators.yaml'}"
        return tool(
            "gen", "--functions-yaml-path", library, selection, "-d", tmp_path, status=status
        )

    generate("Int", 0)
    assert set(re.findall(r"relu_[A-Z]\w+", (tmp_path / EVERYTHING).read_text())) == {"relu_Int"}
    assert "selected for Half, but none of its kernels" in generate("Half", 1).stderr


@pytest.mark.parametrize(
    "flag",
    ["--functions-yaml-path", "--custom-ops-yaml-path", "--op-selection-yaml-path", "--aten-yaml"],
)
def test_a_missing_file_is_an_error(tool, tmp_path, flag):
    done = tool("gen", flag, tmp_path / "absent.yaml", "-d", tmp_path / "out", status=1)
    assert "absent.yaml: error: cannot read the file" in done.stderr
    assert not (tmp_path / "out").exists()


def test_two_kinds_of_selection_are_a_wrong_call(tool):
    flags = ("--op-selection-yaml-path=a.yaml", "--op-registration-whitelist", "aten::add")
    assert "not allowed with" in tool("gen", *flags, status=2).stderr


def test_edgekerns_signature_is_refused(tool, tmp_path):
    library = write(tmp_path / "ops.yaml", "- op: relu.out\n  signature: edgekern")
    done = tool("gen", "--functions-yaml-path", library, "-d", tmp_path, status=1)
    assert "edgekern gen --runtime executorch" in done.stderr


def test_aten_mode_names_an_operator_that_cannot_be_called(select):
    stderr = select("aten::empty.memory_format", "--use-aten-lib", status=1)
    assert "an edge runtime cannot pass 'Layout? layout'" in stderr
