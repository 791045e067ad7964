"""The options of `compile` and `run`, from the environment and from `--set`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgekern._suggest import did_you_mean
from edgekern.errors import Diagnostic, EdgekernError

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


@dataclass(frozen=True)
class Options:
    cache_dir: Path
    disabled_passes: frozenset[str] = frozenset()
    dump_dir: Path | None = None
    missing_operators_file: Path | None = None
    # None leaves it to the target.
    kernel_scratch_bytes: int | None = None
    optimize_for: str = "speed"
    firmware_timeout_seconds: int = 60


def parse_bytes(text: str) -> int:
    """As in `4096`, `0x1000`, `256k` or `12MiB`. Each unit is 1,024 of the one before."""
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,12}", text):
        return int(text, 16)
    found = re.fullmatch(r"([0-9]{1,15}) ?(?:([kmg])i?)?b?", text.strip().lower())
    if not found:
        raise ValueError("a number of bytes, such as 4096, 256k or 12MiB")
    return int(found[1]) * _UNITS[found[2] or ""]


def _goal(text: str) -> str:
    if text not in ("speed", "size"):
        raise ValueError("speed or size")
    return text


def _seconds(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise ValueError("a whole number of seconds, from 1 to 999999")
    return int(text)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "cache_dir": lambda text: Path(text).absolute(),
    "disabled_passes": lambda text: frozenset(text.replace(",", " ").split()),
    "dump_dir": Path,
    "missing_operators_file": Path,
    "kernel_scratch_bytes": parse_bytes,
    "optimize_for": _goal,
    "firmware_timeout_seconds": _seconds,
}


def read_options(assignments: Iterable[str] = ()) -> Options:
    """Each NAME=VALUE wins over the variable EDGEKERN_NAME. An empty value means the default."""
    variables = {name: f"EDGEKERN_{name.upper()}" for name in _PARSERS}
    texts = {name: (source, os.environ.get(source, "")) for name, source in variables.items()}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if name not in _PARSERS:
            raise EdgekernError(
                Diagnostic(f"unknown option '{name}'", None, did_you_mean(name, _PARSERS))
            )
        if not equals:
            raise EdgekernError(f"--set {name} has no value: write {name}=VALUE")
        texts[name] = (name, text)
    values: dict[str, Any] = {}
    for name, (source, text) in texts.items():
        try:
            values |= {name: _PARSERS[name](text)} if text else {}
        except ValueError as wanted:
            raise EdgekernError(f"{source} is '{text}', but must be {wanted}") from None
    if "cache_dir" not in values:
        values["cache_dir"] = cache_folder(os.environ, EdgekernError)
    return Options(**values)


def cache_folder(variables: Mapping[str, str], failure: type[EdgekernError]) -> Path:
    if folder := variables.get("EDGEKERN_CACHE_DIR"):
        return Path(folder).absolute()
    # The XDG specification has a relative path ignored.
    if (base := Path(variables.get("XDG_CACHE_HOME", ""))).is_absolute():
        return base / "edgekern"
    try:
        return Path.home() / ".cache" / "edgekern"
    except RuntimeError:
        raise failure("there is no home folder for the cache: set EDGEKERN_CACHE_DIR") from None
