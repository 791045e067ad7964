"""Decides which integers a launch is compiled for, and keeps the forms (docs/specialisation.md)."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from operator import itemgetter

from edgekern._config import Options
from edgekern.errors import Diagnostic, RecompileLimitExceeded
from edgekern.launch.arguments import named_constants
from edgekern.launch.form import Assumption, Dynamic, Form
from edgekern.launch.history import History
from edgekern.launch.signature import Signature
from edgekern.launch.watch import Watch

_LOG = logging.getLogger("edgekern.launch")
_MOST_VALUES_KEPT = 4096


class _Treatment(Enum):
    STATIC = "each value is compiled for"
    AUTOMATIC = "static until it varies"
    DYNAMIC = "only 0 and 1 are compiled for"
    UNBACKED = "nothing is assumed"


class Family:
    """The forms of one signature."""

    def __init__(self, signature: Signature, history: History) -> None:
        self.signature, self._history = signature, history
        constants = (value for _, value in named_constants(signature.declared))
        self.watch = Watch([signature.function, *constants])
        self._integers = [
            (position, name, _treatment(signature.function.name, name, signature.options))
            for position, (name, kind) in enumerate(signature.parameters)
            if kind.is_integer
        ]
        varying = [p for p, _, treatment in self._integers if treatment is not _Treatment.UNBACKED]
        self._values_in: Callable[[list[float]], Hashable] = (
            itemgetter(*varying) if varying else len
        )
        self._by_values: dict[Hashable, Form] = {}
        self._forms: dict[tuple[Assumption, ...], Form] = {}

    def form(self, words: list[float]) -> Form:
        values = self._values_in(words)
        form = self._by_values.get(values)
        if form is None:
            if len(self._by_values) >= _MOST_VALUES_KEPT:
                self._by_values.clear()
            form = self._by_values[values] = self._choose(words)
        return form

    def _choose(self, words: list[float]) -> Form:
        wanted = tuple(self._assume(name, how, int(words[p])) for p, name, how in self._integers)
        if form := self._forms.get(wanted):
            return form
        if limit := self._limit_reached():
            self._report(limit, wanted)
            wanted = (Dynamic.ANY,) * len(wanted)
        return self._forms.get(wanted) or self._compile(wanted)

    def _assume(self, name: str, treatment: _Treatment, value: int) -> Assumption:
        if treatment is _Treatment.UNBACKED:
            return Dynamic.ANY
        is_dynamic = treatment is _Treatment.DYNAMIC or (
            treatment is _Treatment.AUTOMATIC and self._history.has_varied(name, value)
        )
        if not is_dynamic or value in (0, 1):
            return value
        if self.signature.gpu is None or value < 0:
            return Dynamic.ANY
        return Dynamic.NOT_NEGATIVE if value % 16 else Dynamic.MULTIPLE_OF_16

    def _compile(self, assumptions: tuple[Assumption, ...]) -> Form:
        traits = self._traits(assumptions)
        _LOG.debug("compiling %s: %s", self.signature.function.name, self._history.cause_of(traits))
        positions = (position for position, _, _ in self._integers)
        form = Form(self.signature, dict(zip(positions, assumptions, strict=True)))
        self._forms[assumptions] = form
        self._history.forms.append(traits)
        return form

    def _traits(self, assumptions: tuple[Assumption, ...]) -> dict[str, str]:
        traits = self.signature.traits()
        for (_, name, _), assumed in zip(self._integers, assumptions, strict=True):
            traits[f"argument '{name}'"] += f" {assumed}"
        return traits

    def _limit_reached(self) -> str | None:
        options = self.signature.options
        if len(self._history.forms) >= options.accumulated_recompile_limit:
            return "accumulated_recompile_limit"
        return "recompile_limit" if len(self._forms) >= options.recompile_limit else None

    def _report(self, limit: str, wanted: tuple[Assumption, ...]) -> None:
        function, options = self.signature.function, self.signature.options
        report = (limit, self if limit == "recompile_limit" else None)
        if report in self._history.limits_reported and not options.fail_on_recompile_limit_hit:
            return
        cause = self._history.cause_of(self._traits(wanted))
        message = f"{function.name} has reached its {limit} of {getattr(options, limit)}: {cause}"
        hint = "name a size in dynamic_sources or unbacked_sources, or raise the limit"
        if options.fail_on_recompile_limit_hit:
            raise RecompileLimitExceeded(Diagnostic(message, function.location, hint))
        self._history.limits_reported.add(report)
        _LOG.warning("%s: %s\nits general form is used; %s", function.location, message, hint)


def _treatment(kernel: str, name: str, options: Options) -> _Treatment:
    if _is_listed(kernel, name, options.unbacked_sources):
        return _Treatment.UNBACKED
    if _is_listed(kernel, name, options.dynamic_sources):
        return _Treatment.DYNAMIC
    if not options.dynamic_shapes:
        return _Treatment.STATIC
    if not options.assume_static_by_default:
        return _Treatment.DYNAMIC
    return _Treatment.AUTOMATIC if options.automatic_dynamic_shapes else _Treatment.STATIC


def _is_listed(kernel: str, name: str, sources: Iterable[str]) -> bool:
    """A tuple's name stands for all its items. Only `*` is special, so `shape[0]` is literal."""
    patterns = (re.escape(source).replace(r"\*", ".*") + r"(\[.*)?" for source in sources)
    return any(re.fullmatch(p, text) for p in patterns for text in (name, f"{kernel}.{name}"))
