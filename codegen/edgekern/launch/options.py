"""The options of a launch: the configuration's, under the launch's own keywords."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

from edgekern._config import Options
from edgekern._config.scope import Configuration, configuration, current, overriding
from edgekern._config.settings import from_python
from edgekern._log import start_logging
from edgekern.errors import ConfigError, LaunchError

KEYWORDS = frozenset({"threads", "checked", "isa", "dump_dir"})

# Each with its value's type, which tells 1 from True.
Keywords = tuple[tuple[str, type, object], ...]


# Compared by identity, which makes it a cheap part of every launch's key.
@dataclass(frozen=True, eq=False)
class LaunchOptions:
    all: Options


_known: WeakKeyDictionary[Configuration, dict[Keywords, LaunchOptions]] = WeakKeyDictionary()


def read_options(keywords: Keywords) -> LaunchOptions:
    """Equal options give one object."""
    around = configuration()
    try:
        return _known[around][keywords]
    except (KeyError, TypeError):  # A value of a wrong type may have no hash.
        pass
    start_logging()
    try:
        given = from_python({name: value for name, _, value in keywords}, "the launch")
    except ConfigError as error:
        raise LaunchError(error.diagnostics) from None
    with overriding(given):
        options = _known.setdefault(around, {})[keywords] = _intern(current())
    return options


_intern = cache(LaunchOptions)
