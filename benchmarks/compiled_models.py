"""Times compiled models beside ExecuTorch's XNNPACK delegate and ONNX Runtime.

The sides take turns, and every turn's outputs must be eager PyTorch's. Models that the folder lacks
are exported into it. The peers always use the best instructions that this machine has. The int8
models have no ONNX file.
"""

import argparse
import math
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from compiled_sides import Edgekern, OnnxRuntime, Side, Xnnpack, is_int8  # noqa: E402
from edgekern._report import Report  # noqa: E402
from edgekern.deploy.targets import find_target  # noqa: E402
from edgekern.program import read_program  # noqa: E402
from machine import cpu_name, load_peak  # noqa: E402
from support.executorch import VERSIONS, ExecuTorch  # noqa: E402

NAMES = (
    *("dscnn", "mobilenet_v1", "resnet8", "autoencoder"),
    *("mobilenet_v2", "resnet18", "minilm", "llama"),
    *("dscnn_int8", "mobilenet_v1_int8", "resnet8_int8", "autoencoder_int8"),
)
SUFFIXES = ("pte", "xnnpack.pte", "onnx", "inputs.npz", "expected.npz")
TURN_MS = 100
PEAK_OPERATIONS = 1e9


def multiply_adds(path: str) -> int:
    """Of the products and convolutions, by the direct method."""
    total = 0
    for call in read_program(path).methods[0].kernel_calls():
        name, given = call.operator.removeprefix("aten::"), call.arguments
        if name == "convolution.out":
            total += math.prod(given[-1].sizes) * math.prod(given[1].sizes[1:])
        elif name in ("mm.out", "bmm.out", "addmm.out"):
            left = given[1] if name == "addmm.out" else given[0]
            total += math.prod(given[-1].sizes) * left.sizes[-1]
    return total


def export_if_missing(stem: Path) -> None:
    suffixes = [suffix for suffix in SUFFIXES if suffix != "onnx" or not is_int8(stem)]
    if not all(Path(f"{stem}.{suffix}").exists() for suffix in suffixes):
        import zoo

        stem.parent.mkdir(parents=True, exist_ok=True)
        zoo.export(stem.name, zoo.MODELS[stem.name](), stem.parent)


def measure(
    sides: list[Side], threads: int, rounds: int, peak: Callable[[], float], work: int
) -> list[float]:
    """Each side's median over the rounds, and last the floor."""
    floor = 2e3 * work / peak() / threads
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, own in zip(sides, times, strict=True):
            own.append(side.time(threads, max(5, int(TURN_MS / (own[-1] if own else 3 * floor)))))
        floor = min(floor, 2e3 * work / peak() / threads)
    return [*map(statistics.median, times), floor]


def show(name: str, *cells: str) -> None:
    print(f"{name:18}", *(f"{cell:>12}" for cell in cells), flush=True)


def main(temporary: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=temporary, help="of zoo.py's files")
    parser.add_argument("names", nargs="*", default=NAMES, help="default: all")
    parser.add_argument("--threads", type=int, nargs="+", default=(1, 2))
    parser.add_argument("--target", default="host")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--build", type=Path, default=temporary, help="keeps the peer's runner")
    parser.add_argument("--build-only", action="store_true", help="fill the caches; time nothing")
    arguments = parser.parse_args()

    target = find_target(arguments.target, Report())
    executorch = ExecuTorch.find(VERSIONS[0], arguments.build.resolve())
    peak = load_peak(target.flags)
    models = {}
    for stem in (arguments.folder.resolve() / name for name in arguments.names):
        export_if_missing(stem)
        models[stem] = [Edgekern(stem, target), Xnnpack(stem, executorch)]
        if not is_int8(stem):
            models[stem].append(OnnxRuntime(stem))
    if arguments.build_only:
        return

    def rate() -> float:
        return PEAK_OPERATIONS / min(timeit.repeat(lambda: peak(PEAK_OPERATIONS), number=1))

    print(f"CPU: {cpu_name()}; {rate() / 1e9:.0f} GFLOP/s a core for {target.name}.")
    print(f"Milliseconds, medians of {arguments.rounds} rounds. The ratio is to the faster peer.")
    for threads in arguments.threads:
        print()
        heading = f"{threads} thread{'s' * (threads > 1)}"
        show(heading, "edgekern", "XNNPACK", "ONNX Runtime", "floor", "ratio")
        float_ratios = []
        for stem, sides in models.items():
            times = measure(sides, threads, arguments.rounds, rate, multiply_adds(f"{stem}.pte"))
            ratio = times[0] / min(times[1:-1])
            float_ratios += [] if is_int8(stem) else [ratio]
            cells = [f"{time:.4g}" for time in times]
            # The floor is that of floats.
            show(stem.name, *([*cells[:2], "", ""] if is_int8(stem) else cells), f"{ratio:.2f}")
        if float_ratios:
            mean = statistics.geometric_mean(float_ratios)
            show("floats' geomean", *[""] * 4, f"{mean:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
