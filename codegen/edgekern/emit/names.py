"""Turns names and text from YAML into C++ that means nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

from edgekern.errors import Location

_KEYWORD_TEXT = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires return short signed
sizeof static static_assert static_cast struct switch template this thread_local throw true try
typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq
"""
KEYWORDS = frozenset(_KEYWORD_TEXT.split())

# What generated functions and namespaces declare or mention unqualified, beside users' names.
_GENERATED = """
call choice context detail devices_of et executorch edgekern fit int64_t kernels lvalue matches
native profile register_kernels result scope selected share size_t stack std unview view written
"""
_GENERATED_PATTERN = re.compile(r"(fit|boxed|choose|gate|run)_.*|[A-Z].*")


@cache
def _taken() -> tuple[frozenset[str], frozenset[str]]:
    """The keywords and macros, and the global names, that come with the included headers."""
    text = Path(__file__).with_name("taken_names.txt").read_text(encoding="ascii")
    _, macros, global_names = text.split("\n\n")
    return KEYWORDS.union(macros.split()), frozenset(global_names.split())


@cache
def is_usable(name: str) -> bool:
    """Whether an identifier can name something inside a namespace."""
    return name not in _taken()[0] and not _is_implementation_name(name)


def is_usable_globally(name: str) -> bool:
    """Whether an identifier can name a top-level namespace."""
    return is_usable(name) and name not in _taken()[1] and not name.startswith("_")


def _is_implementation_name(name: str) -> bool:
    return re.match(r"_[A-Z]|__|EDGEKERN_", name) is not None


@cache
def _safe(name: str) -> str:
    if _is_implementation_name(name):
        return f"x{name}"
    is_ours = name in _GENERATED.split() or _GENERATED_PATTERN.fullmatch(name)
    return f"{name}_" if is_ours or not is_usable(name) else name


class Scope:
    """Hands out distinct identifiers, each the wanted name unless that would mean something."""

    def __init__(self) -> None:
        self._used: set[str] = set()

    def claim(self, wanted: str) -> str:
        name = _safe(wanted)
        while name in self._used:
            name += "_"
        self._used.add(name)
        return name


def distinct_identifiers(names: Iterable[str]) -> list[str]:
    scope = Scope()
    return [scope.claim(name) for name in names]


def comment(text: object) -> str:
    """Text for a `//` comment: one line of ASCII that cannot splice the next line in."""
    line = str(text)
    if not (line.isascii() and line.isprintable()) or "  " in line or "??" in line:
        line = re.sub(r"[^ -~]", "?", re.sub(r"\s+", " ", line))
        line = re.sub(r"\?(?=\?)", "? ", line)
    return line.rstrip("\\ ")


def origin(location: Location | None) -> str:
    """A place without its directory, so that output is the same in every checkout."""
    return f"{_file_name(location.path)}:{location.line}" if location else ""


@cache
def _file_name(path: str) -> str:
    return comment(PurePath(path).name)
