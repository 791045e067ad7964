"""Runs trials until the search has nothing more to try."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import astuple

from edgekern._report import Report
from edgekern.deploy.build import Built
from edgekern.deploy.compiler import Compiled
from edgekern.deploy.protocol import Mode
from edgekern.deploy.tuning.bench import Bench, WrongResult
from edgekern.deploy.tuning.regions import Region, region_of
from edgekern.deploy.tuning.search import Answers, Choice, Contest, Race, Search, Times
from edgekern.errors import EdgekernError, Location
from edgekern.graph.values import Array
from edgekern.graph.view import View

_LOG = logging.getLogger("edgekern.tuning")


def choices_in(compiled: Compiled) -> dict[str, Choice]:
    """Those that have more than one answer."""
    return {
        key: Choice(question.names, region)
        for key, question in compiled.guidance.choices.questions.items()
        if len(question.names) > 1 and (region := region_of(question.nodes))
    }


def by_region(built: Built, nanoseconds: Array) -> Times:
    """From [rounds, steps]."""
    times: dict[Region, Array] = {}
    for node, own in zip(built.compiled.model.nodes(), nanoseconds.T, strict=True):
        if (region := region_of([node])) and not isinstance(node, View):
            times[region] = times.get(region, 0.0) + own
    return times


def run_trials(
    bench: Bench, search: Search, report: Report, after_each: Callable[[Answers, int], None]
) -> None:
    """`after_each` gets a trial's changes, and how many of them were kept."""
    job = bench.untuned.compiled.job
    choices = choices_in(
        bench.compile(search.answers) if search.answers else bench.untuned.compiled
    )
    while changes := search.propose(choices, job.options.tuning_trials):
        try:
            built = bench.build(search.answers | changes)
            race, contests = judge(bench, search, built, changes)
        except EdgekernError as error:
            search.finish_trial(changes, _retries(changes, choices, error, job.model, report))
            after_each(changes, 0)
            continue
        for contest in contests:
            search.adopt(contest, race)
        # A new answer may raise other choices, as when it takes a chain apart.
        if contests and choices_in(built.compiled) != choices:
            choices = choices_in(bench.compile(search.answers))
        search.finish_trial(changes, [])
        after_each(changes, sum(len(contest.changes) for contest in contests))


def judge(
    bench: Bench, search: Search, built: Built, changes: Answers, patience: int = 1
) -> tuple[Race, list[Contest]]:
    """With the contests that `built` wins against the best so far."""
    choices = choices_in(built.compiled)

    def race_of(times: list[Array]) -> Race:
        return Race(by_region(bench.untuned, times[0]), by_region(built, times[1]), bench.is_exact)

    def is_open(times: list[Array]) -> bool:
        contests = search.contests(changes, choices, race_of(times))
        return any(contest.ratio.is_open(contest.margin) for contest in contests)

    race = race_of(bench.race([bench.untuned, built], Mode.PROFILE, is_open, patience))
    contests = search.contests(changes, choices, race)
    for contest in contests:
        for key, name in contest.changes.items():
            outcome = "kept" if contest.is_won else "dropped"
            times = "{1:.3f} of the time ({0:.3f} to {2:.3f})".format(*astuple(contest.ratio))
            _LOG.debug("%s: '%s' takes %s, and is %s", key, name, times, outcome)
    return race, [contest for contest in contests if contest.is_won]


def _retries(
    changes: Answers,
    choices: Mapping[str, Choice],
    error: EdgekernError,
    model: str,
    report: Report,
) -> list[Answers]:
    """What is left to try of a trial that failed. It names the culprit once that is known."""
    region = error.region if isinstance(error, WrongResult) else frozenset()
    at_fault = [key for key in changes if key in choices and choices[key].region & region]
    suspects = at_fault or list(changes)
    if len(suspects) > 1:
        items = list(changes.items())
        return [dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])]
    (key,) = suspects
    _LOG.debug("%s", error)
    cause = next(found.message for found in error.diagnostics if found.severity == "error")
    report.warning(f"'{changes[key]}' is rejected for '{key}': {cause}", Location(model))
    return [{other: name for other, name in changes.items() if other != key}]
