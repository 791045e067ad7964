"""Measures the built-in kernels' code, and the time that it takes to build."""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))
# Before the tools copy the environment: a compiler cache would hide the time.
os.environ |= {"CCACHE_DISABLE": "1", "CMAKE_BUILD_PARALLEL_LEVEL": "2"}

from machine import cpu_name  # noqa: E402
from support.code_size import FOR_SIZE, added_bytes  # noqa: E402
from support.executorch import VERSIONS, ExecuTorch  # noqa: E402
from support.zoo_models import Model  # noqa: E402


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(folder: Path, temporary: Path) -> None:
    model = Model(folder, "dscnn")
    if not model.program.exists():
        model.export()
    in_executorch = ("-DRUNTIME=executorch", ExecuTorch.find(VERSIONS[0], temporary).cmake_option)
    dscnn = (FOR_SIZE, f"-DMODEL={model.program}")
    builds = {
        **{
            f"dscnn, -Os, {isa}": (*dscnn, f"-DEDGEKERN_ISA={isa}")
            for isa in ("generic", "avx2", "avx512")
        },
        "dscnn, -Os, avx2, for ExecuTorch": (*dscnn, "-DEDGEKERN_ISA=avx2", *in_executorch),
        "all operators, -O2, auto, for ExecuTorch": ("-DCMAKE_CXX_FLAGS=-O2", *in_executorch),
    }

    print(f"CPU: {cpu_name()}. Each build starts from nothing, with two jobs.")
    for number, (name, options) in enumerate(builds.items()):
        start, used = time.monotonic(), processor_seconds()
        size = added_bytes(temporary / f"build_{number}", *options)
        wall, used = time.monotonic() - start, processor_seconds() - used
        print(f"{name}: {size:,} bytes, built in {wall:.0f} s ({used:.0f} s of CPU)", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="of zoo.py's files; gets dscnn if it lacks that")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(folder or scratch).resolve(), Path(scratch))
