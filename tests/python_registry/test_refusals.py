"""What `check` says of a Python kernel that cannot be compiled. » marks where the caret must be."""

import textwrap

import pytest

from support.tools import edgekern, run, write

KERNELS = """\
import math
import edgekern
import edgekern.language as tl

@edgekern.jit
def fill(out, n, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), n)

def forever(n):
    return forever(n)

"""
SCHEMA = "my::f.out(Tensor x, Tensor free, Tensor[] many, int n, *, Tensor(a!) out) -> Tensor(a!)"
LIBRARY = f"""\
- func: "{SCHEMA}"
  kernels:
    - arg_meta: {{x: Float, out: Float}}
      python: k.py:f
"""


def refusal(tmp_path, source, library=LIBRARY):
    write(tmp_path / "k.py", source.replace("»", ""))
    path = write(tmp_path / "ops.yaml", library.replace("»", ""))
    stderr = edgekern("check", path, status=1).stderr
    for name, text in (("k.py", source), ("ops.yaml", library)):
        if "»" in text:
            before = text[: text.index("»")].split("\n")
            assert f"{name}:{len(before)}:{len(before[-1]) + 1}: error: " in stderr
            assert f"\n  {' ' * len(before[-1])}^" in stderr
    return stderr


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("»fill[(1,)](out, n, edgekern.next_power_of_2(n))", "'BLOCK' gets a value that is known"),
        ("»fill[(1,)](x, n, 4)", "fill writes to 'x', which is an input"),
        ("»fill[(1,)](free, n, 4)", "the dtype of 'free' is not declared"),
        ("»fill[(1,)](out, x.shape, 4)", "cannot take a list of integers for 'n'"),
        ("»fill[(1,)](out, n)", "missing a required argument: 'BLOCK'"),
        ("»fill[(1,)](out, n, 4, n=1)", "'n' is given twice"),
        ("»fill[n](out, n, 4)", "a grid is a tuple"),
        ("»fill[(n / 2,)](out, n, 4)", "expected an integer, but this is a float"),
        ("»fill(out, n, 4)", "a kernel needs a grid"),
        ("»x.resize_(n)", "'x' is an input"),
        ("y = »x.numle()", "did you mean 'numel'"),
        ("y = 'é' and »x.contiguous()", "cannot use a tensor's 'contiguous'"),
        ("y = »x + 1", "expected two numbers"),
        ("y = »x == out", "cannot read a tensor's elements"),
        ("y = »many", "is a Tensor[], which a Python kernel cannot use"),
        ("y = »math.log(n)", "log() can take only values that are known at build time"),
        ("y = »1 // 0", "ZeroDivisionError"),
        ("y = »nowhere", "'nowhere' is not defined"),
        ("y = »math\nmath = 1", "is not set on every path"),
        ("if »x:\n    pass", "is not None"),
        ("»while n:\n    pass", "cannot use Python's 'While'"),
        ("»for size in x.shape:\n    pass", "known only at run time"),
        ("if n:\n    y = 1\nz = »y", "is not set on every path"),
        ("y = »x if n else out", "depending on a run-time branch"),
        ("y = [1]\n»y[0] = n", "can assign only to names"),
        ("y = [1]\n»y.append(n)", "cannot use 'append'"),
        ("forever(n)", "is this recursion?"),
    ],
)
def test_launchers(tmp_path, body, said):
    source = f"{KERNELS}def f(x, free, many, n, *, out):\n{textwrap.indent(body, '    ')}\n"
    assert said in refusal(tmp_path, source)


def test_a_fault_in_a_kernel_shows_the_launch_and_the_entry(tmp_path):
    source = f"{KERNELS}def f(x, free, many, n, out):\n    fill[(1,)](out, n, 3)\n"
    stderr = refusal(tmp_path, source.replace("tl.arange", "»tl.arange"))
    assert "k.py:13:5: note: fill is launched here" in stderr
    assert "ops.yaml:4:15: note: while compiling k.py:f for x: Float, out: Float" in stderr


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("k.py:f", "»k.py", "names no Python function"),
        ("k.py:f", "»other.py:f", "there is no file"),
        ("k.py:f", "»k.py:forevre", "did you mean 'forever'"),
        ("k.py:f", "»k.py:fill", "is not a launcher"),
        ("k.py:f", "»k.py:forever", "must take the schema's arguments: (x, free, many, n, out)"),
        ("python: k.py:f", "pointwise: »k.py:forever", "needs @edgekern.jit"),
        ("python: k.py:f", "pointwise: »rleu", "did you mean 'relu'"),
        ("python: k.py:f", "pointwise: »relu", "the dtype of 'free' is not declared"),
        ("python: k.py:f", "pointwise: »{operands: [x]}", "needs a 'function'"),
        ("python: k.py:f", "pointwise: {function: relu, operands: [»n]}", "unknown operand 'n'"),
        ("python: k.py:f", "pointwise: {function: relu, promotion: »up}", "unknown promotion"),
        ("python: k.py:f", "pointwise: {function: relu, choices: {»n: [a]}}", "no str argument"),
        ("python: k.py:f", "pointwise: {function: relu, »halves: n}", "unknown key 'halves'"),
        ("k.py:f", "k.py:f\n      kernel_name: f", "or else one of 'python' and 'pointwise'"),
        ("-> Tensor(a!)", "-> int", "cannot return a new value"),
        ("int n", ", ".join(f"int? n{i}" for i in range(9)), "over the limit of 256"),
    ],
)
def test_entries(tmp_path, old, new, said):
    source = f"{KERNELS}def f(x, free, many, n, out):\n    pass\n"
    assert said in refusal(tmp_path, source, LIBRARY.replace(old, new))


def test_a_file_that_does_not_run(tmp_path):
    assert "No module named 'absent'" in refusal(tmp_path, "»import absent\n")


@pytest.mark.parametrize(
    "words",
    [("gen", "--install-dir"), ("merge_yaml", "--output-dir")],
    ids=lambda words: words[0],
)
def test_executorchs_tools_refuse(project, words, tmp_path):
    tool, flag = words
    library = ("--functions-yaml-path", project.folder / "ops.yaml")
    done = run(
        "python", "-m", f"edgekern.compat.executorch.{tool}", *library, flag, tmp_path, status=1
    )
    assert "launchers.py:matmul is written in Python" in done.stderr


def test_a_run_time_part_of_a_message_stays_as_it_is_written(tmp_path):
    body = 'def f(x, free, many, n, *, out):\n    assert n > 0, f"got {n!r:>4}."\n    return out\n'
    write(tmp_path / "k.py", body)
    edgekern("gen", write(tmp_path / "ops.yaml", LIBRARY), "--output", tmp_path / "out")
    assert "got {n!r:>4}." in next((tmp_path / "out").rglob("launchers.cpp")).read_text()
