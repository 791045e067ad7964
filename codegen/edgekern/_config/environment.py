"""Reads the variables EDGEKERN_NAME and EDGEKERN_FORCE_NAME."""

from __future__ import annotations

import os
from collections.abc import Mapping

from edgekern._config.options import OPTIONS, Option
from edgekern._config.settings import Setting, Settings, from_text
from edgekern.errors import ConfigError, Diagnostic

# Names the file to read, in place of the nearest.
FILE_VARIABLE = "EDGEKERN_CONFIG"

_PREFIX = "EDGEKERN_"
_ORDINARY = {option.variable: option for option in OPTIONS.values()}
_FORCING = {name: option for option in OPTIONS.values() if (name := option.forcing_variable)}
_KNOWN = (*_ORDINARY, *_FORCING, FILE_VARIABLE)
# Build scripts have variables of their own, such as EDGEKERN_ROOT. Only a near miss is a mistake.
_LIKENESS_OF_A_MISTAKE = 0.8


def ordinary_settings() -> Settings:
    for name in strange_variables():
        if meant := _meant(name):
            raise ConfigError(Diagnostic(f"{name} names no option", None, f"did you mean {meant}?"))
    return _settings(_ORDINARY, "")


def forced_settings() -> Settings:
    return _settings(_FORCING, " (forced)")


def strange_variables() -> list[str]:
    ours = (name for name in os.environ if name.startswith(_PREFIX) and name not in _KNOWN)
    return sorted(name for name in ours if os.environ[name])


def _settings(options: Mapping[str, Option], remark: str) -> Settings:
    return {
        option.name: Setting(from_text(option, text, name), name + remark)
        for name, option in options.items()
        if (text := os.environ.get(name))
    }


def _meant(name: str) -> str | None:
    import difflib

    tail = name.removeprefix(_PREFIX).upper()
    if (unforced := _PREFIX + tail.removeprefix("FORCE_")) in _ORDINARY:
        return unforced
    tails = [known.removeprefix(_PREFIX) for known in _KNOWN]
    close = difflib.get_close_matches(tail, tails, 1, _LIKENESS_OF_A_MISTAKE)
    return _PREFIX + close[0] if close else None
