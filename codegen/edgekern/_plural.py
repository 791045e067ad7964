"""Counts in messages."""


def count_of(count: int, noun: str) -> str:
    """As in "1 step" and "2 steps"."""
    return f"{count} {noun}{'s' * (count != 1)}"
