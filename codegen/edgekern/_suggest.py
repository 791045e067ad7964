"""Finds the name that a user probably meant."""

from collections.abc import Iterable

_MOST_LISTED = 12
_LONGEST_COMPARED = 200


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name most like `word`, ignoring case, if any is close."""
    import difflib

    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:_LONGEST_COMPARED].lower(), by_lower, n=1)
    return by_lower[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint with the nearest known name, or with all of them if none is near and they are few."""
    names = list(known)
    if match := nearest(word, names):
        return f"did you mean '{match}'?"
    return f"expected one of: {', '.join(names)}" if 0 < len(names) <= _MOST_LISTED else ""
