"""Declares one option, as a field of a section."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from edgekern._config.kinds import Kind

T = TypeVar("T")


@dataclass(frozen=True)
class Declaration:
    kind: Kind[Any]
    # Markdown, for the reference page.
    effect: str
    # Whether EDGEKERN_FORCE_NAME wins over everything.
    is_forcible: bool = False
    # What the reference page says of a default that depends on the machine.
    default_text: str = ""


def option(default: T, kind: Kind[Any], effect: str, *, is_forcible: bool = False) -> T:
    return field(default=default, metadata={"option": Declaration(kind, effect, is_forcible)})


def computed_option(default: Callable[[], T], text: str, kind: Kind[Any], effect: str) -> T:
    declaration = Declaration(kind, effect, default_text=text)
    return field(default_factory=default, metadata={"option": declaration})
