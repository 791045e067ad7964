"""Shows the logger `edgekern` as the options `verbose` and `log_file_name` ask."""

from __future__ import annotations

import logging
import sys
import time
from functools import cache
from pathlib import Path

from edgekern._config import current
from edgekern.errors import ConfigError, Diagnostic, Location, printable


class _Handler(logging.Handler):
    """Asks for the options at each record, since they may differ between threads."""

    def emit(self, record: logging.LogRecord) -> None:
        options, application = current(), logging.getLogger()
        is_warning = record.levelno >= logging.WARNING
        lines = [printable(line) for line in record.getMessage().splitlines()]
        if path := options.log_file_name:
            moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.created))
            head = f"{moment} [{record.process}] {record.levelname} {record.name}"
            _append(path, "".join(f"{head}: {line}\n" for line in lines))
        if application.handlers and application.isEnabledFor(record.levelno):
            application.handle(record)
        elif is_warning or options.verbose or hasattr(record, "is_asked_for"):
            head = "edgekern: warning" if is_warning else "edgekern"
            sys.stderr.write(f"{head}: " + "\n  ".join(lines) + "\n")


def _append(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        message = f"cannot write the log that log_file_name names: {error.strerror}"
        raise ConfigError(Diagnostic(message, Location(str(path)))) from None


@cache
def start_logging() -> None:
    logger = logging.getLogger("edgekern")
    logger.addHandler(_Handler())
    logger.setLevel(logging.DEBUG)
    # The handler passes records on itself, but only those that the application asks for.
    logger.propagate = False


def show(logger: logging.Logger, line: str) -> None:
    """Logs a line that an option of its own asks for, and so shows it even without `verbose`."""
    start_logging()
    logger.info("%s", printable(line), extra={"is_asked_for": True})
