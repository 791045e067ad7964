"""Runs a compiler, and keeps what it prints."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence

from edgekern.errors import Diagnostic, InvalidCxxCompiler


def split_command(text: str, option: str, hint: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        message = f"{option} is not a command line ({error}): {text}"
        raise InvalidCxxCompiler(Diagnostic(message, hint=hint)) from None


def capture(command: Sequence[str], hint: str) -> subprocess.CompletedProcess[str]:
    """`stdout` holds both streams."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        message = f"cannot run the compiler '{command[0]}': {error.strerror}"
        raise InvalidCxxCompiler(Diagnostic(message, hint=hint)) from None
