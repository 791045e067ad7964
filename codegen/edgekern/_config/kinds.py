"""The types that an option can have: how each is read from text, TOML or Python, and shown."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_TRUE, _FALSE = ("1", "true", "on", "yes"), ("0", "false", "off", "no")
_BYTES = "a number of bytes, such as 4096, 256k or 12MiB"
# So that sums and products of them stay within the 64 bits of generated code.
_MOST_BYTES = 1 << 48


@dataclass(frozen=True)
class Kind(Generic[T]):
    """Each function raises ValueError for what it does not take."""

    # Completes "must be ...".
    wanted: str
    # Takes a value of TOML or Python.
    check: Callable[[Any], T]
    # Turns the text of a variable or a flag into such a value.
    parse: Callable[[str], object] = str
    # All its values, if they are few.
    words: tuple[str, ...] = ()


def _require(condition: object, value: T) -> T:
    if not condition:
        raise ValueError
    return value


def parse_bytes(text: str) -> int:
    """As in `4096`, `0x1000`, `256k` or `12MiB`. Each unit is 1,024 of the one before."""
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,12}", text):
        return int(text, 16)
    found = re.fullmatch(r"([0-9]{1,15}) ?(?:([kmg])i?)?b?", text.strip().lower())
    if not found or (count := int(found[1]) * _UNITS[found[2] or ""]) >= _MOST_BYTES:
        raise ValueError(_BYTES)
    return count


def _truth(text: str) -> bool:
    word = text.strip().lower()
    return _require(word in (*_TRUE, *_FALSE), word in _TRUE)


def _text(value: Any) -> str:
    text: str = _require(isinstance(value, str) and "\0" not in value, value)
    return text


def _path(value: Any) -> Path:
    text = _text(os.fspath(value) if isinstance(value, os.PathLike) else value)
    return Path(os.path.expanduser(_require(text, text)))  # noqa: PTH111 (it never raises)


def _bytes(value: Any) -> int:
    if isinstance(value, str):
        return parse_bytes(value)
    count: int = _require(type(value) is int and 0 <= value < _MOST_BYTES, value)
    return count


def _words(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.replace(",", " ").replace(";", " ").split()
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _architectures(value: Any) -> tuple[int, ...]:
    found = [re.fullmatch(r"(?:sm_)?([0-9]{1,2})\.?([0-9])", str(word)) for word in _words(value)]
    numbers = sorted({int(match[1] + match[2]) if match else 0 for match in found})
    return _require(numbers and numbers[0] >= 80, tuple(numbers))


def whole(least: int, most: int = 2**31 - 1) -> Kind[int]:
    span = f"from {least} to {most}" if most < 2**31 - 1 else f"of {least} or more"

    def check(value: Any) -> int:
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        return int(_require(is_whole and least <= int(value) <= most, value))

    return Kind(f"a whole number {span}", check, int)


def real(least: float, most: float = math.inf) -> Kind[float]:
    span = f"from {least:g} to {most:g}" if most < math.inf else f"of {least:g} or more"

    def check(value: Any) -> float:
        is_number = type(value) in (int, float) and abs(value) < 1e300
        return float(_require(is_number and least <= value <= most, value))

    return Kind(f"a number {span}", check, float)


def one_of(*words: str) -> Kind[str]:
    wanted = f"{', '.join(words[:-1])} or {words[-1]}"
    return Kind(wanted, lambda value: _require(_text(value) in words, value), words=words)


def matching(pattern: str, wanted: str) -> Kind[str]:
    return Kind(wanted, lambda value: _require(re.fullmatch(pattern, _text(value)), value))


BOOL: Kind[bool] = Kind(
    "true or false", lambda value: _require(type(value) is bool, value), _truth, ("true", "false")
)
TEXT = Kind("text", _text)
# In a file, it is relative to that file.
PATH = Kind("a path", _path)
BYTES = Kind(_BYTES, _bytes)
NAMES = Kind("a list of names", lambda value: frozenset(map(_text, _words(value))))
ARCHITECTURES = Kind("compute capabilities of 80 or more, such as 87 or 87,90", _architectures)


def plain(value: object) -> object:
    """As JSON or TOML would hold it."""
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, tuple):
        return list(value)
    return str(value) if isinstance(value, Path) else value
