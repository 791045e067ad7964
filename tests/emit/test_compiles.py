"""Whatever passes `check` compiles without a warning, and links against its own stubs."""

import re
from pathlib import Path

import pytest

from edgekern.declarations.aten import AtenTable
from edgekern.model import NativeFunction
from support.native import COMPILERS, compile_cpp, shared_library
from support.tools import edgekern, write

CASES = Path(__file__).parents[1] / "declarations/cases"
OUT = "*, Tensor(a!) out) -> Tensor(a!)"
AWKWARD_NAMES = [
    *("stack", "new", "class", "context", "call", "choice", "scope", "share", "written", "fit_0"),
    *("errno", "NULL", "EOF", "linux", "assert", "Tensor", "Order", "int64_t", "et", "std", "_A"),
    *("__LINE__", "detail", "kernels", "native", "new_", "profile", "matches", "ops", "_"),
]
AWKWARD = (
    f"""
- func: my::all.out({", ".join(f"Tensor {name}" for name in AWKWARD_NAMES)}, {OUT}
  kernels:
    - arg_meta: {{{", ".join(f"{name}: [Float, [0]]" for name in AWKWARD_NAMES)}}}
      kernel_name: my::all
- func: my::same.out(Tensor x, {OUT}
- func: my::same_out(Tensor x, int other, {OUT}
- func: my::text.out(str a="*/ \\" ??/", str b='é\\\\', {OUT}
- func: my::nothing() -> ()
- func: my::lists(Tensor[]? a, Tensor?[]? b, bool[] c, float[]? d, Tensor(a!)? e, SymBool f) -> ()
  kernels: [{{arg_meta: {{a: Int, b: [Half, []], e: [any, contiguous]}}, kernel_name: my::lists}}]
- func: my::constant.out(Tensor x, Tensor(b!)? y, {OUT}
  use_const_ref_for_mutable_tensors: true
- func: my::item(Tensor x) -> Scalar
  kernels: [{{arg_meta: {{x: Int}}, kernel_name: my::item}}]
"""
    + "".join(f"- func: {name}::{name}(int {name}_{i}) -> int\n  dispatch: {{CPU: my::k{i}}}\n"
              for i, name in enumerate(AWKWARD_NAMES))
    + "".join((CASES / name).read_text() for name in ("types.yaml", "layouts.yaml", "two_ns.yaml"))
)  # fmt: skip


def generate(folder, text, runtime):
    """Returns the compiler's arguments: the registry and all its stubs, as one source."""
    path = write(folder / "ops \\??\n.yaml", text)
    edgekern("gen", path, "-o", folder, "--runtime", runtime)
    edgekern("stubs", path, "-o", folder / "stubs", "--runtime", runtime)
    sources = [folder / "ops/registry.cpp", folder / "ops/selection.h", *folder.glob("stubs/*")]
    return f"-I{folder}", write(folder / "all.cpp", "".join(f'#include "{s}"\n' for s in sources))


def aten_shapes(folder):
    """One ATen operator for each combination of types that `check` accepts."""
    by_shape = {}
    for name, text in AtenTable.shipped().schemas.items():
        schema = NativeFunction.parse(text).func
        types = frozenset((str(a.type), a.is_write) for a in schema.arguments if not a.is_out)
        by_shape.setdefault((types, *((str(r.type), r.is_write) for r in schema.returns)), name)
    names = list(by_shape.values())
    lines = [f"- {{op: {name}, dispatch: {{CPU: my::k{i}}}}}\n" for i, name in enumerate(names)]
    stderr = edgekern("check", write(folder / "aten.yaml", "".join(lines)), status=1).stderr
    refused = {int(line) - 1 for line in re.findall(r":(\d+):\d+: error", stderr)}
    assert len(lines) - len(refused) > 300
    return "".join(line for i, line in enumerate(lines) if i not in refused)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_awkward_names_in_our_runtime(compiler, tmp_path):
    arguments = generate(tmp_path, AWKWARD + "- op: neg\n", "edgekern")
    assert shared_library(tmp_path / "ops.so", "-O2", *arguments, compiler=compiler).exists()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("signature", ["edgekern", "executorch"])
def test_awkward_names_in_executorch(executorch, compiler, signature, tmp_path):
    text = re.sub(r"(?m)^- ", f"- signature: {signature}\n  ", AWKWARD) + "- op: neg\n"
    arguments = generate(tmp_path, text, "executorch")
    assert executorch.shared_library(tmp_path / "ops.so", *arguments, compiler=compiler).exists()


@pytest.mark.parametrize("runtime", ["edgekern", "executorch"])
def test_every_shape_of_aten_schema(executorch, runtime, tmp_path):
    arguments = generate(tmp_path, aten_shapes(tmp_path), runtime)
    assert compile_cpp("-fsyntax-only", *executorch.compile_flags, *arguments).stderr == ""


def test_an_empty_registry_in_executorch(executorch, tmp_path):
    arguments = generate(tmp_path, "[]", "executorch")
    assert compile_cpp("-fsyntax-only", *executorch.compile_flags, *arguments).stderr == ""


def test_code_from_another_version_does_not_compile(tmp_path):
    edgekern("gen", write(tmp_path / "ops.yaml", "- op: abs.out"), "-o", tmp_path)
    header = tmp_path / "ops/registry.h"
    header.write_text(header.read_text().replace("ABI_VERSION != 1", "ABI_VERSION != 0"))
    done = compile_cpp("-fsyntax-only", tmp_path / "ops/registry.cpp", status=1)
    assert "Regenerate it" in done.stderr


@pytest.mark.parametrize("data", ["data", "edgekern::ScalarType::Float, data"])
def test_sizes_that_would_dangle_do_not_compile(data):
    source = f"#include <edgekern/tensor.h>\nfloat data[6];\nedgekern::Tensor x({data}, {{2, 3}});"
    assert "deleted" in compile_cpp("-fsyntax-only", "-xc++", "-", input=source, status=1).stderr
