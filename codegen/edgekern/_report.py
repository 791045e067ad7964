"""Collects diagnostics, so that one run shows every fault of its input."""

from __future__ import annotations

from dataclasses import replace

from edgekern.errors import DeclarationError, Diagnostic, EdgekernError, Location

MAX_ERRORS = 500


class TooManyErrors(EdgekernError):
    """Ends a run early. Its own class, so that code which collects errors lets it through."""


class Report:
    def __init__(self) -> None:
        # A dictionary for its order: a value that a YAML alias repeats is reported once.
        self._diagnostics: dict[Diagnostic, None] = {}
        self.error_count = 0

    def error(self, message: str, location: Location | None = None, hint: str = "") -> None:
        self.add(Diagnostic(message, location, hint))

    def warning(self, message: str, location: Location | None = None, hint: str = "") -> None:
        self.add(Diagnostic(message, location, hint, "warning"))

    def absorb(
        self, error: EdgekernError, location: Location | None = None, about: str = ""
    ) -> None:
        """Records a raised error, at `location` if it has no place of its own."""
        for found in error.diagnostics:
            message = f"{about}: {found.message}" if about else found.message
            self.add(replace(found, message=message, location=found.location or location))

    def add(self, diagnostic: Diagnostic) -> None:
        self._diagnostics[diagnostic] = None
        self.error_count += diagnostic.severity == "error"
        if self.error_count > MAX_ERRORS:
            stop = Diagnostic(f"stopping at the limit of {MAX_ERRORS} errors")
            raise TooManyErrors([*self.diagnostics(), stop])

    def diagnostics(self) -> list[Diagnostic]:
        """By file, in the order that files came up, and then by line."""
        files: dict[str, int] = {}

        def place(diagnostic: Diagnostic) -> tuple[int, int]:
            location = diagnostic.location or Location("")
            return files.setdefault(location.path, len(files)), location.line

        return sorted(self._diagnostics, key=place)

    def raise_errors(self, kind: type[EdgekernError] = DeclarationError) -> None:
        """If there was an error, raises everything that was found, warnings too."""
        if self.error_count:
            raise kind(self.diagnostics())
