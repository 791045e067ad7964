"""A model includes whichever of the kernels' headers its steps need, so any may meet any other."""

import platform

import pytest

from support.tools import ROOT, run, write

KERNELS = ROOT / "kernels"
INTEGER = ("convolution", "depthwise", "weightless")
FLAGS = {"generic": (), "avx2": ("-mavx2", "-mfma", "-mf16c"), "avx512": ("-march=x86-64-v4",)}


@pytest.mark.parametrize("isa", FLAGS if platform.machine() == "x86_64" else ["generic"])
@pytest.mark.parametrize("backwards", [False, True])
def test_all_headers_compile_together(isa, backwards, tmp_path):
    headers = [*KERNELS.glob("model/*.h"), KERNELS / "tile/ops.h"]
    if isa != "generic":
        headers += [KERNELS / f"model/integer/vector/{name}.h" for name in INTEGER]
    headers.sort(reverse=backwards)
    source = write(tmp_path / "all.cpp", "".join(f'#include "{path}"\n' for path in headers))
    folders = (f"-I{KERNELS}", f"-I{ROOT / 'runtime/include'}")
    done = run("g++", "-std=c++17", "-Wall", "-fsyntax-only", *FLAGS[isa], *folders, source)
    assert done.stderr == ""
