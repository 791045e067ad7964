"""Stands in for `triton`, and finds our counterpart of each object of an installed Triton.

Objects are matched by name. Nothing here imports Triton.
"""

from __future__ import annotations

import importlib
from functools import cache
from types import ModuleType
from typing import Any

from edgekern import language
from edgekern.frontend.function import (
    Config,
    ConstexprFunction,
    Decorated,
    KernelFunction,
    Tuning,
)
from edgekern.language._builtin import refused

_VERSION = "3.6.0"
_MODULES = {
    **{f"triton.language{part}": language for part in ("", ".core", ".standard", ".random")},
    "triton.language.math": language.math,
    "triton.language.extra": language.extra,
    **{f"triton.language.extra.{vendor}": language.extra.cuda for vendor in ("cuda", "hip")},
    **{
        f"triton.language.extra{vendor}.libdevice": language.extra.libdevice
        for vendor in ("", ".cuda", ".hip")
    },
}
_HOST_PACKAGES = ("backends", "compiler", "runtime", "testing", "tools")


class _HostOnly(ModuleType):
    """A name in one of Triton's host packages. A file of kernels may import it, but not call it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(_top_level()).get(name) or _HostOnly(f"{self.__name__}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # These only declare a benchmark, and usually stand at a file's top level.
        if self.__name__ == "triton.testing.Benchmark":
            return self
        if self.__name__ == "triton.testing.perf_report":
            return lambda _: _HostOnly(f"{self.__name__}(...)")
        raise NotImplementedError(f"edgekern has nothing to stand for '{self.__name__}'")


def is_tritons(module_name: object) -> bool:
    return isinstance(module_name, str) and module_name.partition(".")[0] == "triton"


@cache
def _top_level() -> ModuleType:
    # By name, since the decorators use this module.
    decorators = importlib.import_module("edgekern.frontend.decorators")
    module = ModuleType("triton")
    vars(module).update({name: getattr(decorators, name) for name in decorators.__all__})
    vars(module).update(language=language, __version__=_VERSION)
    vars(module).update({name: _HostOnly(f"triton.{name}") for name in _HOST_PACKAGES})
    return module


def stand_in(module_name: str) -> ModuleType | None:
    return _top_level() if module_name == "triton" else _MODULES.get(module_name)


def importable(module_name: str) -> ModuleType | None:
    """Like `stand_in`, with placeholders for what only host code uses."""
    package = module_name.partition(".")[2].partition(".")[0]
    return _HostOnly(module_name) if package in _HOST_PACKAGES else stand_in(module_name)


def adopt(value: Any) -> Any:
    """Anything that is not Triton's comes back as it is."""
    if isinstance(value, ModuleType):
        return stand_in(value.__name__) or value
    if isinstance(value, type) and value.__name__ == "PROPAGATE_NAN":
        return language.PropagateNan
    if is_tritons(type(value).__module__):
        return _adopt_instance(value)
    if callable(value) and is_tritons(getattr(value, "__module__", None)):
        return _by_name(value)
    return value


def _by_name(value: Any) -> Any:
    home = stand_in(value.__module__) or stand_in("triton")
    name = getattr(value, "__name__", type(value).__name__)
    return getattr(home, name, None) or refused(f"{value.__module__}.{name}")


def _adopt_instance(value: Any) -> Any:
    kinds = {kind.__name__ for kind in type(value).__mro__}
    if "constexpr" in kinds:
        return language.constexpr(adopt(value.value))
    if "pointer_type" in kinds:
        return language.pointer_type(adopt(value.element_ty))
    if type(value).__name__ == "dtype":
        return language.dtype(value.name)
    if "PROPAGATE_NAN" in kinds:
        return language.PropagateNan[value.name]
    if "Config" in kinds:
        options = (value.num_warps, value.num_stages, value.num_ctas, value.maxnreg)
        return Config(dict(value.kwargs), *options, pre_hook=value.pre_hook)
    if not hasattr(value, "fn"):
        return value
    # Kept on the object, so that every use finds one and the same function.
    if "_in_edgekern" not in vars(value):
        value._in_edgekern = _adopt_function(value, kinds)
    return value._in_edgekern


def _adopt_function(value: Any, kinds: set[str]) -> Any:
    if "Autotuner" in kinds:
        inner = adopt(value.fn)
        configs = [adopt(config) for config in value.configs]
        tuning = Tuning(configs, value.early_config_prune, tuple(value.keys))
        return Decorated(inner.function, (tuning, *inner.layers))
    if "Heuristics" in kinds:
        inner = adopt(value.fn)
        return Decorated(inner.function, (dict(value.values), *inner.layers))
    if is_tritons(value.fn.__module__):
        return _by_name(value.fn)
    if "ConstexprFunction" in kinds:
        return ConstexprFunction(value.fn)
    return Decorated(KernelFunction(value.fn))
