"""Tunes a model from start to end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from statistics import fmean

from edgekern._plural import count_of
from edgekern._report import Report
from edgekern.deploy.budget import without_streaming
from edgekern.deploy.compiler import Compiled
from edgekern.deploy.job import Job
from edgekern.deploy.program import launcher
from edgekern.deploy.progress import Progress
from edgekern.deploy.protocol import Invocation, Mode
from edgekern.deploy.tuning.bench import Bench, compile_with
from edgekern.deploy.tuning.confirmation import Outcome, confirmed, untuned_outcome
from edgekern.deploy.tuning.journal import Journal
from edgekern.deploy.tuning.search import Answers, Search
from edgekern.deploy.tuning.trials import by_region, choices_in, run_trials
from edgekern.errors import CppCompileError, Diagnostic, EdgekernError, Location
from edgekern.graph.graph import Model
from edgekern.graph.streaming.estimates import step_key
from edgekern.graph.view import View
from edgekern.profiles.records import ModelRecord
from edgekern.profiles.store import Store


@dataclass(frozen=True)
class Tuned:
    untuned: Compiled
    outcome: Outcome
    trials: int
    # Alternatives.
    tried: int


def tune(
    job: Job,
    calls_of: Callable[[Model], Sequence[Invocation]],
    store: Store,
    report: Report,
    progress: Progress,
) -> Tuned:
    """Writes the profile only at the end."""
    if launcher(job.target) and not job.target.board:
        message = f"{job.target.name} runs here under an emulator that counts no instructions"
        hint = "run `edgekern tune` with the same target on the device; its profile serves here too"
        raise EdgekernError(Diagnostic(message, None, hint))
    stage = "building the untuned model"

    def doing(what: str) -> None:
        progress(f"{stage}: {what}")

    # The steps' own times serve the scheduler for any budget.
    job = replace(job, options=without_streaming(job.options), is_observed=True)
    untuned = compile_with(job, {}, report, doing)
    subject, calls = untuned.job.subject(), calls_of(untuned.model)
    store.check_writable()
    bench = Bench(untuned, calls, doing)
    (times,) = bench.race([bench.untuned], Mode.PROFILE)
    start = Search.starting_from(by_region(bench.untuned, times))
    journal = Journal(bench.untuned, calls)
    search = journal.read() or deepcopy(start)
    if not search.trials and (earlier := store.find(subject)) and earlier[1].choices:
        search.retries = [dict(earlier[1].choices)]
    resumed = f"; resuming after trial {search.trials}" * bool(search.trials)
    progress.say(f"{subject.model} has {count_of(len(choices_in(untuned)), 'choice')}{resumed}")

    def after_each(changes: Answers, kept: int) -> None:
        nonlocal stage
        journal.write(search)
        most = max(job.options.tuning_trials, search.trials)
        share = sum(map(search.share, search.costs)) / sum(search.shares.values())
        progress.say(
            f"trial {search.trials} of at most {most}: kept {kept} of {len(changes)} "
            f"alternatives; the time is now about {share:.1%}"
        )
        stage = f"trial {search.trials + 1}"

    stage = f"trial {search.trials + 1}"
    run_trials(bench, search, report, after_each)
    stage = "confirming"
    outcome = _final_outcome(bench, search, start, report)
    store.save(ModelRecord(subject, job.options.threads, outcome.answers, _step_times(outcome)))
    journal.close()
    return Tuned(untuned, outcome, search.trials, sum(map(len, search.tried.values())))


def _final_outcome(bench: Bench, search: Search, start: Search, report: Report) -> Outcome:
    try:
        outcome = confirmed(bench, search, start) if search.answers else None
    except CppCompileError:
        # Each of these kernels has been compiled before, so the fault is the machine's.
        raise
    except EdgekernError as error:
        message = f"the best alternatives are rejected: together, {error.diagnostics[0].message}"
        report.warning(message, Location(bench.untuned.compiled.job.model))
        outcome = None
    return outcome or untuned_outcome(bench)


def _step_times(outcome: Outcome) -> dict[str, int]:
    """Of those that ran."""
    times: dict[str, list[float]] = defaultdict(list)
    for node, own in zip(outcome.built.compiled.model.nodes(), outcome.steps, strict=True):
        if own and not isinstance(node, View):
            times[step_key(node)].append(own)
    return {key: round(fmean(own)) for key, own in times.items()}
