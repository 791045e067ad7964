"""Measures models that stream their weights from a file: their memory, and the time that is hidden.

The file is in the page cache, and its transport is limited to the rate at which the streamed bytes
take as long as the resident model does. What a streamed model takes beyond that time is exposed.
The sides take turns, and every turn's outputs must be eager PyTorch's.
"""

import argparse
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgekern._config import read_options
from edgekern._report import Report
from edgekern.deploy.build import Built, build_model
from edgekern.deploy.compiler import compile_model
from edgekern.deploy.execute import execute
from edgekern.deploy.job import Job
from edgekern.deploy.protocol import Invocation, Reply
from edgekern.deploy.targets import find_target
from machine import cpu_name

MIB = 1 << 20
BUDGETS = {"llama": 12 * MIB, "minilm": 16 * MIB}
UNSCHEDULED = ("max_hoists=0", "max_sinks=0")
# In a turn. Short turns suffer less from a machine whose speed drifts.
RUNS = 5
TOLERANCE = 1e-4


class Side:
    def __init__(self, stem: Path, *settings: str) -> None:
        self.inputs, self.expected = (
            list(np.load(f"{stem}.{kind}.npz").values()) for kind in ("inputs", "expected")
        )
        job = Job(f"{stem}.pte", stem.name, find_target("host", Report()), read_options(settings))
        self.compiled = compile_model(job, Report(), lambda _: None)
        self.entry = build_model(self.compiled, lambda _: None).entry

    def run(self, limit: int | None = None) -> Reply:
        job = self.compiled.job
        job = replace(job, options=replace(job.options, transfer_limit=limit))
        call = Invocation(self.compiled.model.methods[0], self.inputs)
        reply = execute(Built(replace(self.compiled, job=job), self.entry), [call], repeat=RUNS)
        for output, expected in zip(reply.outputs[0], self.expected, strict=True):
            error = np.linalg.norm(output - expected) / np.linalg.norm(expected)
            if not error <= TOLERANCE:
                raise SystemExit(f"{job.name} is off by {error:.2g}")
        return reply

    def milliseconds(self, limit: int | None = None) -> float:
        return statistics.median(self.run(limit).nanoseconds) / 1e6


def memory(resident: Side, scheduled: Side) -> dict[str, str]:
    reply, compiled = scheduled.run(), scheduled.compiled
    ports = compiled.model.methods[0].port_bytes
    sizes = {
        "Budget": compiled.job.options.memory_budget,
        "Planned peak": compiled.fast_bytes(1),
        "Process at its peak": reply.process_bytes,
        "Its code and libraries": reply.program_bytes,
        "Its inputs and outputs": ports,
        "The rest": reply.process_bytes - reply.program_bytes - ports,
        "Resident model's process": resident.run().process_bytes,
        "Streamed in a call": compiled.streamed.transfer_bytes,
    }
    return {f"{name}, MiB": f"{size / MIB:.2f}" for name, size in sizes.items()}


def times(resident: Side, unscheduled: Side, scheduled: Side, rounds: int) -> dict[str, str]:
    rows, shares = [], []
    for _ in range(rounds):
        compute = resident.milliseconds()
        limit = round(scheduled.compiled.streamed.transfer_bytes / compute * 1e3)
        after, before = scheduled.milliseconds(limit), unscheduled.milliseconds(limit)
        rows.append((limit / 1e9, compute, before, after, scheduled.milliseconds()))
        shares.append((before - after) / (before - compute))
    names = ("Limit, GB/s", "Resident, ms", "Load, then compute, ms", "Scheduled, ms")
    names += ("The same without a limit, ms",)
    medians = map(statistics.median, zip(*rows, strict=True))
    return {
        **{name: f"{median:.3g}" for name, median in zip(names, medians, strict=True)},
        "Hidden": f"{statistics.median(shares):.0%}",
        "Its quartiles": "{:.0%} to {:.0%}".format(*np.quantile(shares, (0.25, 0.75))),
    }


def main(temporary: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=temporary, help="of zoo.py's files")
    parser.add_argument("names", nargs="*", default=BUDGETS, help="default: both")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--build-only", action="store_true", help="fill the cache; time nothing")
    arguments = parser.parse_args()

    columns = []
    for stem in (arguments.folder.resolve() / name for name in arguments.names):
        if not Path(f"{stem}.expected.npz").exists():
            import zoo

            stem.parent.mkdir(parents=True, exist_ok=True)
            zoo.export(stem.name, zoo.MODELS[stem.name](), stem.parent)
        settings = (f"memory_budget={BUDGETS[stem.name]}", *arguments.set)
        resident, scheduled = Side(stem), Side(stem, *settings)
        unscheduled = Side(stem, *settings, *UNSCHEDULED)
        if not arguments.build_only:
            timed = times(resident, unscheduled, scheduled, arguments.rounds)
            columns.append({"": stem.name, **memory(resident, scheduled), **timed})
    if columns:
        print(f"CPU: {cpu_name()}. Medians of {arguments.rounds} rounds, on one thread.")
        for name in columns[0]:
            print(f"{name:30}", *(f"{column[name]:>12}" for column in columns))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
