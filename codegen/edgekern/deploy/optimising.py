"""Imports a job's model, and runs the passes that its options leave on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from edgekern._config import Options
from edgekern._files import write_changed
from edgekern._plan import Plan
from edgekern._report import Report
from edgekern._suggest import did_you_mean
from edgekern.deploy import library
from edgekern.deploy.job import Job
from edgekern.errors import Diagnostic, EdgekernError
from edgekern.graph.arena import plan_arena
from edgekern.graph.data_dependence import refuse_data_dependence
from edgekern.graph.driver import MEMORY_REUSE, optimise, optional_passes
from edgekern.graph.graph import Model
from edgekern.graph.importer import import_model
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor
from edgekern.program import read_data

ALL_PASSES = "all"


def _optimised(
    job: Job, plan: Plan, setting: Setting, progress: Callable[[str], None]
) -> tuple[Model, dict[Tensor, int]]:
    """With `Compiled.numbers`."""
    data_files = [read_data(path) for path in dict.fromkeys(job.data_files)]
    model = import_model(plan.programs[0], data_files, plan.decisions, setting)
    refuse_data_dependence(model, job.options)
    outputs = (value for node in model.nodes() for value in node.outputs)
    numbers = {value: n for n, value in enumerate(outputs) if isinstance(value, Tensor)}
    optimise(model, setting, progress, dumper(job.options))
    return model, numbers


def within_the_plan(
    job: Job, plan: Plan, setting: Setting, progress: Callable[[str], None]
) -> tuple[Model, dict[Tensor, int]]:
    """Fusion and views keep operands alive for longer. They give way if that takes too much."""

    def size(model: Model) -> int:
        return plan_arena(model, (), job.target.alignment, reuse=True).activation_bytes

    fast = _optimised(job, plan, setting, progress)
    planned = max((method.planned_bytes for method in fast[0].methods), default=0)
    if MEMORY_REUSE in setting.disabled or (fast_size := size(fast[0])) <= planned:
        return fast
    frugal = replace(setting, is_frugal=True)
    if size(_optimised(_without_dumps(job), plan, frugal, progress)[0]) < fast_size:
        return _optimised(job, plan, frugal, progress)
    return fast


def _without_dumps(job: Job) -> Job:
    return replace(job, options=replace(job.options, dump_dir=None))


def missing_with_all_passes(job: Job, plan: Plan, setting: Setting) -> set[str]:
    """Trying is the one sure way to know what the passes that are off would have done."""
    setting = replace(setting, disabled=frozenset())
    model, _ = _optimised(_without_dumps(job), plan, setting, lambda _: None)
    return {call.operator for call in library.bind_calls(model, plan, Report())[1]}


def disabled_passes(options: Options) -> frozenset[str]:
    known = optional_passes()
    for name in sorted(options.disabled_passes - {ALL_PASSES, *known}):
        message = f"disabled_passes names '{name}', which is no optional pass"
        raise EdgekernError(Diagnostic(message, None, did_you_mean(name, [ALL_PASSES, *known])))
    return frozenset(known) if ALL_PASSES in options.disabled_passes else options.disabled_passes


def dumper(options: Options) -> Callable[[str, str], None] | None:
    if (folder := options.dump_dir) is None:
        return None

    def dump(stage: str, text: str) -> None:
        write_changed(folder, {f"{stage}.txt": text})

    return dump
