"""Binds a launch's arguments, finds or compiles their form, and runs it.

A warm launch runs only this file, the readers, `Family.form` and `Form.run`, so they avoid whatever
is slow in Python.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from edgekern._config import Options
from edgekern._suggest import did_you_mean
from edgekern.errors import Diagnostic, LaunchError
from edgekern.frontend.function import LAUNCH_OPTIONS, Choose, Config, Decorated, Tuning
from edgekern.launch import arguments as readers
from edgekern.launch.arguments import READERS, Reader
from edgekern.launch.arrays import Span, overlapping_pairs
from edgekern.launch.family import Family
from edgekern.launch.history import History, profile_of
from edgekern.launch.kinds import BadArgument, Kind
from edgekern.launch.options import KEYWORDS, Keywords, LaunchOptions, read_options
from edgekern.launch.signature import Signature

_NO_SCHEDULE = (None, None)
_WARP_COUNTS = (1, 2, 4, 8, 16, 32)
_ATTRIBUTE = "_launcher"


def launch(
    decorated: Decorated, grid: object, args: tuple[object, ...], kwargs: Mapping[str, object]
) -> None:
    launcher = vars(decorated).get(_ATTRIBUTE)
    if launcher is None:
        launcher = vars(decorated)[_ATTRIBUTE] = _Launcher(decorated)
    launcher.launch(grid, args, kwargs)


class _Launcher:
    """What one kernel's launches share. It lives as long as the kernel."""

    def __init__(self, decorated: Decorated) -> None:
        self._decorated = decorated
        self._function = decorated.function
        parameters = self._function.signature.parameters
        self._names = tuple(parameters)
        self._defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
        self._readers = tuple((name, self._reader(name)) for name in parameters)
        # A parameter keeps its name, even if an option has it too.
        self._option_names = KEYWORDS - parameters.keys()
        self._ignored = LAUNCH_OPTIONS - parameters.keys()
        self._families: dict[Hashable, Family] = {}
        self._histories: dict[Hashable, History] = {}

    def _reader(self, name: str) -> Reader | None:
        if name in self._function.constexpr_names:
            return readers.read_constant
        if pointee := self._function.declared_pointees.get(name):
            return readers.pointer_reader(pointee)
        dtype = self._function.declared_dtypes.get(name)
        return readers.annotated_reader(dtype) if dtype else None

    def launch(self, grid: object, args: tuple[object, ...], kwargs: Mapping[str, object]) -> None:
        arguments = dict(zip(self._names, args))  # noqa: B905 (strict=False is slower)
        arguments.update(kwargs)
        if len(arguments) != len(args) + len(kwargs):
            self._refuse_surplus(args, kwargs)
        keywords: Keywords = ()
        if not self._option_names.isdisjoint(kwargs):
            given = [(name, arguments.pop(name)) for name in self._option_names & kwargs.keys()]
            keywords = tuple((n, type(value), value) for n, value in given if value is not None)
        options = read_options(keywords)
        if self._decorated.layers:
            arguments = self._with_layers(
                arguments, partial(self._choose, grid, arguments, options)
            )
        elif self._defaults:
            arguments = self._defaults | arguments
        self._prepare(grid, arguments, options)()

    def _prepare(
        self, grid: object, given: dict[str, Any], options: LaunchOptions
    ) -> Callable[[], None]:
        arguments, schedule = given, _NO_SCHEDULE
        if not self._ignored.isdisjoint(given):
            arguments = {name: value for name, value in given.items() if name not in self._ignored}
            schedule = given.get("num_warps"), given.get("num_stages")

        words: list[float] = []
        spans: list[Span] = []
        keys = []
        try:
            for name, reader in self._readers:
                value = arguments[name]
                keys.append((reader or READERS[type(value)])(value, words, spans))
        except BadArgument as bad:
            self._fail(f"argument '{name}' {bad.problem}", bad.hint)
        except KeyError:
            self._refuse_names(arguments)
        if len(arguments) != len(keys):
            self._refuse_names(arguments)
        counts = self._counts(grid(given) if callable(grid) else grid)

        overlaps = overlapping_pairs(spans)
        key = (schedule, options, overlaps, *keys)
        family = self._families.get(key)
        if family is None or family.watch.changed():
            self._forget_if_rebound()
            signature = self._signature(arguments, keys, overlaps, options.all)
            family = self._families[key] = self._family(signature, key)
        return partial(family.form(words).run, counts, words, spans, arguments)

    def _forget_if_rebound(self) -> None:
        """It is then another kernel. A new key may lead to an old family, so all are asked."""
        if any(family.watch.changed() for family in list(self._families.values())):
            self._families, self._histories = {}, {}

    def _signature(
        self,
        arguments: Mapping[str, object],
        keys: list[Hashable],
        overlaps: frozenset[tuple[int, int]],
        options: Options,
    ) -> Signature:
        parameters: list[tuple[str, Kind]] = []
        declared = {
            name: readers.declare(name, arguments[name], key, parameters)
            for name, key in zip(self._names, keys, strict=True)
        }
        places = {kind.gpu: name for name, kind in reversed(parameters) if kind.pointee}
        if len(places) > 1:
            on = (
                f"'{n}' is on {'the CPU' if g is None else f'GPU {g}'}" for g, n in places.items()
            )
            self._fail(", but ".join(sorted(on)), "put all its arrays on one device")
        return Signature(self._function, declared, parameters, overlaps, options)

    def _family(self, signature: Signature, key: tuple[Any, ...]) -> Family:
        history, (warps, stages) = self._history(signature.options), key[0]
        if signature.gpu is None:
            plain = (_NO_SCHEDULE, *key[1:])
            return self._families.setdefault(plain, Family(signature, history))
        if warps not in (None, *_WARP_COUNTS):
            self._fail(f"num_warps is {warps!r}, but must be a power of two up to 32")
        if stages is not None and not (isinstance(stages, int) and stages >= 0):
            self._fail(f"num_stages is {stages!r}, but must be a whole number")
        return Family(replace(signature, num_warps=warps, num_stages=stages), history)

    def _history(self, options: Options) -> History:
        if (profile := profile_of(options)) not in self._histories:
            self._histories[profile] = History(self._function, options)
        return self._histories[profile]

    def _with_layers(self, arguments: dict[str, Any], choose: Choose) -> dict[str, Any]:
        try:
            return self._decorated.with_options(arguments, choose)
        except KeyError as error:
            if error.args and error.args[0] in self._names:  # A heuristic asked for it.
                self._fail(f"no argument is given for {error}")
            raise

    def _choose(
        self,
        grid: object,
        arguments: dict[str, Any],
        options: LaunchOptions,
        tuning: Tuning,
        given: dict[str, Any],
    ) -> Config:
        configs = self._decorated.candidates(tuning, given)
        if len(configs) == 1 or not options.all.autotune_launches:
            return configs[0]
        from edgekern.launch.autotune import Tuner

        def prepare(config: Config) -> Callable[[], None]:
            def choose(layer: Tuning, so_far: dict[str, Any]) -> Config:
                return config if layer is tuning else self._decorated.candidates(layer, so_far)[0]

            return self._prepare(grid, self._with_layers(arguments, choose), options)

        tuner = Tuner(self._function.name, given, options.all)
        return tuner.winner(configs, tuning.key, self._history(options.all), prepare)

    def _counts(self, grid: Any) -> tuple[int, int, int]:
        try:
            if len(grid) == 1 and type(x := grid[0]) is int and 0 <= x < 2**31:
                return x, 1, 1
            x, y, z = map(operator.index, (*grid, 1, 1)[:3])
            if len(grid) <= 3 and 0 <= x | y | z < 2**31:
                return x, y, z
        except (TypeError, ValueError, KeyError):
            pass
        hint = "a grid is a tuple of one to three integers from 0 to 2**31 - 1, such as (n,)"
        self._fail(f"the grid cannot be {grid!r}", hint)

    def _refuse_surplus(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> NoReturn:
        if len(args) > len(self._names):
            self._fail(f"got {len(args)} arguments, but has {len(self._names)} parameters")
        twice = next(name for name in self._names[: len(args)] if name in kwargs)
        self._fail(f"argument '{twice}' is given twice")

    def _refuse_names(self, arguments: Mapping[str, object]) -> NoReturn:
        for name in arguments:
            if name not in self._names:
                hint = did_you_mean(name, [*self._names, *sorted(self._option_names)])
                self._fail(f"'{name}' is neither a parameter nor a launch option", hint)
        missing = ", ".join(f"'{name}'" for name in self._names if name not in arguments)
        self._fail(f"no argument is given for {missing}")

    def _fail(self, problem: str, hint: str = "") -> NoReturn:
        message = f"{self._function.name}: {problem}"
        raise LaunchError(Diagnostic(message, self._function.location, hint)) from None
