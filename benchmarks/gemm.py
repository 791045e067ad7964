"""Builds and runs gemm.cpp: the float GEMM on one thread, against the multiply-add peak.

python benchmarks/gemm.py [M N K]
"""

import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from machine import cpu_name  # noqa: E402
from support.native import compile_cpp  # noqa: E402
from support.tools import run  # noqa: E402


def build(folder: Path) -> Path:
    """The library is built as any project gets it, for baseline flags. Only the peak is native."""
    run("cmake", "-S", HERE.parent, "-B", folder, "-G", "Ninja", "-DEDGEKERN_BUILD_TESTS=OFF")
    run("cmake", "--build", folder, "--target", "edgekern_kernels", "edgekern_launch")
    libraries = [folder / f"kernels/libedgekern_{name}.a" for name in ("kernels", "launch")]
    flags = ("-O2", "-march=native", f"-I{HERE.parent / 'kernels'}")
    compile_cpp(*flags, HERE / "gemm.cpp", *libraries, "-o", folder / "gemm")
    return folder / "gemm"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        done = run(build(Path(temporary)), *sys.argv[1:], status=None)
    print(f"CPU: {cpu_name()}\n{done.stdout}", end="")
    print(done.stderr, end="", file=sys.stderr)
    sys.exit(done.returncode)
