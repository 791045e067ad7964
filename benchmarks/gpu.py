"""The GPU benchmarks: fused kernels, matmul and attention, whole models, and streamed weights.

Several processes build and check all the sides first. Then they measure, one at a time.
A ratio is our time over the peer's.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

import torch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import gpu_kernels
import gpu_models
from gpu_stage import Stage

_BYTES_PER_WORKER = 6 << 30


@dataclass(frozen=True)
class Goal:
    column: str
    bound: float
    summary: Callable = max

    def verdict(self, rows: list[dict]) -> str:
        value = self.summary([row[self.column] for row in rows])
        is_floor = self.summary is min
        is_met = value >= self.bound if is_floor else value <= self.bound
        goal = f"at {'least' if is_floor else 'most'} {self.bound}"
        figure = f"{self.column}, {self.summary.__name__.replace('_', ' ')}: {value:.2f}"
        return f"{figure}. The goal of {goal} is {'met' if is_met else 'MISSED'}."


_NO_SLOWER = Goal("Ratio to Triton", 1), Goal("Ratio to PyTorch", 1)
_NO_SLOWER_IN_THE_MEAN = (Goal("Ratio to PyTorch", 1, statistics.geometric_mean),)
TABLES = {
    "Fused kernels": (gpu_kernels.ALL_ROWS, (Goal("Share of a copy's", 0.85, min), *_NO_SLOWER)),
    "Fused kernels, one row": (gpu_kernels.ONE_ROW, _NO_SLOWER),
    "Matmul and attention": (gpu_kernels.TILED, (Goal("Ratio to Triton", 1.5),)),
    "Models": (gpu_models.FLOAT, _NO_SLOWER_IN_THE_MEAN),
    "Models in half precision": (gpu_models.HALF, _NO_SLOWER_IN_THE_MEAN),
    "Streamed weights": (gpu_models.STREAMED, ()),
}


def select(only: Sequence[str] = ()) -> list:
    jobs = (job for jobs, _ in TABLES.values() for job in jobs)
    return [job for job in jobs if not only or any(text in str(job) for text in only)]


class _Worker:
    """What a worker process keeps from preparing a job until measuring it."""

    stage: Stage
    measures: dict[object, Callable[[], dict]]

    @classmethod
    def start(cls, stage: type[Stage], variables: dict[str, str]) -> None:
        os.environ.update(variables, TORCHINDUCTOR_COMPILE_THREADS="1")
        torch.set_num_threads(1)
        cls.stage, cls.measures = stage(), {}

    @classmethod
    def prepare(cls, job) -> None:
        torch.manual_seed(0)
        try:
            cls.measures[job] = job.prepare(cls.stage)
        except Exception as error:
            # Not every compiler's exception survives the way to another process.
            raise RuntimeError(f"preparing {job} failed") from error
        cls.stage.free_unused_memory()

    @classmethod
    def measure(cls, job) -> dict:
        row = cls.measures.pop(job)()
        cls.stage.free_unused_memory()
        return row


@contextmanager
def preparing(jobs: list, stage: type[Stage], processes: int) -> Iterator[Callable[[], bool]]:
    """Yields a function that waits, measures, prints the tables, and says whether all jobs ran."""
    waiting: SimpleQueue = SimpleQueue()
    # The longest are last in the tables.
    for job in [*reversed(jobs), *[None] * processes]:
        waiting.put(job)
    prepared: dict[object, tuple[ProcessPoolExecutor, Future]] = {}

    def feed(worker: ProcessPoolExecutor) -> None:
        for job in iter(waiting.get, None):
            prepared[job] = worker, worker.submit(_Worker.prepare, job)
            # A fault on the device spoils its process, so the other jobs are better off elsewhere.
            if prepared[job][1].exception():
                worker = new_worker()

    def new_worker() -> ProcessPoolExecutor:
        # Builds that share a cache wait for one another.
        variables = {"EDGEKERN_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if workers else {}
        context = multiprocessing.get_context("spawn")
        worker = ProcessPoolExecutor(1, context, _Worker.start, (stage, variables))
        workers.append(worker)
        return worker

    def measure(job) -> dict:
        worker, preparation = prepared[job]
        preparation.result()
        return worker.submit(_Worker.measure, job).result()

    def report() -> bool:
        for feeder in feeders:
            feeder.join()
        return print_tables(jobs, measure)

    workers: list[ProcessPoolExecutor] = []
    with tempfile.TemporaryDirectory() as folder:
        feeders = [Thread(target=feed, args=(new_worker(),), daemon=True) for _ in range(processes)]
        for feeder in feeders:
            feeder.start()
        try:
            yield report
        finally:
            for worker in workers:
                worker.shutdown(cancel_futures=True)


def print_tables(jobs: list, measure: Callable[[object], dict]) -> bool:
    rows = {}
    for job in jobs:
        try:
            rows[job] = measure(job)
        except Exception:
            print(f"\n{job} failed:\n{traceback.format_exc()}", flush=True)
    for title, (members, goals) in TABLES.items():
        if table := {job: rows[job] for job in members if job in rows}:
            columns = [title, *next(iter(table.values()))]
            print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
            for job, row in table.items():
                cells = (
                    f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}" for value in row.values()
                )
                print(f"| {job} | {' | '.join(cells)} |")
            print("", *(goal.verdict([*table.values()]) for goal in goals), sep="\n")
    if failed := [str(job) for job in jobs if job not in rows]:
        print(f"\nFailed: {'; '.join(failed)}")
    return not failed


def affordable_processes() -> int:
    memory = min(
        torch.cuda.get_device_properties(0).total_memory,
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    )
    return max(min(len(os.sched_getaffinity(0)) * 3 // 4, memory // _BYTES_PER_WORKER), 1)


def describe_machine() -> str:
    import triton

    card = torch.cuda.get_device_properties(0)
    versions = f"torch {torch.__version__}; Triton {triton.__version__}"
    return f"{card.name} (sm_{card.major}{card.minor}); {versions}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="rows whose name has one of these texts")
    jobs = select(parser.parse_args().only)
    if not jobs:
        parser.error(f"no row has such a name. They are: {'; '.join(map(str, select()))}")
    if not torch.cuda.is_available():
        sys.exit("The GPU benchmarks need an NVIDIA GPU, and a PyTorch that is built for CUDA.")
    print(describe_machine())
    with preparing(jobs, Stage, min(affordable_processes(), len(jobs))) as report:
        sys.exit(not report())


if __name__ == "__main__":
    main()
