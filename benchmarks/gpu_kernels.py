"""Kernels from Python source on a GPU, against real Triton on that source and against PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

import python_kernels_cases as cases
from gpu_stage import Stage, require_close

DTYPE = torch.bfloat16
TOLERANCE = 1e-2
# A graph has enough calls to move about this much, within these bounds.
_BYTES_PER_GRAPH, _FEWEST_CALLS, _MOST_CALLS = 1 << 30, 4, 100

# Each has 16,384 rows of 4,096 elements, or one.
_ROWS = (16384, 4096), (1, 4096)
_OTHER_ROWS = {
    "masked softmax": ((16, 1024, 4096), (1, 1, 4096)),
    "RoPE": ((32, 16384, 128), (32, 1, 128)),
}


def _matmul(kernels, a, b):
    c = a.new_empty(a.shape[0], b.shape[1])
    kernels.python_kernels_matmul.matmul(a, b, c, 128, 128, 64, num_warps=8, num_stages=3)
    return c


_MATMUL = cases.Case(
    "matmul",
    lambda m, n, k: (torch.randn(m, k), torch.randn(k, n)),
    _matmul,
    torch.mm,
    {"small": (1024,) * 3, "large": (4096,) * 3},
    (16, 16, 16),
)
_CASES = {case.name: case for case in (*cases.MEMORY_BOUND, _MATMUL, *cases.ATTENTION)}


@dataclass(frozen=True)
class Contest:
    kernel: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.kernel}, {'x'.join(map(str, self.shape))}"

    def checked_sides(self, stage: Stage, peer: Callable) -> tuple[dict[str, Callable], int]:
        """Also gives the bytes of the inputs and outputs."""
        case = _CASES[self.kernel]
        shape = case.tiny if stage.is_rehearsal else self.shape
        inputs = stage.inputs(partial(case.inputs, *shape), DTYPE)
        sides = {
            "Ours": partial(case.ours, stage.our_kernels, *inputs),
            "Triton": partial(case.ours, stage.triton_kernels, *inputs),
            "PyTorch": partial(peer, *inputs),
        }
        expected = case.peer(
            *(x.float() if x is not None and x.dtype == DTYPE else x for x in inputs)
        )
        for name, call in sides.items():
            require_close(name, call(), expected, TOLERANCE)
        tensors = [
            x for x in (*inputs, *torch.utils._pytree.tree_leaves(sides["Ours"]())) if x is not None
        ]
        return sides, sum(tensor.nbytes for tensor in tensors)


def _columns(times: dict[str, float]) -> dict[str, float]:
    return {
        **{f"{name}, us": time for name, time in times.items()},
        **{f"Ratio to {name}": times["Ours"] / times[name] for name in ("Triton", "PyTorch")},
    }


class Fused(Contest):
    def prepare(self, stage: Stage) -> Callable[[], dict]:
        sides, traffic = self.checked_sides(stage, stage.compile(_CASES[self.kernel].peer))
        repeats = min(max(_BYTES_PER_GRAPH // traffic, _FEWEST_CALLS), _MOST_CALLS)

        def measure() -> dict:
            source, target = stage.inputs(lambda: torch.randn(2, traffic // 4), DTYPE)
            times = stage.microseconds({**sides, "Copy": partial(target.copy_, source)}, repeats)
            share = times.pop("Copy") / times["Ours"]
            return {
                **_columns(times),
                "GB/s": traffic / times["Ours"] / 1e3,
                "Share of a copy's": share,
            }

        return measure


class Tiled(Contest):
    def prepare(self, stage: Stage) -> Callable[[], dict]:
        sides, _ = self.checked_sides(stage, _CASES[self.kernel].peer)
        return lambda: _columns(stage.microseconds(sides, repeats=10))


ALL_ROWS, ONE_ROW = (
    [Fused(case.name, _OTHER_ROWS.get(case.name, _ROWS)[index]) for case in cases.MEMORY_BOUND]
    for index in (0, 1)
)
TILED = [
    Tiled(case.name, shape)
    for case in (_MATMUL, *cases.ATTENTION)
    for shape in case.shapes.values()
]
