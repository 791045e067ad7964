"""The options of a launch, from its keywords and from the environment."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from edgekern._config import current
from edgekern.errors import LaunchError

# Options that a launch may give as keywords. Each overrides the variable EDGEKERN_<NAME>.
KEYWORDS = frozenset({"threads", "checked", "isa", "dump_dir"})

_VARIABLES = (
    *(f"EDGEKERN_{name.upper()}" for name in sorted(KEYWORDS)),
    *("EDGEKERN_CACHE_DIR", "XDG_CACHE_HOME", "CXX"),
)
_ENCODED_VARIABLES = tuple(map(os.fsencode, _VARIABLES))
_MOST_THREADS = 1024
_TRUTH = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


# Compared by identity, which makes it a cheap part of every launch's key.
@dataclass(frozen=True, eq=False)
class LaunchOptions:
    threads: int
    checked: bool
    isa: str
    dump_dir: Path | None
    cache_dir: Path
    cxx: str


def read_options(keywords: tuple[tuple[str, str], ...]) -> LaunchOptions:
    """Equal keywords and variables give one object."""
    # os.environ raises and catches an exception for each variable that is not set, which would
    # double the cost of a launch. The dictionary inside it does not.
    encoded = getattr(os.environ, "_data", None)
    if encoded is None:
        return _parse(tuple(map(os.environ.get, _VARIABLES)), keywords)
    return _parse(tuple(map(encoded.get, _ENCODED_VARIABLES)), keywords)


@lru_cache(maxsize=256)
def _parse(
    values: tuple[str | bytes | None, ...], keywords: tuple[tuple[str, str], ...]
) -> LaunchOptions:
    variables = {name: os.fsdecode(v) for name, v in zip(_VARIABLES, values, strict=True) if v}

    def setting(name: str, default: str) -> tuple[str, str]:
        """Where the value came from, and its text."""
        if (value := dict(keywords).get(name)) is not None:
            return name, value
        variable = f"EDGEKERN_{name.upper()}"
        return variable, variables.get(variable, default)

    _, dump_dir = setting("dump_dir", "")
    return LaunchOptions(
        threads=_thread_count(*setting("threads", "1")),
        checked=_truth(*setting("checked", "0")),
        isa=setting("isa", "auto")[1],
        dump_dir=Path(dump_dir) if dump_dir else None,
        cache_dir=current().cache_dir or Path(),
        cxx=variables.get("CXX", ""),
    )


def _thread_count(source: str, text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _MOST_THREADS):
        raise LaunchError(f"{source} is '{text}', but must be a number from 1 to {_MOST_THREADS}")
    return int(text)


def _truth(source: str, text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise LaunchError(f"{source} is '{text}', but must be one of: {', '.join(_TRUTH)}")
    return _TRUTH[text.lower()]
