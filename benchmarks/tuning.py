"""Tunes each model of the zoo, and then times it beside the untuned one.

The timing shares nothing with the tuning but the profile: both sides are built anew, as
`edgekern run` builds them. Every turn's outputs must be eager PyTorch's.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from compiled_models import NAMES, export_if_missing, show  # noqa: E402
from compiled_sides import Edgekern  # noqa: E402
from edgekern._report import Report  # noqa: E402
from edgekern.deploy.targets import find_target  # noqa: E402
from edgekern.deploy.tuning.verdicts import Ratio  # noqa: E402
from machine import cpu_name  # noqa: E402

TURN_MS = 3
LEAST_ROUNDS = 16


def tune(stem: Path, target: str, settings: list[str], kept: Path) -> dict:
    """What the command printed, now or in an earlier run."""
    if not kept.exists():
        command = [sys.executable, "-m", "edgekern", "tune", f"{stem}.pte", f"--target={target}"]
        command += [f"--inputs={stem}.inputs.npz", "--json", *(f"--set={s}" for s in settings)]
        kept.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return json.loads(kept.read_text())


def measure(sides: list[Edgekern], threads: int, seconds: float) -> np.ndarray:
    """Milliseconds, as [side, round]. A board's count is exact, and needs one round."""
    if sides[0].built.program == sides[1].built.program:
        # Tuning kept the defaults, so any difference would be noise.
        return np.full((2, 1), sides[0].time(threads, 5))
    if sides[0].built.compiled.job.target.board:
        return np.array([[side.time(1, 1)] for side in sides])
    runs = max(2, int(TURN_MS / sides[0].time(threads, 2)))
    times: list[list[float]] = [[], []]
    end = time.monotonic() + seconds
    while len(times[0]) < LEAST_ROUNDS or time.monotonic() < end:
        for side in (0, 1) if len(times[0]) % 2 else (1, 0):
            times[side].append(sides[side].time(threads, runs))
    return np.array(times)


def main(temporary: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=temporary, help="of zoo.py's files")
    parser.add_argument("names", nargs="*", default=NAMES, help="default: all")
    parser.add_argument("--target", default="host")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=5, help="of timing, for each model")
    parser.add_argument("--profiles", type=Path, default=temporary, help="keeps the tunings")
    parser.add_argument("--build-only", action="store_true", help="tune and build; time nothing")
    arguments = parser.parse_args()

    target, threads = find_target(arguments.target, Report()), arguments.threads
    unit = "Millions of instructions" if target.board else f"CPU: {cpu_name()}. Milliseconds"
    print(f"{unit}, for {target.name} with {threads} thread{'s' * (threads > 1)}.")
    show("", "tried", "kept", "untuned", "tuned", "ratio", "95% within")
    ratios = []
    for stem in (arguments.folder.resolve() / name for name in arguments.names):
        export_if_missing(stem)
        job_id = f"{stem.name}-{target.name}-{threads}"
        settings = [f"job_id={job_id}", f"profile_dir={arguments.profiles}", f"threads={threads}"]
        tuned = tune(stem, arguments.target, settings, arguments.profiles / f"{job_id}.result")
        sides = [Edgekern(stem, target), Edgekern(stem, target, *settings)]
        if not sides[1].built.compiled.guidance.source:
            raise SystemExit(f"{stem.name}: the profile in {arguments.profiles} is stale")
        if arguments.build_only:
            continue
        before, after = 1e6 * measure(sides, threads, arguments.seconds)
        ratios.append(ratio := Ratio.of(after, before))
        times = (f"{np.median(own) / 1e6:.4g}" for own in (before, after))
        counts = str(tuned["tried"]), str(len(tuned["choices"]))
        show(stem.name, *counts, *times, f"{ratio.median:.3f}", f"{ratio.low:.3f}-{ratio.high:.3f}")
    if ratios:
        mean = statistics.geometric_mean(ratio.median for ratio in ratios)
        show("geometric mean", *[""] * 4, f"{mean:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
