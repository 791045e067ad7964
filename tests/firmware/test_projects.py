"""Firmware that users build themselves: with CMake, or from a standalone folder."""

import runpy
import shutil

import numpy as np
import pytest
import torch

from edgekern._report import Report
from edgekern.deploy.targets import find_target
from support.compiled import require_tools_for
from support.programs import call, export_program, tensor, write_program
from support.tools import ROOT, cmake_build, edgekern, long, run, write

EXAMPLE = ROOT / "examples/firmware"
MAIN = """
#include <tiny/model.h>

static char arena[TINY_ARENA_BYTES(1)];

int main(void) {
  const float x[] = {-1, 4, -3, 2};
  float y[4];
  tiny_model model;
  if (tiny_init(&model, arena, sizeof arena, 0).error || tiny_forward(&model, x, y).error) return 1;
  return !(y[0] == EXPECTED_0 && y[3] == EXPECTED_3);
}
"""


def boot(target, image):
    done = run(
        *target.emulator, "-nographic", "-semihosting", "-kernel", image, input="", timeout=60
    )
    return done.stdout + done.stderr


def target_named(name):
    target = find_target(name, Report())
    require_tools_for(target)
    return target


def test_the_example(tmp_path):
    target, network = target_named("cortex-m0"), runpy.run_path(f"{EXAMPLE}/export.py")["network"]()
    features = ((torch.arange(128) % 20 * 100 - 950) / 256).view(1, 1, -1)
    model = export_program(tmp_path / "model.pte", {"forward": (network, (features,))})
    toolchain = f"--toolchain={edgekern('cmake-dir').stdout.strip()}/toolchains/cortex-m0.cmake"
    cmake_build(EXAMPLE, tmp_path, toolchain, f"-DMODEL={model}", "-DCMAKE_BUILD_TYPE=MinSizeRel")

    scores = np.array(boot(target, tmp_path / "firmware.elf").split(), float)
    np.testing.assert_allclose(scores, network(features).detach()[0], atol=1e-4)
    assert "malloc" not in run("arm-none-eabi-nm", tmp_path / "firmware.elf").stdout


@pytest.mark.parametrize(
    ("operator", "arguments", "first", "last"),
    [("aten::abs.out", (), 1, 2), long("aten::cumsum.out", (0, None), -1, 2)],
    ids=["fused", "library"],
)
def test_a_standalone_folder_needs_only_make(tmp_path, operator, arguments, first, last):
    target, x, out = target_named("cortex-m4"), tensor(sizes=[4]), tensor(sizes=[4])
    calls = [call(operator, x, *arguments, out)]
    model = write_program(tmp_path / "tiny.pte", calls, inputs=[x], outputs=[out])
    edgekern("compile", model, "-o", tmp_path / "out", "--target", "cortex-m4", "--standalone")
    folder = shutil.move(tmp_path / "out", tmp_path / "elsewhere")

    run("make", "-j2", "-C", folder / "tiny", "CXXFLAGS=-O1 -Wall -Wextra -Werror")
    run(
        *("arm-none-eabi-gcc", *target.flags, f"-DEXPECTED_0={first}", f"-DEXPECTED_3={last}"),
        *(f"-I{folder}", f"-I{folder}/tiny/support", write(tmp_path / "main.c", MAIN)),
        *(EXAMPLE / "startup.c", folder / "tiny/libtiny.a", "-lm", "-nostartfiles"),
        *("-Wl,--gc-sections", "-T", EXAMPLE / "link.ld", "-o", tmp_path / "image"),
    )
    assert boot(target, tmp_path / "image") == ""


def test_the_runtime_core_fits_in_4_kib(tmp_path):
    target, sources = target_named("cortex-m4"), sorted((ROOT / "runtime/src").glob("*.cpp"))
    flags = (*target.flags, "-std=c++17", "-Os", "-fno-exceptions", f"-I{ROOT / 'runtime/include'}")
    run(target.cross_compiler, *flags, "-c", *sources, cwd=tmp_path)
    totals = run("arm-none-eabi-size", "-t", *tmp_path.glob("*.o")).stdout.splitlines()[-1]
    assert 500 < int(totals.split()[0]) <= 4096
