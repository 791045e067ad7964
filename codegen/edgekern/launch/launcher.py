"""Binds a launch's arguments, finds or compiles their specialisation, and runs it.

A warm launch runs only this file, the readers and `Specialisation.run`, so they avoid whatever is
slow in Python.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Mapping
from typing import Any, NoReturn

from edgekern._suggest import did_you_mean
from edgekern.errors import Diagnostic, LaunchError
from edgekern.frontend.function import LAUNCH_OPTIONS, Decorated
from edgekern.launch import arguments as readers
from edgekern.launch.arguments import READERS, Reader
from edgekern.launch.arrays import Span, overlapping_pairs
from edgekern.launch.kinds import BadArgument, Kind
from edgekern.launch.options import KEYWORDS, LaunchOptions, read_options
from edgekern.launch.specialisation import Specialisation
from edgekern.launch.watch import Watch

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
        self._compiled: dict[Hashable, tuple[Specialisation, Watch]] = {}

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
        keywords: tuple[tuple[str, type, object], ...] = ()
        if not self._option_names.isdisjoint(kwargs):
            given = [(name, arguments.pop(name)) for name in self._option_names & kwargs.keys()]
            keywords = tuple((n, type(value), value) for n, value in given if value is not None)
        options = read_options(keywords)
        arguments = self._complete(arguments)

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
        counts = self._counts(grid(arguments) if callable(grid) else grid)

        overlaps = overlapping_pairs(spans)
        key = (options, overlaps, *keys)
        entry = self._compiled.get(key)
        if entry is None or entry[1].changed():
            entry = self._compiled[key] = self._compile(arguments, keys, overlaps, options)
        entry[0].run(counts, words, spans)

    def _compile(
        self,
        arguments: Mapping[str, object],
        keys: list[Hashable],
        overlaps: frozenset[tuple[int, int]],
        options: LaunchOptions,
    ) -> tuple[Specialisation, Watch]:
        parameters: list[tuple[str, Kind]] = []
        declared = {
            name: readers.declare(name, arguments[name], key, parameters)
            for name, key in zip(self._names, keys, strict=True)
        }
        watch = Watch([self._function, *readers.constants_in(declared.values())])
        return Specialisation(self._function, declared, parameters, overlaps, options.all), watch

    def _complete(self, arguments: dict[str, object]) -> dict[str, object]:
        if self._decorated.layers:
            try:
                return self._decorated.complete(arguments)
            except KeyError as error:
                if error.args and error.args[0] in self._names:  # A heuristic asked for it.
                    self._fail(f"no argument is given for {error}")
                raise
        # The same, more quickly.
        if not self._ignored.isdisjoint(arguments):
            arguments = {n: value for n, value in arguments.items() if n not in self._ignored}
        return self._defaults | arguments if self._defaults else arguments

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
