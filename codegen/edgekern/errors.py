"""The errors that edgekern raises for a fault in its input, and how they are shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

__all__ = [
    "CUDACompileError",
    "CompilationError",
    "CompileTimeAssertionFailure",
    "ConfigError",
    "CoverageError",
    "CppCompileError",
    "CppWrapperCodeGenError",
    "DeclarationError",
    "Diagnostic",
    "EdgekernError",
    "InvalidCxxCompiler",
    "KernelError",
    "LaunchError",
    "Location",
    "LoweringException",
    "MissingOperatorWithDecomp",
    "MissingOperatorWithoutDecomp",
    "ProgramError",
    "RecompileLimitExceeded",
    "SchemaError",
    "SelectionError",
    "SubgraphLoweringException",
    "UnsupportedLanguageConstruct",
]

_EXCERPT_WIDTH = 160


@dataclass(frozen=True, slots=True)
class Location:
    """A file, or a place in one. Lines and columns count from 1; line 0 means the whole file."""

    path: str
    line: int = 0
    column: int = 0
    source_line: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}" if self.line else self.path


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One error or warning. It prints as a compiler's would: place, text, source, caret, hint."""

    message: str
    location: Location | None = None
    hint: str = ""
    severity: Literal["error", "warning", "note"] = "error"

    def __str__(self) -> str:
        lines = [f"{self.location or 'edgekern'}: {self.severity}: {self.message}"]
        if self.location and self.location.source_line:
            lines += _excerpt(self.location)
        if self.hint:
            first, *rest = self.hint.split("\n")
            lines += [f"  hint: {first}", *(f"  {line}" for line in rest)]
        return "\n".join(printable(line) for line in lines)


def _excerpt(location: Location) -> list[str]:
    """The source line, cut down to the part around the column, with a caret below."""
    column = max(location.column - 1, 0)
    start = 0 if column < _EXCERPT_WIDTH else column - _EXCERPT_WIDTH // 2
    text = location.source_line[start : start + _EXCERPT_WIDTH]
    return [f"  {text}", f"  {' ' * (column - start)}^"]


def printable(text: str) -> str:
    """Keeps control characters in a user's file from acting on the terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


class EdgekernError(Exception):
    """A fault in the user's input or build. `diagnostics` holds everything that was found."""

    def __init__(self, problem: str | Diagnostic | Iterable[Diagnostic]) -> None:
        if isinstance(problem, str):
            problem = Diagnostic(problem)
        self.diagnostics = (problem,) if isinstance(problem, Diagnostic) else tuple(problem)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class ConfigError(EdgekernError, ValueError):
    """An option has an unknown name or a wrong value, or its file cannot be read."""


class DeclarationError(EdgekernError, ValueError):
    """Operators or kernels are declared wrongly."""


class SchemaError(DeclarationError):
    """An operator schema does not parse. `offset` is the position of the fault in its text."""

    def __init__(self, problem: str | Diagnostic | Iterable[Diagnostic], offset: int = 0) -> None:
        super().__init__(problem)
        self.offset = offset


class ProgramError(EdgekernError):
    """A `.pte` or `.ptd` file cannot be read."""


class SelectionError(EdgekernError):
    """A selection is malformed, or names something that no library has."""


class CoverageError(EdgekernError):
    """A model makes a call that no kernel takes."""


class MissingOperatorWithoutDecomp(CoverageError):
    """A model that is being compiled calls an operator that nothing implements."""


class MissingOperatorWithDecomp(CoverageError):
    """An operator has no kernel, and the decomposition that would replace it is turned off."""


class LoweringException(EdgekernError):
    """A call of a model cannot be compiled. `__cause__` is the exception behind it, if any."""


class SubgraphLoweringException(LoweringException):
    """The call is in a method with control flow."""


class CppWrapperCodeGenError(EdgekernError):
    """The C++ that calls a kernel, or that is called for a method, cannot be written."""


class KernelError(EdgekernError, RuntimeError):
    """A built kernel cannot be loaded or called from Python, or reports a failure."""


class LaunchError(EdgekernError, TypeError, ValueError):
    """`kernel[grid](...)` got a wrong argument, grid or option. Nothing ran."""


class RecompileLimitExceeded(LaunchError):
    """A launch needs one more form than a limit allows, and `fail_on_recompile_limit_hit` is on."""


class InvalidCxxCompiler(EdgekernError, RuntimeError):
    """No C++ compiler was found, or the chosen one cannot build for this machine."""


class CppCompileError(EdgekernError, RuntimeError):
    """A compiler failed. `command` holds its words, and `output` all that it printed."""

    _language = "C++"

    def __init__(self, command: Sequence[str], output: str) -> None:
        super().__init__(f"the {self._language} compiler failed")
        self.command = tuple(command)
        self.output = output
        # Pickling calls the class with these.
        self.args = (self.command, output)

    def __str__(self) -> str:
        import shlex

        details = [f"command: {shlex.join(self.command)}", *self.output.splitlines()]
        return "\n".join([super().__str__(), *(f"  {printable(line)}" for line in details)])


class CUDACompileError(CppCompileError):
    """nvcc failed, or a build that runs it did."""

    _language = "CUDA"


class CompilationError(EdgekernError):
    """A kernel in Python is wrong.

    The first diagnostic is the fault. A note follows for each call that led there, innermost first.
    """

    @property
    def location(self) -> Location | None:
        return self.diagnostics[0].location


class UnsupportedLanguageConstruct(CompilationError):
    """A kernel uses a part of Python, or of Triton's library, that cannot be compiled."""


class CompileTimeAssertionFailure(CompilationError):
    """The condition of a `tl.static_assert` is false."""
