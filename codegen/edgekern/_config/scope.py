"""Puts the sources of options in order, and knows which overrides hold for the running code."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgekern._config.environment import FILE_VARIABLE, forced_settings, ordinary_settings
from edgekern._config.file import file_settings, find_file
from edgekern._config.options import OPTIONS, Options
from edgekern._config.settings import Setting, Settings, from_assignments


@dataclass(frozen=True, eq=False)
class Configuration:
    options: Options
    settings: Settings
    # The file that was read.
    path: Path | None


class _Scope:
    """Overrides, and the configuration that they last gave."""

    def __init__(self, overrides: Settings, start: Path | None) -> None:
        self.overrides, self.start = overrides, start
        # The process's settings and the variables that it was made from.
        self.last: tuple[Settings | None, dict[Any, Any], Any] = (None, {}, None)


_scope = ContextVar("edgekern.config", default=_Scope({}, None))  # noqa: B039 (it is shared)
# Replaced whole at each change, so that readers need no lock.
_for_process: Settings = {}
_changing = threading.Lock()


def configuration() -> Configuration:
    """Quick enough for each launch: the file is read again only after some other change."""
    scope = _scope.get()
    # Comparing os.environ itself would decode every variable.
    variables: dict[Any, Any] = getattr(os.environ, "_data", None) or dict(os.environ)
    for_process, seen, known = scope.last
    if for_process is not _for_process or seen != variables:
        for_process, seen = _for_process, dict(variables)
        known = _resolve({**for_process, **scope.overrides}, scope.start)
        scope.last = for_process, seen, known
    result: Configuration = known
    return result


def current() -> Options:
    return configuration().options


def read_options(assignments: Iterable[str] = ()) -> Options:
    """As a command would have them, with each NAME=VALUE given to --set."""
    with overriding(from_assignments(assignments)):
        return current()


@contextlib.contextmanager
def overriding(settings: Settings, start: Path | None = None) -> Iterator[None]:
    """For this thread or task alone. `start` says where the file is, as for `find_file`."""
    outer = _scope.get()
    token = _scope.set(_Scope({**outer.overrides, **settings}, start or outer.start))
    try:
        yield
    finally:
        _scope.reset(token)


def change_for_process(settings: Settings, forget: Iterable[str] = ()) -> None:
    global _for_process
    with _changing:
        kept = _for_process.keys() - set(forget)
        _for_process = {name: _for_process[name] for name in kept} | dict(settings)


def _resolve(overrides: Settings, start: Path | None) -> Configuration:
    path = find_file(start or Path(os.environ.get(FILE_VARIABLE, "")))
    settings = {
        **{name: Setting(option.default(), "default") for name, option in OPTIONS.items()},
        **(file_settings(path) if path else {}),
        **ordinary_settings(),
        **overrides,
        **forced_settings(),
    }
    # Only a default is still relative. It is the project's, wherever a command is run from.
    if home := path.parent if path else start:
        profiles = settings["profile_dir"]
        settings["profile_dir"] = Setting((home / profiles.value).absolute(), profiles.source)
    options = Options(**{name: setting.value for name, setting in settings.items()})
    return Configuration(options, settings, path)
