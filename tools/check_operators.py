"""Compares some built-in operators with PyTorch. The build and the cases are kept."""

import argparse
import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from operator_suite import declared, replay  # noqa: E402
from support.toolchains import TOOLCHAINS  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="+", help="such as add, add.out, 'bitwise_*', or a file: quantized.yaml"
    )
    parser.add_argument("--toolchain", choices=TOOLCHAINS, default="native")
    parser.add_argument("--isa", help="one instruction set builds sooner than all")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/suite")
    parser.add_argument("--show", default="3", help="how many failures to list for each operator")
    options = parser.parse_args()
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # Odd samples make it warn.

    names = {}
    for pattern in options.patterns:
        found = [
            name
            for name, operator in declared.operators().items()
            if declared.is_named(name, pattern) or pattern == f"{declared.family(operator)}.yaml"
        ]
        if not found:
            parser.error(f"no built-in operator matches {pattern}")
        names |= dict.fromkeys(found)
    names = sorted(names)

    faults = replay.record(options.folder, names)
    for name, found in faults.items():
        for fault in found:
            print(f"{name}: {fault}")
    show = ("--show", options.show)
    try:
        done = replay.replay(options.folder, options.toolchain, names, options.isa, show)
    except AssertionError as failed_build:
        return re.sub(r"^\[\d+/\d+\] .*\n", "", str(failed_build), flags=re.MULTILINE)
    print(done.stdout, end="")
    return 1 if done.returncode or any(faults.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
