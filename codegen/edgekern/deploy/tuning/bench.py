"""Builds a model with given answers, checks its results, and times it."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgekern._report import Report
from edgekern.deploy.build import Built, build_model
from edgekern.deploy.compare import Traced, differences, relative_error, tolerance_for, trace
from edgekern.deploy.compiler import Compiled, compile_model
from edgekern.deploy.execute import execute
from edgekern.deploy.guidance import Guidance
from edgekern.deploy.job import Job
from edgekern.deploy.protocol import Invocation, Mode
from edgekern.deploy.tuning.regions import Region, region_of
from edgekern.emit.model.functions import Function
from edgekern.errors import KernelError
from edgekern.graph.choices import Choices
from edgekern.graph.values import Array, Tensor

# A turn is short, so that both sides of a round meet the machine in the same state.
_TURN_NANOSECONDS = 2e6
_LEAST_RUNS, _MOST_RUNS = 3, 100
# The rounds between two looks at the times, and the limits of a race.
_BATCH, _MOST_ROUNDS, _MOST_SECONDS = 6, 48, 6.0
# Whatever else the machine does only ever adds time.
_QUANTILE = 0.25


class WrongResult(KernelError):
    def __init__(self, message: str, region: Region = frozenset()) -> None:
        super().__init__(message)
        # Of the first step that is off, if that is known.
        self.region = region


def compile_with(
    job: Job,
    answers: Mapping[str, str],
    report: Report,
    progress: Callable[[str], None],
    earlier: tuple[Function, ...] = (),
) -> Compiled:
    """Its guidance lists every choice that came up."""
    choices = Choices(answers, is_surveying=True, threads=job.options.threads)
    job = replace(job, guidance=Guidance(choices), earlier_functions=earlier)
    return compile_model(job, report, progress)


@dataclass(frozen=True)
class _Call:
    method: str
    inputs: Sequence[Any]

    def on(self, built: Built) -> Invocation:
        method = next(m for m in built.compiled.model.methods if m.name == self.method)
        return Invocation(method, self.inputs)


class Bench:
    def __init__(
        self, untuned: Compiled, calls: Sequence[Invocation], progress: Callable[[str], None]
    ) -> None:
        """`untuned` is observed, and comes from `compile_with`."""
        self._job, self._progress = untuned.job, progress
        self._threads = untuned.job.options.threads
        self._functions = tuple(dict.fromkeys(untuned.functions.values()))
        self._calls = [_Call(call.method.name, call.inputs) for call in calls]
        # Whether each run gives the same count.
        self.is_exact = bool(untuned.job.target.board)
        self.untuned = build_model(untuned, progress)
        self.plain = build_model(self.compile({}, is_observed=False), progress)
        progress("running the untuned model")
        self._traces: list[list[Traced]] = []
        self._outputs, self._runs = [], []
        for call in (call.on(self.untuned) for call in self._calls):
            reply = execute(self.untuned, [call], threads=self._threads, repeat=1)
            runs = np.clip(_TURN_NANOSECONDS / max(*reply.nanoseconds, 1), _LEAST_RUNS, _MOST_RUNS)
            self._runs.append(1 if self.is_exact else int(runs))
            self._outputs.append(reply.outputs[0])
            self._traces.append(list(trace(self.untuned, call, self._threads)))

    def compile(self, answers: Mapping[str, str], *, is_observed: bool = True) -> Compiled:
        """Unless it is observed, it is exactly what a profile with these answers gives."""
        # Commands run without the collector, and each compilation packs all the weights.
        gc.collect()
        options = replace(self._job.options, dump_dir=None)
        job = replace(self._job, options=options, is_observed=is_observed)
        earlier = self._functions if is_observed else ()
        return compile_with(job, answers, Report(), self._progress, earlier)

    def build(self, answers: Mapping[str, str], *, is_observed: bool = True) -> Built:
        """Raises WrongResult unless it computes what the untuned model does."""
        built = build_model(self.compile(answers, is_observed=is_observed), self._progress)
        self._progress("checking the results")
        for own, tensors, outputs in zip(self._calls, self._traces, self._outputs, strict=True):
            call = own.on(built)
            if is_observed:
                self._check_steps(built, call, tensors)
            self._check_outputs(built, call, outputs)
        return built

    def _check_steps(self, built: Built, call: Invocation, expected: list[Traced]) -> None:
        for difference in differences(built, call, self._threads, expected):
            if difference.is_too_large:
                message = f"a step's result is off by {difference.error:.2g}"
                raise WrongResult(message, region_of([difference.node]))

    def _check_outputs(self, built: Built, call: Invocation, expected: list[Any]) -> None:
        (outputs,) = execute(built, [call], threads=self._threads).outputs
        for port, ours, theirs in zip(call.method.outputs, outputs, expected, strict=True):
            if isinstance(port, Tensor):
                is_right = relative_error(ours, theirs) <= tolerance_for(port.dtype)
            else:
                is_float = isinstance(ours, float)
                is_right = np.isclose(ours, theirs, 1e-4, 0, True) if is_float else ours == theirs
            if not is_right:
                raise WrongResult(f"an output of '{call.method.name}' differs")

    def race(
        self,
        sides: Sequence[Built],
        mode: Mode,
        is_open: Callable[[list[Array]], bool] = lambda _: False,
        patience: int = 1,
    ) -> list[Array]:
        """Each side's nanoseconds: [rounds, steps], or without steps, [rounds].

        The sides take turns, each in a new process, and swap places after each round. They go on
        while the times so far leave the matter open, up to a limit that `patience` multiplies.
        """
        times: list[list[Array]] = [[] for _ in sides]
        end = time.monotonic() + patience * _MOST_SECONDS
        for number in range(1, 2 if self.is_exact else patience * _MOST_ROUNDS + 1):
            self._progress(f"measuring round {number}")
            for side, own in list(zip(sides, times, strict=True))[:: 1 if number % 2 else -1]:
                own.append(self._turn(side, mode))
            is_over = time.monotonic() > end
            if number % _BATCH == 0 and (is_over or not is_open([*map(np.array, times)])):
                break
        return [np.array(own) for own in times]

    def _turn(self, built: Built, mode: Mode) -> Array:
        """Of one call of each method."""
        times = []
        for call, runs in zip(self._calls, self._runs, strict=True):
            reply = execute(built, [call.on(built)], threads=self._threads, repeat=runs, mode=mode)
            each = reply.step_nanoseconds if mode is Mode.PROFILE else reply.nanoseconds
            # A model without steps reports none.
            times.append(np.quantile(each or [[]], _QUANTILE, axis=0, method="lower"))
        total: Array = np.sum(times, axis=0)
        return total
