"""One option's value from one source, checked: from text, or from a value of TOML or Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from edgekern._config.kinds import BOOL
from edgekern._config.options import Option, find_option
from edgekern._suggest import nearest
from edgekern.errors import ConfigError, Diagnostic, Location

_LONGEST_SHOWN = 80


@dataclass(frozen=True)
class Setting:
    value: Any
    # As in "default", "--set", "EDGEKERN_JOB_ID" or "edgekern.toml:3".
    source: str


# By each option's top-level name.
Settings: TypeAlias = Mapping[str, Setting]


def from_value(option: Option, value: object, label: str, location: Location | None = None) -> Any:
    """`label` is how the user spelt the option. None means the default."""
    if value is None:
        return option.default()
    try:
        return _anchored(option.declaration.kind.check(value), location)
    except ValueError:
        raise _refusal(option, value, label, location) from None


def from_text(option: Option, text: str, label: str) -> Any:
    """No text means the default."""
    kind = option.declaration.kind
    try:
        return _anchored(kind.check(kind.parse(text)), None) if text else option.default()
    except ValueError:
        raise _refusal(option, text, label, None) from None


def from_python(values: Mapping[str, object], source: str) -> Settings:
    options = ((spelling, find_option(spelling)) for spelling in values)
    return {o.name: Setting(from_value(o, values[name], name), source) for name, o in options}


def from_assignments(assignments: Iterable[str]) -> Settings:
    """Of two for one option, the later wins."""
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        option = find_option(name)
        if not equals:
            raise ConfigError(f"--set {name} has no value: write {name}=VALUE")
        settings[option.name] = Setting(from_text(option, text, name), "--set")
    return settings


def _anchored(value: Any, location: Location | None) -> Any:
    """So that a path keeps its meaning when the working directory changes."""
    if not isinstance(value, Path):
        return value
    return (Path(location.path).parent / value if location else value).absolute()


def _refusal(option: Option, value: object, label: str, location: Location | None) -> ConfigError:
    kind = option.declaration.kind
    shown = str(value).lower() if location and isinstance(value, bool) else repr(value)
    if len(shown) > _LONGEST_SHOWN:
        shown = f"{shown[:_LONGEST_SHOWN]}..."
    message = f"{label} is {shown}, but must be {kind.wanted}"
    return ConfigError(Diagnostic(message, location, _repair(option, value)))


def _repair(option: Option, value: object) -> str:
    kind = option.declaration.kind
    if isinstance(value, str):
        try:
            return f"write {kind.check(kind.parse(value))} without quotes".lower()
        except ValueError:
            meant = nearest(value, kind.words)
            return f"did you mean '{meant}'?" if meant else ""
    if kind is BOOL and value in (0, 1):
        return f"did you mean {str(bool(value)).lower()}?"
    try:
        kind.check(str(value))
    except ValueError:
        return ""
    return "put it in quotes" if isinstance(value, int | float) else ""
