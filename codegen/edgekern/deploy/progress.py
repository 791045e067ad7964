"""Says on standard error what a long command is doing. A quick one stays silent."""

from __future__ import annotations

import sys
import time

from edgekern.errors import printable

_SILENT_SECONDS = 2.0
# A log gets a line only so often. A terminal's one line is rewritten each time.
_SECONDS_BETWEEN_LINES = 5.0


class Progress:
    def __init__(self) -> None:
        self._next = time.monotonic() + _SILENT_SECONDS
        self._is_showing = False

    def __call__(self, doing: str) -> None:
        now = time.monotonic()
        if now < self._next:
            return
        line = f"edgekern: {printable(doing)}"
        if sys.stderr.isatty():
            print(f"\r{line[:79]}\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_showing = True
        else:
            print(line, file=sys.stderr, flush=True)
            self._next = now + _SECONDS_BETWEEN_LINES

    def say(self, text: str) -> None:
        """A line that stays."""
        self.__exit__()
        print(f"edgekern: {printable(text)}", file=sys.stderr, flush=True)
        self._is_showing = False

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_showing:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
