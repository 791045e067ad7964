"""A kernel's device, from the declaration to what each command makes of it."""

import json

import pytest

from edgekern._report import Report
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.library import load_library
from edgekern.model import Device
from support.programs import call, encode_program, program_tables, tensor, write_program
from support.tools import edgekern, write

LIBRARY = """
- op: relu.out
  kernels:
    - {arg_meta: {self: Half}, kernel_name: my::relu_half_gpu, device: CUDA}
    - {arg_meta: {self: Float}, kernel_name: my::relu_float_gpu, device: CUDA}
    - {arg_meta: {self: Float}, kernel_name: my::relu_float}
- op: abs.out
  dispatch: {CUDA: my::abs_gpu, CPU: my::abs_cpu}
- op: neg.out
  device: cuda
  kernels:
    - kernel_name: my::neg_gpu
    - {arg_meta: {self: Int}, kernel_name: my::neg_int, device: [CUDA, CPU]}
- op: exp.out
  dispatch: {CUDA: my::exp_gpu}
"""


@pytest.fixture
def library(tmp_path):
    return write(tmp_path / "ops.yaml", LIBRARY)


def unary(name, dtype="Float"):
    return call(f"aten::{name}.out", tensor(dtype), tensor(dtype))


def listed(*arguments):
    return {
        operator["op"]: [(k["name"].split("::")[-1], k.get("device")) for k in operator["kernels"]]
        for operator in json.loads(edgekern("list", *arguments, "--json").stdout)
    }


def generated(folder, *arguments):
    outcome = edgekern("gen", *arguments, "-o", folder)
    files = {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}
    return files, outcome.stderr


def test_list_shows_each_kernels_device(library):
    assert listed(library) == {
        "aten::relu.out": [
            ("relu_float", None),
            ("relu_half_gpu", "CUDA"),
            ("relu_float_gpu", "CUDA"),
        ],
        "aten::abs.out": [("abs_cpu", None), ("abs_gpu", "CUDA")],
        "aten::neg.out": [("neg_int", None), ("neg_gpu", "CUDA"), ("neg_int", "CUDA")],
        "aten::exp.out": [("exp_gpu", "CUDA")],
    }
    assert listed(library, "--devices", "cuda")["aten::abs.out"] == [("abs_gpu", "CUDA")]
    assert "my::native::abs_gpu  for any call, on CUDA" in edgekern("list", library).stdout


def test_a_default_kernel_hides_later_libraries_only_on_its_device(library, tmp_path):
    later = write(tmp_path / "later.yaml", "- {op: exp.out, dispatch: {'CPU, CUDA': my::later}}")
    assert listed(library, later)["aten::exp.out"] == [("exp_gpu", "CUDA"), ("later", None)]


def test_kernels_of_one_device_can_still_be_ambiguous(tmp_path):
    text = "- {op: abs.out, device: CUDA, kernels: [{kernel_name: my::a}, {kernel_name: my::b}]}"
    assert "ambiguous" in edgekern("check", write(tmp_path / "ops.yaml", text), status=1).stderr


def test_keys_differ_by_device(library):
    index = load_library(str(library), AtenTable.shipped(), Report()).to_parsed_yaml().kernel_index
    kernels = index.get_kernels("aten::abs.out")
    assert {key.device: kernel.kernel for key, kernel in kernels.items()} == {
        Device.CPU: "abs_cpu",
        Device.CUDA: "abs_gpu",
    }


def test_a_cpu_registry_holds_nothing_of_cuda(library, tmp_path):
    files, stderr = generated(tmp_path / "out", library)
    assert not [name for name, text in files.items() if "device" in text.lower() or "gpu" in text]
    assert not [name for name in files if name.endswith(".cu")]
    assert "aten::exp.out is left out" in stderr
    assert not generated(tmp_path / "out", library, "--devices", "cpu")[1]


def test_a_model_selects_its_kernel_on_each_device(library, tmp_path):
    model = write_program(tmp_path / "model.pte", [unary("relu"), unary("exp")])
    files, _ = generated(tmp_path / "out", library, "--model", model, "--devices", "cpu,cuda")
    declared = [line for line in files["kernels.h"].splitlines() if line.endswith("(")]
    assert [line.split()[-1] for line in declared] == ["relu_float(", "relu_float_gpu(", "exp_gpu("]


def test_coverage_is_proved_for_the_devices_that_are_built(library, tmp_path):
    model = write_program(tmp_path / "model.pte", [unary("exp"), unary("relu", "Half")])
    stderr = edgekern("check", library, "--model", model, status=1).stderr
    assert "missing operator aten::exp.out: it has no CPU kernel" in stderr
    assert "my::native::relu_half_gpu (with --devices cuda) for self: Half, on CUDA" in stderr
    assert "all covered" in edgekern("check", library, "--model", model, "--devices=cuda").stdout


def test_a_call_that_its_file_puts_on_cuda_needs_a_cuda_kernel(library, tmp_path):
    tables = program_tables([unary("abs")])
    for value in tables["execution_plan"][0]["values"]:
        value["val"]["extra_tensor_info"] = {"device_type": "CUDA"}
    (model := tmp_path / "model.pte").write_bytes(encode_program(tables))
    assert "it has no CUDA kernel" in edgekern("check", library, "--model", model, status=1).stderr
    edgekern("check", library, "--model", model, "--devices", "cpu,cuda")


def test_explain_goes_by_the_order_of_the_devices(library, tmp_path):
    model = write_program(tmp_path / "model.pte", [unary("abs"), unary("exp")])

    def explained(*flags):
        return json.loads(edgekern("explain", model, library, "--json", *flags).stdout)

    assert [row["device"] for row in explained("--devices", "cpu,cuda")] == ["CPU", "CUDA"]
    first, _ = explained("--devices", "cuda,cpu")
    assert first["kernel"] == "my::native::abs_gpu"
    assert first["passed_over"][0]["reason"] == "it runs on CPU, but the call is on CUDA"
    _, missing = explained()
    assert missing["passed_over"][0]["reason"] == "it runs on CUDA, but the call is on CPU"


def test_stubs_for_cuda_alone_are_cu_files(library, tmp_path):
    edgekern("stubs", library, "-o", tmp_path / "out")
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.cpp")) == [
        "my_abs_cpu",
        "my_neg_int",
        "my_relu_float",
    ]
    assert len(list((tmp_path / "out").glob("*_gpu.cu"))) == 5


def test_executorchs_runtime_takes_only_the_cpus_kernels(library, tmp_path):
    flags = (library, "-o", tmp_path / "out", "--runtime", "executorch")
    assert "needs our runtime" in edgekern("gen", *flags, "--devices", "cuda", status=1).stderr
    edgekern("stubs", *flags)
    assert not list((tmp_path / "out").glob("*.cu"))


def test_an_unknown_device_is_a_wrong_call(library):
    assert "'gpu' is not one of" in edgekern("list", library, "--devices", "gpu", status=2).stderr


def test_a_launch_option_is_checked(tmp_path):
    write(
        tmp_path / "k.py",
        "import edgekern\n"
        "@edgekern.jit\n"
        "def kernel(): pass\n"
        "def launch(x, *, out): kernel[(1,)](num_warps=3)\n",
    )
    text = "- {op: abs.out, kernels: [{python: 'k.py:launch', device: %s}]}"
    edgekern("check", write(tmp_path / "ops.yaml", text % "CPU"))
    stderr = edgekern("check", write(tmp_path / "ops.yaml", text % "CUDA"), status=1).stderr
    assert "k.py:4" in stderr
    assert "num_warps is 3" in stderr
