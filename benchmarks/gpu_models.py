"""The zoo's models on a GPU: against torch.compile with CUDA graphs, and with streamed weights."""

import contextlib
import io
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

import zoo
from edgekern.deploy.execute import execute
from edgekern.deploy.protocol import Invocation
from edgekern.graph.crossing import runs_on_host
from gpu_stage import Stage, relative_error, require_close
from streaming import BUDGETS, UNSCHEDULED
from support.compiled import Program
from support.plain_export import export_plainly

_ROUNDS, _RUNS = 3, 200
# Against float64, a side may be off by this, plus a multiple of what eager PyTorch is off by.
_TOLERANCE, _MARGIN = 1e-4, 4


class Exported:
    def __init__(self, name: str, dtype: torch.dtype) -> None:
        build = partial(zoo.minilm, trained=False) if name == "minilm" else getattr(zoo, name)
        self.model, self.inputs = zoo.converted(zoo.calibrated(build), dtype)
        reference, inputs = zoo.converted((self.model, self.inputs), torch.float64)
        self.expected = reference(*inputs).float()
        eager_error = relative_error(self.model(*self.inputs), self.expected)
        self.tolerance = _TOLERANCE + _MARGIN * eager_error
        self._folder = tempfile.TemporaryDirectory()
        self._path = export_plainly(Path(self._folder.name, "model.pte"), self.model, self.inputs)

    def built(self, stage: Stage, *settings: str) -> tuple[Program, Callable[[], float]]:
        """Gives a function that checks the program's outputs and times it, in microseconds."""
        with contextlib.redirect_stdout(io.StringIO()):
            program = Program(self._path, "cuda", "cuda_graphs=true", *settings)
        call = Invocation(program.methods["forward"], [x.numpy() for x in self.inputs])

        def microseconds(runs: int = 1 if stage.is_rehearsal else _RUNS) -> float:
            reply = execute(program.built, [call], repeat=runs)
            require_close(
                "Ours", [*map(torch.tensor, reply.outputs[0])], self.expected, self.tolerance
            )
            return statistics.median(reply.nanoseconds) / 1e3

        return program, microseconds


def _medians(*sides: Callable[[], float]) -> list[float]:
    rounds = [[side() for side in sides] for _ in range(_ROUNDS)]
    return [*map(statistics.median, zip(*rounds, strict=True))]


@dataclass(frozen=True)
class Model:
    name: str
    dtype: torch.dtype

    def __str__(self) -> str:
        return f"{self.name}, {str(self.dtype).removeprefix('torch.')}"

    def prepare(self, stage: Stage) -> Callable[[], dict]:
        exported = Exported(self.name, self.dtype)
        program, ours = exported.built(stage)
        inputs = [*map(stage.place, exported.inputs)]
        peer = partial(stage.compile(stage.place(exported.model)), *inputs)
        require_close("PyTorch", peer().cpu(), exported.expected, exported.tolerance)
        replay = stage.captured(peer, 1)

        # It keeps `peer` alive, since the graph reads that one's tensors.
        def theirs(_: Callable = peer) -> float:
            return 1e6 * statistics.median(stage.latency_seconds(replay) for _ in range(_RUNS))

        def measure() -> dict:
            our_time, their_time = _medians(ours, theirs)
            return {
                "Ours, us": our_time,
                "PyTorch, us": their_time,
                "Ratio to PyTorch": our_time / their_time,
                "Steps on the CPU": sum(map(runs_on_host, program.nodes())),
            }

        return measure


@dataclass(frozen=True)
class Streamed:
    name: str
    budget: int

    def __str__(self) -> str:
        return f"{self.name} in {self.budget >> 20} MiB"

    def prepare(self, stage: Stage) -> Callable[[], dict]:
        exported, budget = Exported(self.name, torch.float), f"memory_budget={self.budget}"
        _, resident = exported.built(stage)
        _, unscheduled = exported.built(stage, budget, *UNSCHEDULED)
        program, scheduled = exported.built(stage, budget)

        def measure() -> dict:
            compute, before, after = _medians(resident, unscheduled, scheduled)
            return {
                "Device memory, MiB": program.compiled.fast_bytes(1) / 2**20,
                "Streamed, MiB": program.compiled.streamed.transfer_bytes / 2**20,
                "Resident, us": compute,
                "Load, then compute, us": before,
                "Scheduled, us": after,
                "Share hidden": (before - after) / (before - compute),
                "Most that compute can hide": min(compute / (before - compute), 1.0),
            }

        return measure


FLOAT, HALF = (
    [Model(build.__name__, dtype) for build in zoo.FLOAT] for dtype in (torch.float, torch.half)
)
STREAMED = [Streamed(*pair) for pair in BUDGETS.items()]
