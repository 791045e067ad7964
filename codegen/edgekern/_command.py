"""What every command line shares: diagnostics on standard error, and the exit status."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Iterable

from edgekern._report import Report
from edgekern.errors import CppCompileError, Diagnostic, EdgekernError

_INTERRUPTED = 130


def run_command(action: Callable[[Report], object]) -> int:
    """Returns 0, or 1 for a fault in the user's input or build."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    report = Report()
    # A run keeps nearly all that it allocates, so collecting would only rescan it again and again.
    gc.disable()
    try:
        action(report)
        report.raise_errors()
        sys.stdout.flush()
    except CppCompileError as error:
        _show([*report.diagnostics(), error])
        return 1
    except EdgekernError as error:
        _show(dict.fromkeys([*report.diagnostics(), *error.diagnostics]))
        return 1
    except OSError as error:
        # A pipe breaks when its reader has had enough, as `head` does.
        if not isinstance(error, BrokenPipeError):
            _show([Diagnostic(f"cannot read or write: {error}")])
        # Keep Python from flushing again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        _resume_collecting()
    _show(report.diagnostics())
    return 0


def _resume_collecting() -> None:
    """Spares the run's objects two full scans: the next collection's, and the one at exit."""
    gc.freeze()
    gc.unfreeze()  # They are in the oldest generation now.
    gc.enable()
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


def _show(diagnostics: Iterable[Diagnostic | EdgekernError]) -> None:
    for diagnostic in diagnostics:
        print(diagnostic, file=sys.stderr)
