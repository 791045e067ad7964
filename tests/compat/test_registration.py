"""Three libraries in one program: specialised kernels, clashes, exceptions and tracing."""

from pathlib import Path

from support.tools import run, write

SCHEMA = "(Tensor self, *, Tensor(a!) out) -> Tensor(a!)"
# By library, each operator's kernels, with the dtypes and the dim order of `self` and `out`.
LIBRARIES = {
    "first": {
        "pick.out": {"float_1d": "[[Float, Half], [0]]", "channels_last": "[Float, [0, 2, 3, 1]]"},
        "pick.other": {"same_types": None},
        "general.out": {"first_general": None},
        "twin.out": {"first_twin": None},
        "narrow.out": {"only_float": "[Float, any]"},
    },
    "second": {"pick.out": {"second_pick": None}, "throws.out": {"throws": None}},
    "third": {
        "general.out": {"third_exact": "[Int, [0]]"},
        "twin.out": {"third_twin": None},
        "own.out": {"third_own": None},
    },
}
FLAGS = {"first": [], "second": ["--add_exception_boundary"], "third": ["--manual-registration"]}

EXPECTED = """\
before: 0
manual: 0x16
added again: 0
own: third_own 0x0
rank 1: float_1d 0x0
second dtype: float_1d 0x0
tied: channels_last 0x0
left over: second_pick 0x0
exact: third_exact 0x0
not exact: first_general 0x0
duplicate: first_twin 0x0
no kernel: - 0x14
exception: - 0x1
other exception: - 0x1
start native_call_own.out, log rank 1, end traced: third_own 0x0
typed: float_1d
typed twin: same_types
"""


def library_text(operators):
    lines = []
    for name, kernels in operators.items():
        lines += [f"- func: t::{name}{SCHEMA}", "  kernels:"]
        for kernel, meta in kernels.items():
            arg_meta = f"{{self: {meta}, out: {meta}}}" if meta else "null"
            lines.append(f"    - {{arg_meta: {arg_meta}, kernel_name: k::{kernel}}}")
    return "\n".join(lines)


def test_each_call_reaches_the_right_kernel(tool, cxx, each_executorch, tmp_path):
    sources = []
    for name, operators in LIBRARIES.items():
        library = write(tmp_path / f"{name}.yaml", library_text(operators))
        tool("gen", "--functions-yaml-path", library, "-d", tmp_path / name, *FLAGS[name])
        sources += (tmp_path / name).glob("*_0.cpp")
    program = tmp_path / "program"
    main = Path(__file__).with_name("registration_test.cpp")
    flags = (f"-I{tmp_path}", "-o", program, *each_executorch.link_flags, "-lexecutorch_etdump")
    cxx(*sources, main, *flags, version=each_executorch)

    done = run(program)
    assert done.stdout == EXPECTED
    assert "t::twin.out is in two libraries" in done.stderr
    assert "t::general.out" not in done.stderr
    assert "t::throws.out threw: no luck" in done.stderr
