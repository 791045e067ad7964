"""Selections add up, and keep only the kernels that they need."""

import re

import pytest

from support.native import compile_cpp
from support.programs import CHANNELS_LAST, call, tensor, write_program
from support.tools import edgekern, run, write

LIBRARY = """
- op: add.out
  type_alias: {Integer: [Int, Long]}
  kernels:
    - {arg_meta: {self: [Float, contiguous], out: Float}, kernel_name: my::planar}
    - {arg_meta: {self: [Float, channels_last], out: Float}, kernel_name: my::interleaved}
    - {arg_meta: {self: Integer, out: Integer}, kernel_name: my::integer}
    - {kernel_name: my::general}
- op: add.Scalar_out
  kernels: [{kernel_name: my::scalar}]
- op: cat.out
  kernels: [{arg_meta: {tensors: Float}, kernel_name: my::cat_float}, {kernel_name: my::cat_any}]
- func: quantized_decomposed::add.out(Tensor a, Tensor? b, *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{arg_meta: {a: Char}, kernel_name: my::s8}, {arg_meta: {a: Byte}, kernel_name: my::u8}]
"""
ADD_KERNELS = {"planar", "interleaved", "integer", "general"}


def add(*arguments):
    return call("aten::add.out", tensor(*arguments), tensor(*arguments), 1, tensor(*arguments))


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.library = write(folder / "ops.yaml", LIBRARY)

    def gen(self, *flags, status=0):
        return edgekern("gen", self.library, "-o", self.folder, *flags, status=status)

    def kernels(self, *flags):
        self.gen(*flags)
        text = "".join(path.read_text() for path in (self.folder / "ops").glob("*.*"))
        return set(re.findall(r"my::native::(\w+)", text))

    def model(self, name, *calls):
        return "--model", write_program(self.folder / f"{name}.pte", list(calls))

    def selection(self, text):
        return "--selection", write(self.folder / "selected_operators.yaml", text)

    def code_size(self, *flags):
        self.gen(*flags)
        compile_cpp("-Os", "-c", "ops/registry.cpp", "-o", "registry.o", cwd=self.folder)
        return int(run("size", self.folder / "registry.o").stdout.splitlines()[1].split()[0])


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_lists_models_and_files_add_up(project):
    flags = (
        *("--ops", "add.Scalar_out"),
        *project.model("m", add("Float", (2, 3, 4, 5), CHANNELS_LAST)),
        *project.selection(
            "et_kernel_metadata: {quantized_decomposed::add.out: ['v1/1;0|1;0|1;0']}"
        ),
    )
    assert project.kernels(*flags) == {"scalar", "interleaved", "s8"}


def test_two_models_keep_both_dtypes_in_either_order(project):
    first, second = project.model("a", add("Long")), project.model("b", add("Int"))
    texts = []
    for flags in ((*first, *second), (*second, *first), first):
        project.gen(*flags)
        texts.append((project.folder / "ops/functions.h").read_text())
    assert texts[0] == texts[1]
    assert [re.findall(r"ScalarType::(\w+)", text) for text in texts[1:]] == [
        ["Int", "Long"],
        ["Long"],
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("et_kernel_metadata: {aten::add.out: [default]}", ADD_KERNELS),
        ("operators: {aten::add.out: {}, executorch_prim::et_view.default: {}}", ADD_KERNELS),
        ("operators: {aten::add: {include_all_overloads: true}}", {*ADD_KERNELS, "scalar"}),
        ("operators: {aten::add.out: {is_root_operator: false}, aten::sym_size.int: {}}", set()),
        ("et_kernel_metadata: {aten::add.out: ['v1/6;0,1|6;0,1|6;0,1|6;0,1']}", {"planar"}),
        ("et_kernel_metadata: {aten::add.out: ['v1/7;0|7;0|7;0']}", {"general"}),
        # These keys leave the call open, so whatever could serve it stays.
        ("et_kernel_metadata: {quantized_decomposed::add.out: ['v1/6;']}", {"s8", "u8"}),
        ("et_kernel_metadata: {aten::add.out: ['v1/3;']}", {"integer", "general"}),
        (
            "et_kernel_metadata: {aten::add.out: ['v1/6;0,2,1,3|6;0|6;0|6;0']}",
            {"planar", "interleaved", "general"},
        ),
        ("et_kernel_metadata: {aten::cat.out: ['v1/6;0|6;0|6;0']}", {"cat_float", "cat_any"}),
    ],
)
def test_selection_files(project, text, expected):
    assert project.kernels(*project.selection(text)) == expected


OPTIONALS = """
- func: my::two.out(Tensor x, Tensor? low, Tensor? high, *, Tensor(a!) out) -> Tensor(a!)
  kernels:
    - {arg_meta: {x: Float, low: Int, high: Float}, kernel_name: my::low_int}
    - {arg_meta: {x: Float, low: Float, high: Int}, kernel_name: my::high_int}
- func: my::one.out(Tensor x, Tensor? bias, *, Tensor(a!) out) -> Tensor(a!)
  kernels:
    - {arg_meta: {bias: Int, out: Char}, kernel_name: my::narrow}
    - {arg_meta: {bias: Int, out: Int}, kernel_name: my::wide}
- func: my::list.out(Tensor[] xs, Tensor? mask, *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{arg_meta: {mask: Bool}, kernel_name: my::masked}]
"""


@pytest.mark.parametrize(
    ("operator", "key", "needed"),
    [
        ("my::two.out", "v1/6;0|3;0|6;0|6;0", {"low_int", "high_int"}),
        ("my::one.out", "v1/1;0|3;0|3;0", {"wide"}),
        ("my::one.out", "v1/1;0|3;0|1;0", {"narrow"}),
        ("my::list.out", "v1/6;0|6;0|6;0", {"masked"}),
    ],
)
def test_a_key_does_not_say_which_optionals_are_absent(project, operator, key, needed):
    write(project.library, OPTIONALS)
    flags = project.selection(f"et_kernel_metadata: {{{operator}: ['{key}']}}")
    assert project.kernels(*flags) == needed


def test_no_selection_means_everything(project):
    everything = project.kernels()
    assert len(everything) == 9
    assert project.kernels(*project.selection("include_all_operators: true")) == everything


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("operators: {aten::addd.out: {}}", "did you mean 'aten::add.out'"),
        ("operator: {}", "did you mean 'operators'"),
        ("et_kernel_metadata: {aten::add.out: [v2/6;]}", "not 'default' or a key"),
        ("et_kernel_metadata: {quantized_decomposed::add.out: [v1/6;|6;]}", "selected for Float"),
    ],
)
def test_a_bad_selection_file_is_an_error(project, text, words):
    stderr = project.gen(*project.selection(text), status=1).stderr
    assert "selected_operators.yaml:1:" in stderr
    assert words in stderr


@pytest.mark.parametrize("name", ["addd.out", "add", "my::add.out"])
def test_an_unknown_operator_cannot_be_selected(project, name):
    assert f"'{name}' is selected, but no library" in project.gen("--ops", name, status=1).stderr


def test_each_step_of_selection_is_smaller(project):
    steps = [
        (),
        ("--ops", "add.out"),
        project.selection("et_kernel_metadata: {aten::add.out: [v1/6;]}"),
        project.model("m", add("Float")),
        ("--ops", ""),
    ]
    sizes = [project.code_size(*flags) for flags in steps]
    assert sizes == sorted(set(sizes), reverse=True)


def test_kernels_can_see_which_dtypes_are_selected(project):
    project.gen(*project.model("m", add("Double")), "--ops", "cat.out")
    source = """
    #include <ops/selection.h>
    using edgekern::ScalarType;
    static_assert(ops::selected("aten::add.out", ScalarType::Double));
    static_assert(!ops::selected("aten::add.out", ScalarType::Float));
    static_assert(ops::selected("aten::cat.out", ScalarType::Bool));
    static_assert(!ops::selected("aten::add.Scalar_out", ScalarType::Double));
    """
    assert (
        compile_cpp("-fsyntax-only", f"-I{project.folder}", "-xc++", "-", input=source).stderr == ""
    )
