"""All that the GPU benchmarks ask of a card, of real Triton and of torch.compile."""

import importlib
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import torch

import python_kernels_cases as cases
import python_kernels_matmul

SOURCES = [*cases.FILES, Path(python_kernels_matmul.__file__)]
_ROUNDS = 15
_WARM_UPS = 3


def relative_error(actual, expected) -> float:
    """The worst over a tree of tensors. NaN counts as infinite."""
    pairs = zip(*map(torch.utils._pytree.tree_leaves, (actual, expected)), strict=True)
    errors = (torch.dist(ours.float(), theirs) / theirs.norm() for ours, theirs in pairs)
    return max(error.nan_to_num(torch.inf, torch.inf).item() for error in errors)


def require_close(side: str, actual, expected, tolerance: float) -> None:
    if (error := relative_error(actual, expected)) > tolerance:
        raise AssertionError(f"{side} is off by {error:.2g}, where {tolerance} is allowed")


class Stage:
    """Each worker process has one."""

    # A rehearsal without a card takes the smallest sizes.
    is_rehearsal = False

    def __init__(self) -> None:
        torch.set_grad_enabled(False)
        # So that float32 means the same on both sides.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True

    def place(self, value):
        """Moves a tensor or a module to the card."""
        return value.cuda()

    def inputs(self, make: Callable[[], Sequence], dtype: torch.dtype) -> list:
        with torch.device("cuda"):
            return [x.to(dtype) if x is not None and x.is_floating_point() else x for x in make()]

    def compile(self, function: Callable) -> Callable:
        # The models share the code of nn.Sequential, and each counts as a recompilation of it.
        torch._dynamo.config.recompile_limit = 64
        return torch.compile(function, dynamic=False, fullgraph=True)

    @property
    def our_kernels(self) -> SimpleNamespace:
        """Loaded afresh, so that one case's sizes do not decide how the next is specialised."""
        return cases.load_kernels(SOURCES)

    @cached_property
    def triton_kernels(self) -> SimpleNamespace:
        """The same files, with `triton` wherever they say `edgekern`."""
        self._folder = tempfile.TemporaryDirectory()
        for file in {*SOURCES, *cases.KERNELS.glob("*.py")}:
            text = re.sub(r"\bedgekern\b", "triton", file.read_text())
            Path(self._folder.name, file.name).write_text(text)
        sys.path.insert(0, self._folder.name)
        del sys.modules[python_kernels_matmul.__name__]
        return cases.load_kernels(SOURCES, lambda file: importlib.import_module(file.stem))

    def captured(self, call: Callable[[], object], repeats: int) -> Callable[[], None]:
        """Gives a function that replays so many calls as one CUDA graph."""
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                call()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            for _ in range(repeats):
                call()
        return graph.replay

    def device_seconds(self, replay: Callable[[], None]) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The first replay keeps the card busy while the second is queued.
        replay()
        start.record()
        replay()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) / 1e3

    def latency_seconds(self, replay: Callable[[], None]) -> float:
        """From the call until its wait returns, as `edgekern run` times a model."""
        wait = torch.cuda.current_stream().synchronize
        start = time.perf_counter()
        replay()
        wait()
        return time.perf_counter() - start

    def free_unused_memory(self) -> None:
        torch.cuda.empty_cache()

    def microseconds(self, calls: dict[str, Callable], repeats: int) -> dict[str, float]:
        """Of one call of each side. The sides take turns."""
        replays = [self.captured(call, repeats) for call in calls.values()]
        rounds = [[*map(self.device_seconds, replays)] for _ in range(_ROUNDS)]
        medians = map(statistics.median, zip(*rounds, strict=True))
        return {name: 1e6 * median / repeats for name, median in zip(calls, medians, strict=True)}
