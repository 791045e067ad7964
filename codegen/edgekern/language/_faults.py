"""Errors without a place. The front end adds the place and the chain of calls."""

from edgekern.errors import CompilationError, Diagnostic, UnsupportedLanguageConstruct


def fault(message: str, hint: str = "") -> CompilationError:
    return CompilationError(Diagnostic(message, hint=hint))


def unsupported(what: str, hint: str = "") -> UnsupportedLanguageConstruct:
    return UnsupportedLanguageConstruct(Diagnostic(f"{what} is not supported", hint=hint))
