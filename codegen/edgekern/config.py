"""The options, from Python.

edgekern.config.verbose = True               # for the whole process
with edgekern.config.patch(checked=True):    # for this thread or task, until the block ends
    ...
del edgekern.config.verbose                  # back to the file, the variable or the default
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import _GeneratorContextManager
from types import ModuleType
from typing import Any

from edgekern._config import scope as _scope
from edgekern._config.options import OPTIONS as _OPTIONS
from edgekern._config.options import find_option as _find_option
from edgekern._config.settings import from_python as _from_python
from edgekern.errors import ConfigError

__all__ = ["get", "patch", "reload", "source"]


def get(name: str) -> Any:
    """Takes a section's name for an option too, such as "cache.dir"."""
    return _scope.configuration().settings[_find_option(name).name].value


def source(name: str) -> str:
    """Where the option's value came from."""
    return _scope.configuration().settings[_find_option(name).name].source


def patch(
    values: Mapping[str, object] | None = None, /, **keywords: object
) -> _GeneratorContextManager[None]:
    """A context manager or decorator. Other threads never see its values. None is the default."""
    return _scope.overriding(_from_python({**(values or {}), **keywords}, "edgekern.config.patch"))


def reload() -> None:
    """Looks for the file again, after it or the working directory has changed."""
    _scope.change_for_process({})


class _UnknownAttribute(ConfigError, AttributeError):
    """So that `hasattr` works."""


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        try:
            _find_option(name)
        except ConfigError as error:
            raise _UnknownAttribute(error.diagnostics) from None
        return get(name)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__"):
            super().__setattr__(name, value)
        else:
            _scope.change_for_process(_from_python({name: value}, "edgekern.config"))

    def __delattr__(self, name: str) -> None:
        _scope.change_for_process({}, forget=[_find_option(name).name])

    def __dir__(self) -> list[str]:
        return sorted([*__all__, *_OPTIONS])


sys.modules[__name__].__class__ = _Module
