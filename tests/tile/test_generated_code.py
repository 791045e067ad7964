"""The shape of the generated C++: what makes it fast, small and easy to follow."""

import inspect
import re

import pytest

import edgekern
import edgekern.language as tl
from edgekern.emit.tile.cpu.kernel import render_kernel
from edgekern.emit.tile.interface import Options
from edgekern.frontend import Constexpr, compile_kernel
from edgekern.ir.types import DType, Pointer, Tile
from support.native import COMPILERS, compile_cpp
from support.tools import ROOT, require_tool, run, write


def render(kernel, dtype=DType.FLOAT32, block=1024, **options):
    pointer = Tile(Pointer(dtype))
    arguments = {"x": pointer, "out": pointer, "n": Tile(DType.INT32), "BLOCK": Constexpr(block)}
    return render_kernel(compile_kernel(kernel.function, arguments), "run", Options(**options))


@edgekern.jit
def chain(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, mask=i < n)
    tl.store(out + i, tl.exp(value) * tl.exp(value) + value, mask=i < n)


@edgekern.jit
def walk(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    pointers, total = x + i, tl.zeros([BLOCK], tl.float32)
    for _ in range(n):
        total += tl.load(pointers)
        pointers += BLOCK
    tl.store(out + i, total)


def test_a_chain_stays_in_registers_and_its_mask_limits_the_loop():
    kernel = render(chain)
    first_loop = re.search(r"for \(; j_\d+ < inside_\d+;.*?\n    }", kernel.definition, re.DOTALL)[
        0
    ]
    assert re.findall(r"\b(load|gather|store|scatter|exp|lt)[<(]", first_loop) == [
        "load",
        "exp",
        "store",
    ]
    assert (kernel.frame_bytes, kernel.written) == (0, {1})


def test_a_load_is_held_only_if_the_store_may_overlap_it():
    assert render(chain, overlaps=frozenset({(0, 1)})).frame_bytes >= 4096


def test_walking_pointers_stay_contiguous_and_a_sum_is_updated_in_place():
    kernel = render(walk)
    assert not re.search("gather|memcpy", kernel.definition)
    assert kernel.frame_bytes == 4096


def test_only_a_small_frame_is_on_the_stack():
    small = render(walk, block=256)
    assert small.frame_bytes == 0
    assert "char frame[1024]" in small.definition


def test_line_directives_lead_back_to_the_python():
    source, first = inspect.getsourcelines(chain.function.python_function)
    definition = render(chain, line_name=lambda _: 'a "b".py').definition
    assert '"a \\042b\\042.py"' in definition
    for number, statement in re.findall(r"#line (\d+).*\n(.*)", definition):
        for cpp, python in (("load<", "tl.load"), ("store<", "tl.store")):
            assert cpp not in statement or python in source[int(number) - first]


@edgekern.jit
def everything(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    value = tl.load(x + i * n, mask=i < n, other=1)
    wide = value.to(tl.float32)
    square = wide[:, None] * wide[None, :]
    if BLOCK >= 16:
        square = tl.dot(square, square)
    tl.device_assert(wide == wide, "NaN")
    tl.device_print("value", value)
    mixed = tl.sort(wide) + tl.cumsum(wide, 0) + tl.sum(square, 0) + tl.argmax(square, 1)
    tl.store(out + i, tl.where(value > 0, tl.erf(mixed), tl.sin(mixed)), mask=i % 2 == 0)
    tl.store(out, tl.max(value + value * value))
    tl.atomic_add(out.to(tl.pointer_type(tl.int32)) + i, i)


def every_type(folder):
    cases = [(dtype, 16) for dtype in DType] + [(DType.FLOAT16, 1), (DType.FLOAT64, 2)]
    definitions = (render(everything, *case, checked=case[1] == 2).definition for case in cases)
    spaces = (f"namespace case{i} {{\n{text}}}\n" for i, text in enumerate(definitions))
    return f"-I{ROOT / 'kernels'}", write(
        folder / "all.cpp", "#include <tile/ops.h>\n" + "".join(spaces)
    )


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("isa", ["", "-mavx2 -mfma -mf16c", "-mavx512f -mfma"])
def test_every_type_compiles_without_a_warning(compiler, isa, tmp_path):
    done = compile_cpp("-fsyntax-only", *isa.split(), *every_type(tmp_path), compiler=compiler)
    assert done.stderr == ""


def test_every_type_compiles_for_neon(tmp_path):
    compiler = require_tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
    flags = ("-std=c++17", "-Wall", "-Wextra", "-fsyntax-only")
    assert run(compiler, *flags, *every_type(tmp_path)).stderr == ""
