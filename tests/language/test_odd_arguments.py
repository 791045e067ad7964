"""Whatever a function or an operator is given, the result is valid IR or a CompilationError."""

import ast
import contextlib
import random

import edgekern.language as tl
from edgekern.errors import CompilationError
from edgekern.frontend import compile_kernel
from edgekern.frontend.loader import load_module
from edgekern.ir.types import DType, Pointer, Tile
from edgekern.language._builtin import Builtin
from edgekern.language.extra import libdevice
from support.triton_oracle import kernel_source

VALUES = [
    *(
        "None",
        "0",
        "1",
        "-1",
        "2.5",
        "True",
        "1 << 70",
        "1e999",
        "'text'",
        "()",
        "(4,)",
        "(n, None)",
    ),
    *("tl.int8", "tl.void", "tl.float8e5", "x.dtype", "tl", "tl.load", "range(3)", "second", "..."),
    *("n", "x", "x + tl.arange(0, 4)", "tl.arange(0, 4)", "tl.arange(0, 4) > 1", "n * 0.5"),
    *("tl.zeros((4, 2), tl.float16)", "tl.zeros((2, 2), tl.float32)", "tl.zeros((1,), tl.uint64)"),
    "tl.make_block_ptr(x, (n,), (1,), (0,), (4,), (0,))",
]
SYMBOLS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "<", "==", "and", "in", "is"]
FORMS = [
    *(f"({{}}) {symbol} ({{}})" for symbol in SYMBOLS),
    *("-({})", "~({})", "not ({})", "({})[{}]", "({})[{}:]", "({}).T", "({}).dtype", "({})({})"),
    *("({}) if ({}) else ({})", "min({}, {})", "len({})", "isinstance({}, {})", "list({})"),
    *("a, b = {}", "assert {}, {}", "return {}", "for i in {}: n = {}", "while {}: x = {}"),
    *("for i in range({}, {}): pass", "if {}: n = {}", "a: {} = {}", "getattr({}, {})"),
    *("tl.zeros((2,), tl.pointer_type({}))", "tl.full((), 1, tl.block_type({}, {}))"),
]
TRIES = 6
SECOND = "@triton.jit\ndef second(a, b):\n    return b\n"
ARGUMENTS = {"x": Tile(Pointer(DType.FLOAT32)), "n": Tile(DType.INT32)}


def calls(chance):
    for prefix, module in (("tl", tl), ("tl.extra.libdevice", libdevice)):
        for name in module.__all__:
            if isinstance(function := getattr(module, name), Builtin):
                parameters = function.__signature__.parameters.values()
                required = ["{}"] * sum(p.default is p.empty for p in parameters)
                optional = [f"{p.name}={{}}" for p in parameters if p.default is not p.empty]
                for _ in range(TRIES * len(required) ** 2 if module is tl else TRIES // 2):
                    extra = chance.sample(optional, chance.randint(0, min(len(optional), 2)))
                    yield f"{prefix}.{name}({', '.join(required + extra)})"


def test_odd_arguments(file):
    file.write_text(kernel_source("x, n", "pass", SECOND))
    function, chance = load_module(file).kernel.function, random.Random(0)
    compiled = 0
    for form in [*calls(chance), *FORMS * (4 * TRIES)]:
        text = form.format(*(chance.choice(VALUES) for _ in range(form.count("{}"))))
        function.source.tree.body = ast.parse(text).body
        try:
            with contextlib.suppress(CompilationError):
                compile_kernel(function, ARGUMENTS)
                compiled += 1
        except Exception as error:
            raise AssertionError(text) from error
    assert compiled > 200
