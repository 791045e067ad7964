"""The fused kernels in kernels/python against PyTorch, and a tiled matmul against the FMA peak.

    python benchmarks/python_kernels.py [memory | attention | matmul]... [--only TEXT] [--seconds S]

Everything is float32 on one thread. The two sides of a ratio take turns, and their results are
compared first. Both allocate their outputs, and both are called from Python: each time is given
less that of the same call on tiny inputs.
"""

import argparse
import ctypes
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

import python_kernels_cases as cases
import python_kernels_matmul as matmul
from machine import cpu_name, load_peak

LEAST_ROUNDS = 7
KERNELS = cases.load_kernels()


def keep_freed_memory() -> None:
    """Otherwise glibc maps each large output anew, and both sides mostly time page faults."""
    trim_threshold, mmap_max = -1, -4
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)


def medians(calls: list[Callable[[], object]], seconds: float) -> list[float]:
    """In microseconds. The calls take turns, in alternating order."""
    turns = [(call, []) for call in calls]
    end, rounds = time.perf_counter() + seconds, 0
    while seconds and (rounds < LEAST_ROUNDS or time.perf_counter() < end):
        for call, times in turns[:: -1 if rounds % 2 else 1]:
            start = time.perf_counter()
            call()
            times.append(1e6 * (time.perf_counter() - start))
        rounds += 1
    return [statistics.median(times or [float("nan")]) for _, times in turns]


@dataclass(frozen=True)
class Contest:
    case: cases.Case
    compiles_peer: bool

    def times(self, shape: tuple[int, ...], seconds: float) -> list[float]:
        inputs = self.case.inputs(*shape)
        ours, peer = partial(self.case.ours, KERNELS), self.case.peer
        if self.compiles_peer:
            # Each size gets code of its own, which is torch.compile at its best.
            torch.compiler.reset()
            peer = torch.compile(peer, dynamic=False, fullgraph=True)
        torch.testing.assert_close(ours(*inputs), peer(*inputs), atol=1e-4, rtol=1e-4)
        return medians([lambda: ours(*inputs), lambda: peer(*inputs)], seconds)

    def report(self, seconds: float) -> list[float]:
        overheads = self.times(self.case.tiny, seconds / 5)
        ratios = []
        for label, shape in self.case.shapes.items():
            times = self.times(shape, seconds)
            ours, peer = (
                total - overhead for total, overhead in zip(times, overheads, strict=True)
            )
            ratios.append(peer / ours)
            print(
                f"| {self.case.name} | {label} | {'x'.join(map(str, shape))} | {ours:.0f} "
                f"| {peer:.0f} | {peer / ours:.2f} | {overheads[0]:.0f}, {overheads[1]:.0f} |",
                flush=True,
            )
        return ratios


def compare(table: list[cases.Case], peer: str, options: argparse.Namespace) -> None:
    print(f"\n| Kernel | Case | Shape | Ours, us | {peer}, us | Speed-up | Call overheads, us |")
    print("|---" * 7 + "|")
    contests = [
        Contest(case, peer == "torch.compile") for case in table if options.only in case.name
    ]
    ratios = [ratio for contest in contests for ratio in contest.report(options.seconds)]
    if ratios:
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


def compare_matmul(options: argparse.Namespace) -> None:
    print("\n| Matmul | GFLOP/s | FMA peak | Share |\n|---|---|---|---|")
    run_peak = load_peak()
    for m, n, k in matmul.SHAPES:
        a, b, c = torch.randn(m, k), torch.randn(k, n), torch.empty(m, n)
        matmul.matmul(a, b, c)
        torch.testing.assert_close(c, a @ b, atol=1e-6 * k, rtol=1e-4)
        operations = 2.0 * m * n * k
        calls = [partial(matmul.matmul, a, b, c), partial(run_peak, operations)]
        ours, peak = (operations / t / 1e3 for t in medians(calls, options.seconds))
        print(f"| {m}x{n}x{k} | {ours:.1f} | {peak:.1f} | {ours / peak:.0%} |", flush=True)


def main() -> None:
    groups = {
        "memory": partial(compare, cases.MEMORY_BOUND, "torch.compile"),
        "attention": partial(compare, cases.ATTENTION, "PyTorch"),
        "matmul": compare_matmul,
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(groups)}; default: all")
    parser.add_argument("--only", default="", help="kernels whose name has this text")
    parser.add_argument("--seconds", type=float, default=1, help="for each row; 0 only compiles")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")

    os.environ.update(EDGEKERN_THREADS="1", EDGEKERN_CHECKED="0")
    keep_freed_memory()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"CPU: {cpu_name()}; torch {torch.__version__}")
    with torch.no_grad():
        for name in options.groups or groups:
            groups[name](options)


if __name__ == "__main__":
    main()
