"""The operator libraries in ExecuTorch's wheel, compiled with nothing but ExecuTorch's headers."""

import re

import numpy as np
import pytest
import yaml

from support.programs import executorch_dir, export_program
from support.tools import ENVIRONMENT, run, write

WHEEL = executorch_dir()
PORTABLE = WHEEL / "kernels/portable/functions.yaml"
EVERYTHING = "RegisterCodegenUnboxedKernelsEverything.cpp"

# The wheel's kernel library registers its own wrappers when it is loaded. Preloading this drops
# that one large table, and leaves its kernel functions for our wrappers to call.
DROP_STOCK_WRAPPERS = """
#include <dlfcn.h>
#define REGISTER_KERNELS "_ZN10executorch7runtime16register_kernelsENS0_4SpanIKNS0_6KernelEEE"
extern "C" int register_kernels(const void* table, unsigned long size) asm(REGISTER_KERNELS);
extern "C" int register_kernels(const void* table, unsigned long size) {
  void* next = dlsym(RTLD_NEXT, REGISTER_KERNELS);
  return size > 100 ? 0 : reinterpret_cast<decltype(&register_kernels)>(next)(table, size);
}
"""


@pytest.mark.parametrize(
    "library",
    [
        "kernels/portable/custom_ops.yaml",
        "backends/cortex_m/ops/operators.yaml",
        *(
            f"backends/cadence/aot/functions{v}.yaml"
            for v in ("", "_fusion_g3", "_hifi", "_vision")
        ),
    ],
)
def test_library_compiles(tool, cxx, tmp_path, library):
    flag = "--functions-yaml-path" if "cadence" in library else "--custom-ops-yaml-path"
    assert tool("gen", flag, WHEEL / library, "-d", tmp_path).stderr == ""
    entries = len(yaml.safe_load((WHEEL / library).read_text()))
    check = f'#include "Functions.h"\n#include "{EVERYTHING}"\n'
    check += f"static_assert(std::size(edgekern::generated::kTable) == {entries});"
    cxx("-fsyntax-only", write(tmp_path / "check.cpp", check))


def test_quantized_registry_links_with_executorchs_kernels(tool, cxx, executorch, tmp_path):
    tool(
        "gen", "--custom-ops-yaml-path", WHEEL / "kernels/quantized/quantized.yaml", "-d", tmp_path
    )
    kernels = executorch.root / "lib/libexecutorch_kernels_quantized.so"
    cxx(tmp_path / EVERYTHING, kernels, library=tmp_path / "quantized.so", compiler="clang++")
    assert "native::quantize_per_tensor_out(" in run("nm", "-Cu", tmp_path / "quantized.so").stdout


@pytest.fixture(scope="module")
def portable_registry(tool, cxx, executorch, tmp_path_factory):
    """All 209 operators. Where the wheel has only an `opt_` kernel, a primary library names it."""
    folder = tmp_path_factory.mktemp("portable")
    symbols = run("nm", "-DC", "--defined-only", executorch.stock_kernels).stdout
    exported = set(re.findall(r"torch::executor::native::(\w+)\(", symbols))
    primary = []
    for entry in yaml.safe_load(PORTABLE.read_text()):
        function = entry["kernels"][0]["kernel_name"].rpartition("::")[2]
        if function not in exported:
            primary.append(
                entry | {"kernels": [{"kernel_name": f"torch::executor::opt_{function}"}]}
            )
    assert len(primary) < 25
    tool(
        "merge_yaml",
        *("--functions_yaml_path", write(folder / "optimized.yaml", yaml.dump(primary))),
        *("--fallback_yaml_path", PORTABLE, "--output_dir", folder),
    )
    tool("gen", "--functions-yaml-path", folder / "merged.yaml", "-d", folder)
    source = write(folder / "all.cpp", f'#include "Functions.h"\n#include "{EVERYTHING}"\n')
    return cxx(source, executorch.stock_kernels, library=folder / "portable.so")


def examples():
    import torch
    from torch import nn

    class Assorted(nn.Module):
        """Lists in and out, several outputs, optionals, Scalars, strings and dtypes."""

        def forward(self, x, index):
            values, places = x.max(dim=1)
            left, right = x.split([2, 4], dim=1)
            joined = torch.cat([right, left], dim=1).clamp(max=0.5)
            halves = torch.div(index, 2, rounding_mode="floor")
            return values, places, joined[:, index], x.sum(dim=0, dtype=torch.float64), halves

    torch.manual_seed(0)
    convnet = nn.Sequential(
        *(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(64, 8), nn.GELU(), nn.LayerNorm(8), nn.Softmax(dim=1)),
    )
    return {
        "convnet": (convnet, (torch.randn(2, 3, 8, 8),)),
        "assorted": (Assorted(), (torch.randn(3, 6), torch.tensor([5, 0, 3]))),
    }


@pytest.mark.parametrize("name", ["convnet", "assorted"])
def test_portable_registry_matches_eager_pytorch(
    portable_registry, cxx, executorch, tmp_path, monkeypatch, name
):
    module, inputs = examples()[name]
    model = export_program(tmp_path / "model.pte", {"forward": (module, inputs)})
    expected = module(*inputs)
    arrays = [tensor.numpy() for tensor in inputs]
    shim = cxx(
        write(tmp_path / "drop.cpp", DROP_STOCK_WRAPPERS), "-ldl", library=tmp_path / "drop.so"
    )
    executorch.runner()
    monkeypatch.setitem(ENVIRONMENT, "LD_PRELOAD", str(shim))

    stock_alone = ["load", executorch.stock_kernels]
    _, done = executorch.run(stock_alone, model, arrays, tmp_path / "io", status=1)
    assert "load failed: 0x14" in done.stderr

    outputs, done = executorch.run(["load", portable_registry], model, arrays, tmp_path / "io")
    assert "two libraries" not in done.stderr
    wanted = expected if isinstance(expected, tuple) else [expected]
    for output, tensor in zip(outputs, wanted, strict=True):
        np.testing.assert_allclose(output, tensor.detach().numpy(), rtol=1e-4, atol=1e-6)
