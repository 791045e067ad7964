"""The search and its verdicts, on a made-up machine."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from edgekern._report import Report
from edgekern.deploy.tuning import confirmation, trials
from edgekern.deploy.tuning.bench import WrongResult
from edgekern.deploy.tuning.search import Search
from edgekern.deploy.tuning.verdicts import Ratio
from edgekern.errors import CppCompileError
from edgekern.graph.choices import Choices, in_varied_order
from edgekern.graph.node import Node, Origin

TILES, FETCHES = {"tile 1": 1.0, "tile 2": 0.8, "tile 3": 1.2}, {"plain": 1.0, "ahead": 0.9}
PLANS = in_varied_order({f"{t}, {f}": TILES[t] * FETCHES[f] for t, f in product(TILES, FETCHES)})
BEST = "tile 2, ahead"


def step(*layers):
    return Node(outputs=[], origins=tuple(Origin("op", "", layer) for layer in layers))


def layers(choices):
    """Yields each step, with its microseconds. Layers c and d are a chain by default."""
    for layer in "ab":
        yield step(layer), 100 * choices.pick(layer, [step(layer)], 1.0, lambda: PLANS)
    if choices.pick("chain", [step("c", "d")], False, lambda: {"2": False, "1 + 1": True}):
        yield step("c"), 90 * choices.pick("c", [step("c")], 1.0, lambda: PLANS)
        yield step("d"), 90
    else:
        yield step("c", "d"), 200
    yield step("tiny"), 0.5 * choices.pick("tiny", [step("tiny")], 1.0, lambda: PLANS)


class Machine:
    """Stands in for a Bench. It drifts by half from round to round, and each time is noisy."""

    def __init__(self, model=layers, noise=0.0, seed=0, fault=lambda _: None):
        self.model, self.noise, self.fault, self.is_exact = model, noise, fault, False
        self.random, self.builds, self.hidden_cost = np.random.default_rng(seed), [], 1.0
        self.untuned, self.plain = self.build({}), self.build({}, is_observed=False)
        self.builds.clear()

    def compile(self, answers):
        choices = Choices(answers, is_surveying=True)
        nodes, times = zip(*self.model(choices), strict=True)
        return SimpleNamespace(
            job=SimpleNamespace(model="m.pte", options=SimpleNamespace(tuning_trials=8)),
            guidance=SimpleNamespace(choices=choices),
            model=SimpleNamespace(nodes=lambda: nodes),
            times=1000 * np.array(times),
        )

    def build(self, answers, is_observed=True):
        self.builds.append(answers)
        self.fault(answers)
        compiled = self.compile(answers)
        if not is_observed:
            compiled.times = compiled.times.sum() * (self.hidden_cost if answers else 1)
        return SimpleNamespace(compiled=compiled)

    def race(self, sides, *_):
        drift = self.random.uniform(1, 1.5, 48)
        times = [np.multiply.outer(drift, side.compiled.times) for side in sides]
        return [own * self.random.lognormal(0, self.noise, own.shape) for own in times]

    def tune(self):
        """The confirmed answers, and the warnings."""
        times, report = trials.by_region(self.untuned, *self.race([self.untuned])), Report()
        self.search = Search.starting_from(times)
        trials.run_trials(self, self.search, report, lambda *_: None)
        outcome = confirmation.confirmed(self, self.search, Search.starting_from(times))
        return outcome.answers if outcome else {}, [each.message for each in report.diagnostics()]


@pytest.mark.parametrize("noise", [0, 0.05])
def test_it_combines_winning_parts_and_follows_new_choices(noise):
    machine = Machine(noise=noise)
    assert machine.tune() == ({"a": BEST, "b": BEST, "chain": "1 + 1", "c": BEST}, [])
    assert machine.builds[0].keys() == {"a", "b", "chain"}
    assert machine.search.trials <= 8
    assert "tiny" not in machine.search.tried


def test_choices_within_one_step_take_turns():
    def one_step(choices):
        a, b = (choices.pick(layer, [step(layer)], 1.0, lambda: PLANS) for layer in "ab")
        yield step("a", "b"), 100 * (a + b)

    machine = Machine(one_step)
    assert machine.tune()[0] == {"a": BEST, "b": BEST}
    assert [*map(set, machine.builds[:2])] == [{"a"}, {"a", "b"}]


def test_noise_alone_wins_nothing():
    def all_alike(choices):
        for layer in "abcdef":
            choices.pick(layer, [step(layer)], 1, lambda: dict.fromkeys(PLANS, 1))
            yield step(layer), 100

    assert not any(Machine(all_alike, noise=0.1, seed=seed).tune()[0] for seed in range(10))


def test_nothing_is_kept_if_the_whole_model_is_slower():
    machine = Machine(noise=0.02)
    machine.hidden_cost = 1.5
    assert machine.tune()[0] == {}
    assert machine.search.answers


@pytest.mark.parametrize(
    "error",
    [WrongResult("off", frozenset("b")), WrongResult("off"), CppCompileError(["c++"], "no")],
)
def test_a_failure_costs_only_its_own_alternative(error):
    def fault(answers):
        if answers.get("b") == "tile 2, plain":
            raise error

    answers, (warning,) = Machine(fault=fault).tune()
    assert warning.startswith("'tile 2, plain' is rejected for 'b'")
    assert (answers["a"], answers["chain"]) == (BEST, "1 + 1")


def test_a_few_disturbed_rounds_decide_nothing():
    before, after = np.full(12, 1000.0), np.full(12, 900.0)
    after[:2] = 5000
    assert Ratio.of(after, before).wins(0.02)
    after[:4] = 5000
    assert Ratio.of(after, before).is_open(0.02)
    assert not Ratio.of(0.99 * before, before).wins(0.02)
