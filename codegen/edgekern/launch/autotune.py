"""Finds the fastest `@autotune` configuration that gives the same results as the first."""

from __future__ import annotations

import logging
import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from edgekern._config import Options
from edgekern.errors import CompilationError, CppCompileError, EdgekernError, KernelError
from edgekern.frontend.function import Config
from edgekern.graph.numpy_dtypes import NUMPY_ELEMENTS
from edgekern.ir.types import DType
from edgekern.launch.arguments import arrays_in
from edgekern.launch.cpu import instruction_set
from edgekern.launch.gpu_arrays import stream_for
from edgekern.launch.history import History
from edgekern.launch.trials import Bench, bench_for
from edgekern.toolchain.cuda_runtime import runtime

_LOG = logging.getLogger("edgekern.launch")
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 25
_SECONDS_EACH = 0.1
# A later configuration must beat the first by more than noise does.
_CLEAR_WIN = 0.97
# Of the largest value in an output, by the bits of its floats.
_TOLERANCES = {16: 3e-2, 32: 1e-3, 64: 1e-9}

# Compiles a launch with the configuration, calls its hook, and gives a function that runs it.
Prepare = Callable[[Config], Callable[[], None]]


class Tuner:
    """For one launch, whose arguments before `@autotune` are `given`."""

    def __init__(self, kernel: str, given: Mapping[str, Any], options: Options) -> None:
        self._kernel, self._given, self._options = kernel, given, options
        self._arrays = arrays_in(given)
        self._gpu = next((kind.gpu for _, kind, _ in self._arrays), None)

    def winner(
        self, configs: Sequence[Config], key: Sequence[str], history: History, prepare: Prepare
    ) -> Config:
        named: dict[str, Config] = {}
        for config in configs:
            named.setdefault(self._name(config), config)
        situation = self._situation(configs[0], key)
        if len(named) == 1 or history.winners.get(situation) in named:
            return named.get(history.winners.get(situation, ""), configs[0])
        stream = 0 if self._gpu is None else stream_for(self._given.values(), self._gpu)
        if self._gpu is not None and runtime().is_capturing(stream):
            return configs[0]  # Nothing can be timed while a CUDA graph is being captured.
        with bench_for([span for _, _, span in self._arrays], self._gpu, stream) as bench:
            right = self._right_ones(named, bench, prepare)
            best = _fastest(right, bench, prepare)
        _LOG.debug("%s tunes %s: %s is fastest", self._kernel, situation, best)
        history.note_winner(situation, best)
        return named[best]

    def _name(self, config: Config) -> str:
        schedule = {"num_warps": config.num_warps, "num_stages": config.num_stages}
        values = config.kwargs | ({} if self._gpu is None else schedule)
        return ", ".join(f"{name}={value}" for name, value in values.items())

    def _situation(self, config: Config, key: Sequence[str]) -> str:
        """It names what is tuned, since a kernel may have several `@autotune`."""
        if self._gpu is None:
            machine = f"{instruction_set(self._options).name}, threads={self._options.threads}"
        else:
            machine = f"sm_{runtime().architecture(self._gpu)}"
        arrays = {name: str(kind.pointee) for name, kind, _ in self._arrays}
        values = {name: self._given[name] for name in key if name in self._given} | arrays
        facts = ", ".join([machine, *(f"{name}={value}" for name, value in values.items())])
        return f"{', '.join(config.kwargs) or 'the schedule'} on {facts}"

    def _right_ones(
        self, named: Mapping[str, Config], bench: Bench, prepare: Prepare
    ) -> dict[str, Config]:
        right, failures, expected = {}, list[EdgekernError](), None
        for name, config in named.items():
            try:
                after = bench.outcome(partial(_launch, prepare, config))
            except (CompilationError, CppCompileError, KernelError) as error:
                _LOG.debug("%s cannot run with %s: %s", self._kernel, name, error)
                failures.append(error)
                continue
            expected = expected or after
            outputs = zip(self._arrays, bench.before, expected, after, strict=True)
            wrong = (n for (n, kind, _), *data in outputs if not _agree(kind.pointee, *data))
            if argument := next(wrong, None):
                message = "%s gives other results in '%s' with %s, which is so left out"
                _LOG.warning(message, self._kernel, argument, name)
            else:
                right[name] = config
        if not right:
            raise failures[0]
        return right


def _launch(prepare: Prepare, config: Config) -> None:
    prepare(config)()


def _fastest(named: Mapping[str, Config], bench: Bench, prepare: Prepare) -> str:
    """They take turns, so that a change in the machine's speed touches all alike."""
    times: dict[str, list[float]] = {name: [] for name in named}
    for rounds in range(_MOST_ROUNDS if len(named) > 1 else 1):
        if rounds >= _FEWEST_ROUNDS and sum(map(sum, times.values())) > _SECONDS_EACH * len(named):
            break
        for name, config in named.items():
            times[name].append(bench.seconds(prepare(config)))
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    first, best = next(iter(medians)), min(medians, key=medians.__getitem__)
    return best if medians[best] < _CLEAR_WIN * medians[first] else first


def _agree(dtype: DType | None, before: bytes, expected: bytes, found: bytes) -> bool:
    """Tiles of another size add floats in another order."""
    if expected == found or dtype is None or not dtype.is_float:
        return expected == found
    with np.errstate(all="ignore"):
        old, wanted, got = (
            np.frombuffer(data, NUMPY_ELEMENTS[dtype], len(data) // dtype.itemsize).astype(float)
            for data in (before, expected, found)
        )
        written = wanted[(wanted != old) & np.isfinite(wanted)]
        tolerance = _TOLERANCES[dtype.bits] * np.abs(written).max(initial=0)
        return bool(np.allclose(got, wanted, rtol=0, atol=tolerance, equal_nan=True))
