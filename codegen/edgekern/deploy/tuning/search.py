"""Decides what each trial changes, and keeps the changes that win. It builds and runs nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from edgekern.deploy.tuning.regions import Region, merged, overlapping
from edgekern.deploy.tuning.verdicts import Ratio
from edgekern.graph.choices import SEPARATOR
from edgekern.graph.values import Array

# The name of an alternative, by the key of a choice.
Answers: TypeAlias = dict[str, str]
# Of each step, a time for each round.
Times: TypeAlias = Mapping[Region, Array]

# Most of a trial's cost is the kernels that are new in it. So each trial that is allowed adds only
# this many tries, which the choices share by their part of the model's time.
_TRIES_FOR_A_TRIAL = 6
# Two builds of the same code differ by about this much, through where their pages happen to lie.
_MARGIN = 0.02
# A smaller part of the whole model's time is not worth a line in a profile.
_LEAST_SAVING = 0.001


@dataclass(frozen=True)
class Choice:
    # The default first.
    names: list[str]
    region: Region


@dataclass(frozen=True)
class Race:
    """A trial's steps, and those of the untuned model in the same rounds."""

    untuned: Times
    trial: Times
    is_exact: bool

    def reference(self, step: Region) -> Array:
        """Of the untuned steps that do any of its work. It shows how fast the machine was."""
        own = (self.untuned[other] for other in overlapping(self.untuned, step))
        return sum(own, np.ones_like(self.total))

    @property
    def total(self) -> Array:
        total: Array = np.sum([*self.untuned.values()], axis=0)
        return total


@dataclass(frozen=True)
class Contest:
    """Changes whose steps can be told from those of all others."""

    changes: Answers
    region: Region
    # Of their time to that of the best so far, and by how much that must be below 1.
    ratio: Ratio
    margin: float

    @property
    def is_won(self) -> bool:
        return self.ratio.wins(self.margin)


@dataclass
class Search:
    # With the best answers so far: each step's time, as a multiple of its `Race.reference`.
    costs: dict[Region, float]
    # Each untuned step's part of the whole time.
    shares: dict[Region, float]
    answers: Answers = field(default_factory=dict)
    tried: dict[str, list[str]] = field(default_factory=dict)
    # Changes that go first: an earlier tuning's, and those of a failed trial in smaller sets.
    retries: list[Answers] = field(default_factory=list)
    trials: int = 0

    @classmethod
    def starting_from(cls, untuned: Times) -> Search:
        race = Race(untuned, untuned, is_exact=False)
        return cls(
            {step: Ratio.of(own, race.reference(step)).median for step, own in untuned.items()},
            {step: Ratio.of(own, race.total).median for step, own in untuned.items()},
        )

    def share(self, step: Region) -> float:
        """Its time now, as a part of the untuned model's."""
        return self.costs[step] * sum(self.shares[s] for s in overlapping(self.shares, step))

    def propose(self, choices: Mapping[str, Choice], most_trials: int) -> Answers:
        """The next trial's changes, no two of them to the same step. Empty at the end."""
        if self.retries:
            # Finding the culprits may take as many trials again.
            return self.retries[0] if self.trials < 2 * most_trials else {}
        if self.trials >= most_trials:
            return {}
        offers = {key: next(self._untried(key, choice), None) for key, choice in choices.items()}
        steps = {k: overlapping(self.costs, choices[k].region) for k in offers if offers[k]}
        rivals = Counter(step for own in steps.values() for step in own)
        shares = {step: self.share(step) / count for step, count in rivals.items()}
        # The tries that each would have by now, for each that it has had.
        claims = {
            key: sum(shares[step] for step in own) / (len(self.tried.get(key, ())) + 0.5)
            for key, own in steps.items()
        }
        changes: Answers = {}
        taken: set[Region] = set()
        for key in sorted(claims, key=lambda key: -claims[key]):
            is_due = claims[key] * most_trials * _TRIES_FOR_A_TRIAL >= 1
            if is_due and taken.isdisjoint(steps[key]) and (name := offers[key]):
                changes[key] = name
                taken.update(steps[key])
        return changes

    def _untried(self, key: str, choice: Choice) -> Iterator[str]:
        """What an alternative changes of the default is changed of the best so far, if it can."""
        default, *others = choice.names
        best, tried = self.answers.get(key, default), self.tried.get(key, ())
        left = set(others).difference(tried, [best])
        # Those whose turn it was have been tried in one form or the other.
        for name in (*others[len(tried) :], *others):
            yield from (each for each in (_carried_over(name, default, best), name) if each in left)

    def contests(
        self, changes: Answers, choices: Mapping[str, Choice], race: Race
    ) -> list[Contest]:
        """`choices` are the trial's own. A change that it has made moot is in none."""
        regions = {key: choices[key].region for key in changes if key in choices}
        return [
            self._contest(own, whole, race)
            for whole in merged([*self.costs, *race.trial, *regions.values()])
            if (own := {key: changes[key] for key, region in regions.items() if region <= whole})
        ]

    def _contest(self, changes: Answers, region: Region, race: Race) -> Contest:
        nothing, steps = np.zeros_like(race.total), overlapping(self.costs, region)
        before = sum((self.costs[step] * race.reference(step) for step in steps), nothing)
        after = sum((race.trial[step] for step in overlapping(race.trial, region)), nothing)
        least = _LEAST_SAVING / Ratio.of(before, race.total).median
        margin = least if race.is_exact else max(least, _MARGIN)
        return Contest(changes, region, Ratio.of(after, before), margin)

    def adopt(self, contest: Contest, race: Race) -> None:
        self.answers |= contest.changes
        for step in overlapping(self.costs, contest.region):
            del self.costs[step]
        for step in overlapping(race.trial, contest.region):
            self.costs[step] = Ratio.of(race.trial[step], race.reference(step)).median

    def finish_trial(self, changes: Answers, retries: list[Answers]) -> None:
        self.trials += 1
        self.retries = [*filter(None, retries), *(own for own in self.retries if own != changes)]
        for key, name in changes.items():
            if name not in self.tried.setdefault(key, []):
                self.tried[key].append(name)


def _carried_over(name: str, default: str, best: str) -> str:
    new, old, own = (text.split(SEPARATOR) for text in (name, default, best))
    if not len(new) == len(old) == len(own):
        return name
    return SEPARATOR.join(c if a == b else a for a, b, c in zip(new, old, own, strict=True))
