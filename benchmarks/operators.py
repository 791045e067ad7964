"""Times single operators in ExecuTorch's runtime, with its own kernels and with edgekern's.

    python benchmarks/operators.py FOLDER [FAMILY...]

FOLDER keeps the build. A family is a file of calls in benchmarks/operators/, such as `movement`;
main.cpp there describes the format. Both sides get one thread.
"""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from machine import cpu_name  # noqa: E402
from support.executorch import VERSIONS, ExecuTorch  # noqa: E402
from support.tools import cmake_build, run  # noqa: E402


def main(folder: Path, families: list[str]) -> None:
    source = HERE / "operators"
    files = [source / f"{family}.txt" for family in families] or sorted(source.glob("[a-z]*.txt"))
    lines = [line for file in files for line in file.read_text().splitlines()]
    operators = {line.split()[0] for line in lines if line and not line.startswith("#")}
    executorch = ExecuTorch.find(VERSIONS[0], folder)
    options = (executorch.cmake_option, f"-DOPS={';'.join(sorted(operators))}")
    cmake_build(source, folder / "build", *options, "-DCMAKE_BUILD_TYPE=Release")
    print(f"CPU: {cpu_name()}")
    print(run(folder / "build/operators", executorch.stock_kernels, *files).stdout, end="")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
