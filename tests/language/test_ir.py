"""The shape of the IR that the front end gives, and the tools that work on it."""

import pytest

from edgekern.errors import Location
from edgekern.frontend import compile_kernel
from edgekern.frontend.loader import load_module
from edgekern.ir import ops
from edgekern.ir.builder import Builder
from edgekern.ir.inline import inline_calls
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Function, Module, Value
from edgekern.ir.printer import to_text
from edgekern.ir.types import DType, Pointer, Tile
from edgekern.ir.verify import InvalidIR, verify
from support.triton_oracle import kernel_source

POINTER, INT, FLOAT = Tile(Pointer(DType.FLOAT32)), Tile(DType.INT32), Tile(DType.FLOAT32)


def compiled(file, body, helpers=""):
    file.write_text(kernel_source("x, n", body, helpers))
    return compile_kernel(load_module(file).kernel.function, {"x": POINTER, "n": INT})


def of_kind(module, kind):
    return [op for op in module.kernel.body.walk() if isinstance(op, kind)]


def test_text_after_inlining(file):
    body = "if n > 0:\n    total = double(tl.sum(tl.arange(2, 6)))\n    tl.store(x, total)"
    module = compiled(file, body, "@triton.jit\ndef double(a):\n    return a + a\n")
    before = to_text(module)
    inlined = inline_calls(module)
    verify(inlined)
    assert to_text(module) == before
    assert to_text(inlined).splitlines() == [
        "kernel kernel(%x: *fp32, %n: i32):",
        "  %0: i32 = constant value=0  # line 9",
        "  %1: i1 = gt %n, %0  # line 9",
        "  if %1  # line 9",
        "    block():",
        "      %2: i32[4] = arange start=2  # line 10",
        "      %3: i32 = reduce %2 axis=0  # line 10",
        "        block(%4: i32, %5: i32):",
        "          %6: i32 = add %4, %5  # line 10",
        "          yield %6",
        "      %total: i32 = add %3, %3  # line 5",
        "      %7: fp32 = cast %total  # line 11",
        "      store %x, %7  # line 11",
        "    block():",
    ]
    assert of_kind(inlined, ops.Store)[0].location == Location(str(file), 11, 9)


def test_each_statement_is_compiled_once(file, capsys):
    loops = "".join(f"{' ' * depth}for i{depth} in range(n):\n" for depth in range(18))
    loops += " " * 18 + "n += 1; tl.static_print('innermost')\n"
    exits = "if n > 1:\n    if n > 2:\n        return\n    n += 1\ntl.store(x, n)\n" * 30
    module = compiled(file, loops + exits)
    assert capsys.readouterr().out == "innermost\n"
    assert len(of_kind(module, ops.Store)) == 30


def test_a_loop_carries_only_what_changes(file):
    body = """
        block = tl.make_block_ptr(x, (n, n), (n, 1), (0, 0), (4, 4), (1, 0))
        for _ in range(n):
            block = same(block).advance((0, 4))
            if False:
                x += 1
    """
    (loop,) = of_kind(compiled(file, body, "@triton.jit\ndef same(a):\n    return a\n"), ops.For)
    assert [result.type for result in loop.results] == [INT]


def test_specialisations_are_shared_when_alike_and_never_collide(file):
    body = "f(n, 1); f(n + 1, 1); f(n, 1.0); f(n, True); f(n, '1'); f(n, -0.0); f(n, 0.0); f(x, 1)"
    helpers = "@triton.jit\ndef kernel(a, B: tl.constexpr):\n    pass\nf = kernel\n"
    module = compiled(file, body, helpers)
    callees = [call.callee for call in of_kind(module, ops.Call)]
    assert callees[0] == callees[1]
    assert len({module.kernel.name, *callees}) == 8


def leak_from_a_branch(b, x, n):
    with b.inside(Block()) as then:
        inner = b.constant(1.0, DType.FLOAT32)
    b.add(ops.If(operands=[b.constant(True, DType.BOOL)], blocks=[then, Block()]))
    b.add(ops.Store(operands=[x, inner]))


def reduce_with_effects(b, x, n):
    with b.inside(Block(params=[Value(INT), Value(INT)])) as block:
        b.add(ops.Print(prefix=""))
    block.yields = block.params[:1]
    b.add(ops.Reduce(axis=0, operands=[b.arange(0, 4)], blocks=[block]), [INT])


def loop_that_changes_type(b, x, n):
    body = Block(params=[Value(INT), Value(INT)], yields=[x])
    b.add(ops.For(operands=[n, n, n, n], blocks=[body]), [INT])


BROKEN = [
    (leak_from_a_branch, "not in scope"),
    (reduce_with_effects, "has effects"),
    (loop_that_changes_type, r"yields must be \(i32\)"),
    (lambda b, x, n: b.block.ops.append(ops.ProgramId(axis=0, results=[n])), "defined twice"),
    (lambda b, x, n: b.elementwise(Opcode.ADD, n, b.arange(0, 4)), "operands must be"),
    (lambda b, x, n: b.elementwise(Opcode.EXP, n), "not defined for i32"),
    (lambda b, x, n: b.elementwise(Opcode.CAST, x, element=DType.INT32), "no such conversion"),
    (lambda b, x, n: b.elementwise(Opcode.BITCAST, n, element=DType.INT8), "no such conversion"),
    (lambda b, x, n: b.constant(200, DType.INT8), "does not fit"),
    (lambda b, x, n: b.constant(0.1, DType.FLOAT16), "does not fit"),
    (lambda b, x, n: b.arange(0, 3), "power of two"),
    (lambda b, x, n: b.broadcast(b.arange(0, 2), (4,)), "only a size of 1"),
    (lambda b, x, n: b.reshape(n, (2,)), "number of elements"),
    (lambda b, x, n: b.add(ops.Store(operands=[x, n])), r"must be \(\*fp32, fp32\)"),
    (lambda b, x, n: b.add(ops.Load(operands=[x, n]), [FLOAT]), "number of operands"),
    (lambda b, x, n: b.add(ops.If(operands=[n], blocks=[Block(), Block()])), r"must be \(i1\)"),
    (lambda b, x, n: b.add(ops.Dot(operands=[n, n, n]), [INT]), "rank"),
    (lambda b, x, n: b.add(ops.Call(callee="absent")), "no function absent"),
    (lambda b, x, n: b.block.yields.append(n), "yields nothing"),
]


@pytest.mark.parametrize(("build", "message"), BROKEN)
def test_the_verifier_refuses(build, message):
    b = Builder(Block(params=[Value(POINTER), Value(INT)]))
    build(b, *b.block.params)
    with pytest.raises(InvalidIR, match=message):
        verify(Module(Function("kernel", b.block)))


def test_the_verifier_refuses_recursion():
    again = Function("again", Block(ops=[ops.Call(callee="again")]))
    with pytest.raises(InvalidIR, match="calls itself"):
        verify(Module(Function("kernel", Block()), {"again": again}))
