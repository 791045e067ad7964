"""Runs the zoo's int8 models as firmware under QEMU, beside CMSIS-NN's recorded figures.

The counts are of instructions, not cycles, and they repeat exactly. CMSIS-NN's are from its code of
July 2026 at -Ofast: the same lists of layers through its wrapper functions, by the same method,
without input quantization or softmax. Ours include both. Every run's outputs must be PyTorch's.
Models that the folder lacks are exported into it.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.firmware_figures import CMSIS_NN, CORES, MOST_BYTES, MOST_RATIO, measure, over_limits
from support.zoo_models import Model

SIZES = ("arena_bytes", "code_bytes", "stack_bytes")


def show(name: str, *cells: str) -> None:
    print(f"{name:18}", *(f"{cell:>15}" for cell in cells), flush=True)


def main(temporary: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=temporary, help="of zoo.py's files")
    parser.add_argument("names", nargs="*", default=list(CMSIS_NN), help="default: all four")
    parser.add_argument("--cores", nargs="+", choices=CORES, default=CORES)
    parser.add_argument("--optimize-for", choices=("speed", "size"), default="speed")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(CMSIS_NN):
        parser.error(f"CMSIS-NN has no recorded figure for {', '.join(sorted(unknown))}")

    print(f"Sizes are in bytes, with any limit after a slash. The ratio's limit is {MOST_RATIO}.")
    setting, missed = f"--set=optimize_for={arguments.optimize_for}", []
    for core in arguments.cores:
        print()
        show(core, "instructions", "CMSIS-NN", "ratio", "arena", "code", "stack")
        for name in arguments.names:
            if not (model := Model(arguments.folder, name)).program.exists():
                model.export()
            figures = measure(arguments.folder / name, core, temporary, setting)
            counts = f"{figures['instructions']:,}", f"{CMSIS_NN[name][CORES.index(core)]:,}"
            limits = {key: f"/{most:,}" for key, most in MOST_BYTES[name].items()}
            sizes = (f"{figures[key]:,}{limits.get(key, '')}" for key in SIZES)
            show(name, *counts, f"{figures['ratio']:.2f}", *sizes)
            missed += [f"{key} of {name} on {core}" for key in over_limits(name, figures)]
    if missed:
        print(f"\nOver the limit: {'; '.join(missed)}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
