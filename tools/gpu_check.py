"""`make gpu-check`: the CUDA tests on a card, compute-sanitizer, and the GPU benchmarks.

The checks run while the benchmarks build. The benchmarks then have the card to themselves.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support.card import has_card

ROOT = Path(__file__).resolve().parents[1]
LOGS = ROOT / "build/gpu-check"
CORES = len(os.sched_getaffinity(0))
PROGRAMS = ("nvcc", "cmake", "ninja", "g++", "compute-sanitizer", "cuobjdump")
MODULES = (
    *("torch", "triton", "transformers", "numpy", "ml_dtypes", "yaml", "jinja2"),
    *("pytest", "xdist", "hypothesis"),
)
# A check that hangs must leave time for the benchmarks.
SECONDS_FOR_A_CHECK = 390 if CORES >= 16 else 3600
_TIMED_OUT = 124
PYTEST = (sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "--dist=loadfile", "-m", "")
SANITIZER = (
    *("compute-sanitizer", "--error-exitcode=9"),
    # Only pytest's workers and their children use CUDA, and they take long to get to it.
    *("--target-processes=all", "--require-cuda-init=no", "--launch-timeout=0"),
    "--max-connections=100",
    # Some tests make calls fail on purpose.
    "--report-api-errors=no",
)


@dataclass(frozen=True)
class Check:
    name: str
    wrapper: tuple[str, ...]
    tests: tuple[str, ...]

    @property
    def log(self) -> Path:
        return LOGS / f"{self.name}.log"

    def run(self) -> tuple[bool, str]:
        """Says whether it passed, and sums it up in a line."""
        limit = ("timeout", "--kill-after=5", str(SECONDS_FOR_A_CHECK))
        command = [*limit, *self.wrapper, *PYTEST, f"-n{max(CORES // 3, 1)}", *self.tests]
        with self.log.open("w") as log:
            status = subprocess.call(command, cwd=ROOT, stdout=log, stderr=log)
        if status == _TIMED_OUT:
            return False, f"stopped after {SECONDS_FOR_A_CHECK} s"
        text = self.log.read_text(errors="replace")
        passed = status == 0 and re.search(r"^\d+ passed", text, re.MULTILINE) is not None
        return passed, "; ".join(text.splitlines()[-2 if self.wrapper else -1 :])


_PRODUCT = ("tests/cuda", "--ignore=tests/cuda/simulator")
# The tests of generated kernels, which are the ones that use shared memory.
_KERNELS = "test_tile_ or test_fused_ or model_attention or model_loops or model_products"
CHECKS = (
    Check("tests", (), ("tests/cuda",)),
    Check("memcheck", (*SANITIZER, "--tool=memcheck"), _PRODUCT),
    Check("racecheck", (*SANITIZER, "--tool=racecheck"), (*_PRODUCT, "-k", _KERNELS)),
)


def what_is_missing() -> str:
    if not has_card():
        return "an NVIDIA GPU and its driver. Without one, `make test` uses a simulator"
    absent = [name for name in PROGRAMS if not shutil.which(name)]
    absent += [
        f"the Python module {name}" for name in MODULES if not importlib.util.find_spec(name)
    ]
    if absent:
        return ", ".join(absent)
    import torch

    return "" if torch.cuda.is_available() else "a PyTorch that can use the GPU"


def main() -> None:
    began = time.monotonic()
    folders = Path(sys.executable).parent, os.environ["PATH"], "/usr/local/cuda/bin"
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    if lacking := what_is_missing():
        sys.exit(f"gpu-check did not run. It needs {lacking}.")
    import gpu as benchmarks

    LOGS.mkdir(parents=True, exist_ok=True)
    print(
        f"{benchmarks.describe_machine()}\nBuilding and checking. The logs are in {LOGS}.",
        flush=True,
    )
    processes = benchmarks.affordable_processes()
    with benchmarks.preparing(benchmarks.select(), benchmarks.Stage, processes) as report:
        with ThreadPoolExecutor(len(CHECKS) if CORES >= 12 else 1) as pool:
            results = dict(zip(CHECKS, pool.map(Check.run, CHECKS), strict=True))
        for check, (passed, _) in results.items():
            if not passed:
                print(f"\nThe end of {check.log}:\n{check.log.read_text(errors='replace')[-4000:]}")
        passes = report()

    print(f"\nbenchmarks: {'all ran, with right results' if passes else 'FAILED'}")
    for check, (passed, summary) in results.items():
        print(f"{check.name}: {'passed' if passed else 'FAILED'} ({summary})")
        passes &= passed
    print(f"gpu-check {'passed' if passes else 'FAILED'} in {time.monotonic() - began:.0f} s.")
    sys.exit(not passes)


if __name__ == "__main__":
    main()
