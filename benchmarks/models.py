"""Times unchanged .pte files in ExecuTorch's runtime, with its own kernels and with edgekern's.

Every run's outputs must be eager PyTorch's. Models that the folder lacks are exported into it.
"""

import argparse
import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from machine import cpu_name  # noqa: E402
from support.executorch import VERSIONS, ExecuTorch  # noqa: E402
from support.zoo_models import Model, build_plugin  # noqa: E402

NAMES = (
    *("dscnn", "mobilenet_v1", "resnet8", "autoencoder", "mobilenet_v2", "resnet18"),
    *("minilm", "llama", "mobilenet_v2_channels_last"),
)
ROUNDS = 5
ROUND_MS = 100
# A side whose every inference takes longer than this is timed in one round only.
SLOW_MS = 300


@dataclass
class Side:
    """One way to run one model, and its median time in each round."""

    executorch: ExecuTorch
    model: Model
    setup: tuple[object, ...]
    rounds: list[float]

    def time(self, repeats: int) -> float:
        scratch = self.executorch.cache / "io"
        printed = self.model.run(self.executorch, self.setup, scratch, then=("time", repeats))
        return float(re.findall(r"median_ms (\S+)", printed)[0])

    def add_round(self) -> None:
        estimate = self.rounds[-1] if self.rounds else self.time(1)
        if estimate < SLOW_MS:
            self.rounds.append(self.time(max(3, round(ROUND_MS / estimate))))
        elif not self.rounds:
            self.rounds.append(estimate)


def measure(executorch: ExecuTorch, model: Model, plugin: Path, stock: bool) -> dict[str, float]:
    ours = ("load", plugin, "table", "ours")
    setups = {"1": (*ours, "threads", 1), "2": (*ours, "threads", 2), "pool": (*ours, "pool", 2)}
    # ExecuTorch's own kernels refuse that model's dim orders.
    if stock and not model.name.endswith("channels_last"):
        setups |= {f"stock {n}": ("load", executorch.stock_kernels, "threads", n) for n in (1, 2)}
    sides = {label: Side(executorch, model, setup, []) for label, setup in setups.items()}
    for _ in range(ROUNDS):
        for side in sides.values():
            side.add_round()
    return {label: statistics.median(side.rounds) for label, side in sides.items()}


def row(name: str, times: dict[str, float]) -> list[str]:
    def ms(label: str) -> str:
        return f"{times[label]:.4g}" if label in times else "-"

    def gain(slow: str, fast: str) -> str:
        return f"{times[slow] / times[fast]:.2f}x" if slow in times else "-"

    return [
        *(name, ms("stock 1"), ms("1"), gain("stock 1", "1"), ms("stock 2")),
        *(ms("2"), gain("1", "2"), ms("pool"), gain("1", "pool")),
    ]


def show(cells: list[str]) -> None:
    print(f"{cells[0]:27}", *(f"{cell:>9}" for cell in cells[1:]), flush=True)


def main(temporary: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=temporary, help="of zoo.py's files")
    parser.add_argument("names", nargs="*", default=NAMES, help="default: the float models")
    parser.add_argument("--ours-only", action="store_true", help="skip ExecuTorch's own kernels")
    parser.add_argument("--isa", default="auto", help="the value of EDGEKERN_ISA")
    parser.add_argument("--build", type=Path, default=temporary, help="keeps the build for later")
    arguments = parser.parse_args()

    models = [Model(arguments.folder.resolve(), name) for name in arguments.names]
    for model in models:
        if not model.program.exists():
            model.export()
    build = arguments.build.resolve()
    executorch = ExecuTorch.find(VERSIONS[0], build)
    options = ("-DCMAKE_BUILD_TYPE=Release", f"-DEDGEKERN_ISA={arguments.isa}")
    plugin = build_plugin(executorch, models, build / "plugin", *options)

    print(f"CPU: {cpu_name()}. ExecuTorch {VERSIONS[0]}; milliseconds, medians of {ROUNDS} rounds.")
    print("Two threads come from ExecuTorch's pool, and in the last two columns from edgekern's.")
    show(["", "stock 1", "ours 1", "speed-up", "stock 2", "ours 2", "2 over 1", "pool 2", "over 1"])
    for model in models:
        show(row(model.name, measure(executorch, model, plugin, not arguments.ours_only)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
