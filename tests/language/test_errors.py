"""Each kernel in errors/ has a comment below its fault: a caret, the error's class and text."""

import re
from pathlib import Path

import pytest

import edgekern
import edgekern.language as tl
from edgekern import errors
from edgekern.frontend import compile_kernel
from edgekern.frontend.loader import load_module
from edgekern.ir.types import DType, Pointer, Tile
from support.triton_oracle import kernel_source

ARGUMENTS = {"x": Tile(Pointer(DType.FLOAT32)), "n": Tile(DType.INT32)}
CLASSES = {
    "error": errors.CompilationError,
    "unsupported": errors.UnsupportedLanguageConstruct,
    "assertion": errors.CompileTimeAssertionFailure,
}
EXPECTATION = re.compile(r" *#.*?\^ (\w+): (.*)")


def cases():
    for path in sorted(Path(__file__).with_name("errors").glob("*.txt")):
        module = load_module(path)
        for definition in path.read_text(encoding="utf-8").split("\ndef ")[1:]:
            if EXPECTATION.search(definition):
                name = definition.partition("(")[0]
                yield pytest.param(getattr(module, name).function, id=f"{path.stem}-{name}")


@pytest.mark.parametrize("function", list(cases()))
def test_error(function):
    with pytest.raises(errors.CompilationError) as raised:
        compile_kernel(function, ARGUMENTS)
    place = raised.value.location
    lines = Path(function.source.path).read_text(encoding="utf-8").splitlines()
    expected = EXPECTATION.match(lines[place.line])
    assert expected, raised.value
    assert (place.path, place.source_line) == (function.source.path, lines[place.line - 1])
    assert place.column == lines[place.line].index("^") + 1, raised.value
    assert type(raised.value) is CLASSES[expected[1]]
    assert expected[2] in str(raised.value)


def test_a_fault_shows_the_chain_of_calls_across_files(tmp_path):
    (tmp_path / "helpers.py").write_text(
        "import triton, triton.language as tl\n"
        "class Library:\n"
        "    @triton.jit\n"
        "    def inner(size):\n"
        '        """Text\n'
        'at the margin."""\n'
        "        return ('é', tl.arange(0, size))\n"
        "@triton.jit\n"
        "def combine(a, b):\n"
        "    return a + library.Library.inner(6)[1]\n"
        "import helpers as library\n",
        encoding="utf-8",
    )
    body = "tl.reduce(tl.arange(0, 4), 0, combine)"
    (tmp_path / "main.py").write_text(kernel_source("", body, "from helpers import combine"))
    with pytest.raises(errors.CompilationError) as raised:
        compile_kernel(load_module(tmp_path / "main.py").kernel.function, {})
    assert str(raised.value).replace(f"{tmp_path}/", "").splitlines() == [
        "helpers.py:7:22: error: a tile's size must be a power of two, not 6",
        "          return ('é', tl.arange(0, size))",
        "                       ^",
        "  hint: round it up with next_power_of_2, and mask the rest",
        "helpers.py:10:16: note: in 'inner', called from here",
        "      return a + library.Library.inner(6)[1]",
        "                 ^",
        "main.py:6:5: note: in 'combine', called from here",
        "      tl.reduce(tl.arange(0, 4), 0, combine)",
        "      ^",
    ]


def test_what_cannot_be_a_kernel_or_run_outside_one():
    namespace = {}
    exec(compile("def typed_in(x): pass", "<typed in>", "exec"), namespace)
    for wrong, message in [
        (lambda: edgekern.jit(namespace["typed_in"]), "cannot read the source of 'typed_in'"),
        (lambda: edgekern.jit(lambda x: x), "made by `def`"),
        (lambda: edgekern.jit(3), "made by `def`"),
        (lambda: edgekern.jit(cases)(), r"needs a grid: cases\[grid\]"),
        (lambda: tl.arange(0, 4), "can only be called in a kernel"),
    ]:
        with pytest.raises(errors.CompilationError, match=message):
            wrong()


def test_too_deep_a_nesting_is_an_error_and_not_a_crash(file):
    file.write_text(kernel_source("x, n", "tl.store(x, n" + " + n" * 600 + ")"))
    with pytest.raises(errors.CompilationError, match="too deeply"):
        compile_kernel(load_module(file).kernel.function, ARGUMENTS)
