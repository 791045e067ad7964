"""Seeded samples, for what OpInfo does not reach. Each module here serves a family of operators.

    @samples("roll.out")
    def roll(draw):  # Called many times. A generator is run once, and yields its calls.
        return [draw.tensor(3, draw.size()), [1], [0]]  # Or call(x, [1], dims=[0]).

Write them in Float: the other dtypes, layouts, special values and larger sizes follow by
themselves. A call that PyTorch refuses must be refused. `dtype=` sets a factory's dtype.
"""

import importlib
import inspect
import math
import pkgutil
import random

import torch

from operator_suite.calls import REFERENCES

_SAMPLERS = {}


def _full(name):
    return name if "::" in name else f"aten::{name}"


def samples(*names):
    def register(function):
        for name in names:
            _SAMPLERS.setdefault(_full(name), []).append(function)
        return function

    return register


def reference(*names):
    """Marks a function that stands in for PyTorch's operator. It gets every input, in order."""

    def register(function):
        REFERENCES.update(dict.fromkeys(map(_full, names), function))
        return function

    return register


def call(*positional, **keywords):
    return {"": positional, **keywords}


class Draw(random.Random):
    """Arguments that are mostly valid, and now and then just beyond."""

    def rarely(self, usual, *odd):
        return self.choice(odd) if self.random() < 0.04 else usual

    def flag(self):
        return self.random() < 0.5

    def size(self, most=9):
        return self.rarely(self.randint(1, most), 0)

    def sizes(self, rank, most=6):
        return [self.size(most) for _ in range(rank)]

    def order(self, rank):
        usual = [0, *range(2, rank), 1] if rank > 2 and self.flag() else list(range(rank))
        return usual if self.random() < 0.7 else self.sample(range(rank), rank)

    def tensor(self, *sizes, special=False):
        values = torch.randn(sizes)
        for _ in range(3 if special and values.numel() and self.flag() else 0):
            value = self.choice([math.nan, math.inf, -math.inf, -math.inf])
            values.view(-1)[self.randrange(values.numel())] = value
        return values

    def optional(self, size):
        return self.tensor(self.rarely(size, size + 2)) if self.flag() else None

    def per_axis(self, axes, least, most):
        count = axes if self.flag() else 1
        return [self.rarely(self.randint(least, most), least - 1) for _ in range(count)]


def load():
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")


def calls(target, count):
    names = [argument.name for argument in target.inputs]
    for sampler in _SAMPLERS.get(target.name, ()):
        draw = Draw(target.name)
        is_generator = inspect.isgeneratorfunction(sampler)
        drawn = sampler(draw) if is_generator else (sampler(draw) for _ in range(count))
        for number, sample in enumerate(drawn):
            given = dict(sample) if isinstance(sample, dict) else call(*sample)
            given |= dict(zip(names, given.pop(""), strict=False))
            bound = target.bind(given, f"{sampler.__name__} sample {number}")
            assert bound, f"{sampler.__name__} does not fit {target.schema}"
            yield bound
