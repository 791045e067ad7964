"""Faults in a model file, and the places that are added to one on its way out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from edgekern.errors import Diagnostic, Location, ProgramError

DAMAGED = "the file is damaged; export or copy it again"
NEWER = "upgrade edgekern, or export with an older ExecuTorch"
DAMAGED_OR_NEWER = "the file is damaged, or a newer ExecuTorch wrote it"

_LONGEST_QUOTED = 100

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Fault(Exception):
    """A reason to refuse the file. `reporting` turns it into a `ProgramError`."""

    def __init__(self, cause: str, offset: int | None = None, hint: str = DAMAGED) -> None:
        super().__init__(cause)
        self.cause = cause
        self.offset = offset
        self.hint = hint
        self.places: list[str] = []

    def __str__(self) -> str:
        place = f"{', '.join(self.places)}: " if self.places else ""
        offset = "" if self.offset is None else f" (at byte {self.offset})"
        return f"{place}{self.cause}{offset}"


@contextmanager
def reporting(path: str) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise ProgramError(Diagnostic(str(fault), Location(path), fault.hint)) from None
    except OSError as error:
        message = f"cannot read the file: {error.strerror or error}"
        raise ProgramError(Diagnostic(message, Location(path))) from None


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        fault.places.insert(0, place)
        raise


def read_each(
    noun: str, items: Iterable[_Item], read: Callable[[int, _Item], _Result]
) -> tuple[_Result, ...]:
    """Calls `read(index, item)` on each item. A fault is placed at, say, `instruction 3`."""
    results: list[_Result] = []
    try:
        for index, item in enumerate(items):
            results.append(read(index, item))
    except Fault as fault:
        fault.places.insert(0, f"{noun} {len(results)}")
        raise
    return tuple(results)


def refuse_repeats(noun: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise Fault(f"the {noun} {quoted(name)} appears twice")
        seen.add(name)


def quoted(name: str) -> str:
    """A name from the file, short enough for a message."""
    return f"'{name}'" if len(name) <= _LONGEST_QUOTED else f"'{name[:_LONGEST_QUOTED]}...'"
