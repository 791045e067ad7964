"""Finds and reads `edgekern.toml`, or the table [tool.edgekern] of a `pyproject.toml`."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgekern._config.options import SECTIONS, find_option
from edgekern._config.settings import Setting, Settings, from_value
from edgekern.errors import ConfigError, Diagnostic, Location

VERSION = 1

_OWN, _SHARED = "edgekern.toml", "pyproject.toml"
_TABLE = ("tool", "edgekern")


def find_file(start: Path) -> Path | None:
    """`start` is the file itself, or the folder from which to look upwards."""
    if not start.is_dir():
        return start
    for folder in (start := start.resolve(), *start.parents):
        for path in (folder / _OWN, folder / _SHARED):
            if _is_trusted(path) and (path.name == _OWN or _has_our_table(path)):
                return path
    return None


def file_settings(path: Path) -> Settings:
    text = _read(path)
    table = _parse(path, text)
    prefix = _TABLE if path.name == _SHARED else ()
    table = _our_table(table) if prefix else table
    if not isinstance(table, dict):
        raise ConfigError(Diagnostic("there is no table [tool.edgekern]", Location(str(path))))
    if type(version := table.pop("version", VERSION)) is not int or version != VERSION:
        message = f"the file has version {version!r}, but this edgekern reads version {VERSION}"
        raise ConfigError(Diagnostic(message, _locate(path, text, (*prefix, "version"))))

    settings: dict[str, Setting] = {}
    faults: list[Diagnostic] = []
    for keys, value in _entries(table):
        spelling, location = ".".join(keys), _locate(path, text, (*prefix, *keys))
        try:
            option = find_option(spelling, location)
            if earlier := settings.get(option.name):
                message = f"{spelling} sets {option.name} again, after {earlier.source}"
                raise ConfigError(Diagnostic(message, location))
            source = f"{path}:{location.line}" if location.line else str(path)
            settings[option.name] = Setting(from_value(option, value, spelling, location), source)
        except ConfigError as error:
            faults += error.diagnostics
    if faults:
        raise ConfigError(faults)
    return settings


def _is_trusted(path: Path) -> bool:
    """Anyone can leave a file in /tmp, and it could name the compiler to run."""
    try:
        status, is_public = path.stat(), path.parent.stat().st_mode & stat.S_IWOTH
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and (not is_public or status.st_uid in (0, os.getuid()))


def _has_our_table(path: Path) -> bool:
    """Another tool's mistakes in the file are not ours to report."""
    try:
        if not re.search(rb"^[^#\n]*\btool\b[\s\S]*edgekern", path.read_bytes(), re.MULTILINE):
            return False
    except OSError:
        return False
    try:
        return _our_table(_parse(path, _read(path))) is not None
    except ConfigError:
        return b"tool.edgekern" in path.read_bytes()


def _our_table(document: dict[str, Any]) -> Any:
    tools = document.get(_TABLE[0])
    return tools.get(_TABLE[1]) if isinstance(tools, dict) else None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        problem = f"cannot read the configuration: {error.strerror}"
    except UnicodeDecodeError:
        problem = "the configuration is not UTF-8, which TOML requires"
    raise ConfigError(Diagnostic(problem, Location(str(path))))


def _parse(path: Path, text: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        problem, _, place = str(error).partition(" (at ")
        lines = text.split("\n")
        line, column = map(int, re.findall("[0-9]+", place) or (len(lines), len(lines[-1]) + 1))
        location = Location(str(path), line, column, lines[line - 1])
        raise ConfigError(Diagnostic(f"this is not TOML: {problem}", location)) from None


def _entries(table: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], object]]:
    for name, value in table.items():
        if isinstance(value, dict) and (value or name in SECTIONS):
            yield from (((name, key), item) for key, item in value.items())
        else:
            yield (name,), value


def _locate(path: Path, text: str, keys: tuple[str, ...]) -> Location:
    """tomllib keeps no positions, so this looks for the line that spells the most of `keys`."""
    table: tuple[str, ...] = ()
    best, length = Location(str(path)), 0
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(r"(\s*)(\[?)([^#=\]]+)[=\]]", line):
            own = tuple(key.strip(" \t\"'") for key in found[3].split("."))
            table = own if found[2] else table
            spelt = own if found[2] else table + own
            if len(spelt) > length and keys[: len(spelt)] == spelt:
                best, length = Location(str(path), number, len(found[1]) + 1, line), len(spelt)
    return best
