"""Times single operators in ExecuTorch's runtime, with its own kernels and with edgekern's.

A family is a file of calls in benchmarks/operators/, such as `movement`; main.cpp there describes
the format. Both sides get one thread. The calls where edgekern gains least come first.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from machine import cpu_name  # noqa: E402
from support.executorch import VERSIONS, ExecuTorch  # noqa: E402
from support.tools import cmake_build, run  # noqa: E402

SOURCE = HERE / "operators"


def family_files(families=()) -> list[Path]:
    return [SOURCE / f"{family}.txt" for family in families] or sorted(SOURCE.glob("[a-z]*.txt"))


def operators_in(files: list[Path]) -> set[str]:
    lines = [line for file in files for line in file.read_text().splitlines()]
    names = {line.split()[0] for line in lines if line and not line.startswith("#")}
    return {name if "::" in name else f"aten::{name}" for name in names}


def main(temporary: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=temporary, help="keeps the build")
    parser.add_argument("families", nargs="*", help="default: all")
    arguments = parser.parse_args()
    folder, files = arguments.folder.resolve(), family_files(arguments.families)
    executorch, operators = ExecuTorch.find(VERSIONS[0], folder), operators_in(files)
    options = (executorch.cmake_option, f"-DOPS={';'.join(sorted(operators))}")
    cmake_build(SOURCE, folder / "build", *options, "-DCMAKE_BUILD_TYPE=Release")

    printed = run(folder / "build/operators", executorch.stock_kernels.parent, *files).stdout
    rows = sorted((float(row.split()[2].rstrip("x")), row) for row in printed.splitlines())
    print(f"CPU: {cpu_name()}\n{'stock, ns':>10} {'ours, ns':>10} {'ratio':>8}")
    print("\n".join(row for _, row in rows))
    ratios = [ratio for ratio, _ in rows]
    print(
        f"{len(rows)} calls of {len(operators)} operators: median {statistics.median(ratios):.1f}x,"
        f" {sum(ratio < 1 for ratio in ratios)} slower"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
