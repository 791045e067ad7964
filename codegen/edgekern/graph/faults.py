"""Errors that show the call at fault."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Iterable, Iterator

from edgekern.errors import CoverageError, Diagnostic, EdgekernError, Location, ProgramError
from edgekern.graph.node import Node, Origin

_MOST_CALLS_SHOWN = 4


def about_calls(message: str, model: str, origins: Iterable[Origin], hint: str = "") -> Diagnostic:
    shown = list(origins)[:_MOST_CALLS_SHOWN]
    lines = [f"at {origin.place}: {origin.operator}{origin.arguments}" for origin in shown]
    return Diagnostic(message, Location(model), "\n".join(filter(None, [*lines, hint])))


@contextlib.contextmanager
def blaming_node(kind: type[EdgekernError], doing: str, model: str, hint: str) -> Iterator[None]:
    """Turns any failure into a `kind` that keeps its cause, and shows the calls being worked on."""
    try:
        yield
    except (OSError, CoverageError, ProgramError):
        raise
    except Exception as error:
        if isinstance(error, kind):
            raise
        message = f"{doing} failed: {type(error).__name__}: {error}"
        raise kind(about_calls(message, model, _origins_in_hand(error), hint)) from error


def _origins_in_hand(error: Exception) -> tuple[Origin, ...]:
    """Of the innermost frame's node. This spares each pass from saying where it is."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        for held in frame.f_locals.values():
            if isinstance(held, Node) and held.origins:
                return held.origins
    return ()
