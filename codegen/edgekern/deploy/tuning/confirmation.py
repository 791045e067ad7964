"""Measures the winners again, all together, since the best of many tries may have been lucky."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.deploy.build import Built
from edgekern.deploy.protocol import Mode
from edgekern.deploy.tuning.bench import Bench
from edgekern.deploy.tuning.search import Answers, Search
from edgekern.deploy.tuning.trials import choices_in, judge
from edgekern.deploy.tuning.verdicts import Ratio
from edgekern.graph.values import Array

# These races are few, and final.
_PATIENCE = 3
_PRECISION = 0.04


@dataclass(frozen=True)
class Outcome:
    """Its times are those of the least disturbed round."""

    answers: Answers
    # Observed, with those answers, and the nanoseconds of each of its steps.
    built: Built
    steps: Array
    # Of the whole model.
    untuned_nanoseconds: float
    ratio: float


def untuned_outcome(bench: Bench) -> Outcome:
    (steps,) = bench.race([bench.untuned], Mode.PROFILE)
    (whole,) = bench.race([bench.plain], Mode.PLAIN)
    return Outcome({}, bench.untuned, steps.min(axis=0), float(whole.min()), 1.0)


def confirmed(bench: Bench, search: Search, start: Search) -> Outcome | None:
    """None unless the whole model is faster. `start` is a search that has not begun."""
    built = bench.build(search.answers)
    choices = choices_in(built.compiled)
    changes = {
        k: n for k, n in search.answers.items() if k in choices and n in choices[k].names[1:]
    }
    _, contests = judge(bench, start, built, changes, _PATIENCE)
    answers = {key: name for contest in contests for key, name in contest.changes.items()}
    if not answers:
        return None
    if answers != changes:
        built = bench.build(answers)
    # Dropping one answer can make another moot.
    answers = {key: name for key, name in answers.items() if key in choices_in(built.compiled)}

    before, after = _race(bench, [bench.plain, bench.build(answers, is_observed=False)])
    ratio = Ratio.of(after, before)
    # On a busy machine, no whole run may go undisturbed, while each step often does.
    needs_steps = ratio.low <= 1 <= ratio.high
    sides = [bench.untuned, built]
    steps = _race(bench, sides, Mode.PROFILE) if needs_steps else bench.race([built], Mode.PROFILE)
    if needs_steps:
        before, ratio = steps[0].sum(axis=1), _whole_ratio(steps)
    if not ratio.wins():
        return None
    return Outcome(answers, built, steps[-1].min(axis=0), float(before.min()), ratio.median)


def _race(bench: Bench, sides: list[Built], mode: Mode = Mode.PLAIN) -> list[Array]:
    """Until the figure is sure enough to report, too."""

    def is_open(times: list[Array]) -> bool:
        ratio = _whole_ratio(times)
        return ratio.low <= 1 and (not ratio.wins() or ratio.high - ratio.low > _PRECISION)

    return bench.race(sides, mode, is_open, _PATIENCE)


def _whole_ratio(times: list[Array]) -> Ratio:
    before, after = (own.reshape(len(own), -1).sum(axis=1) for own in times)
    return Ratio.of(after, before)
