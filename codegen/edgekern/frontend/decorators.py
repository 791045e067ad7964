"""What `edgekern` offers under the names that `triton` has."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import ModuleType
from typing import Any, NoReturn, overload

from edgekern.errors import CompilationError
from edgekern.frontend.function import (
    Config,
    ConstexprFunction,
    Decorated,
    Heuristic,
    KernelFunction,
    Tuning,
)
from edgekern.frontend.real_triton import adopt

__all__ = [
    "Config",
    "autotune",
    "cdiv",
    "constexpr_function",
    "heuristics",
    "jit",
    "next_power_of_2",
]


@cache
def _launcher() -> ModuleType:
    # By name, since the launcher is built on this package.
    return importlib.import_module("edgekern.launch")


class Kernel(Decorated):
    """`kernel[grid](...)` runs it. Another kernel can call it."""

    # Otherwise Python would iterate by __getitem__, for ever.
    __iter__ = None

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        launch = _launcher().launch
        return lambda *args, **kwargs: launch(self, grid, args, kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        name = self.function.name
        raise CompilationError(f"outside a kernel, '{name}' needs a grid: {name}[grid](...)")


def _kernel(fn: Any, *outer: Tuning | Mapping[str, Heuristic]) -> Kernel:
    inner = adopt(fn)
    if isinstance(inner, Decorated):
        return Kernel(inner.function, (*outer, *inner.layers))
    return Kernel(KernelFunction(fn), outer)


@overload
def jit(fn: Callable[..., Any], **options: Any) -> Kernel: ...
@overload
def jit(fn: None = None, **options: Any) -> Callable[[Callable[..., Any]], Kernel]: ...
def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Makes a kernel of a function, or of one that Triton has decorated.

    Triton's options, such as `noinline` and `do_not_specialize`, change nothing.
    """
    return _kernel if fn is None else _kernel(fn)


def heuristics(values: Mapping[str, Heuristic]) -> Callable[[Any], Kernel]:
    """Computes arguments from the others, which each function gets in a dict."""
    return lambda fn: _kernel(fn, dict(values))


def autotune(
    configs: Sequence[Config],
    key: Sequence[str] = (),
    prune_configs_by: Mapping[str, Any] | None = None,
    *measuring: Any,
    **measuring_options: Any,
) -> Callable[[Any], Kernel]:
    """A launch times the configurations that `early_config_prune` leaves, once for each `key`.

    It restores every array after each trial, so `reset_to_zero` and `restore_value` are not needed.
    """
    prune = (prune_configs_by or {}).get("early_config_prune")
    return lambda fn: _kernel(fn, Tuning([adopt(config) for config in configs], prune, tuple(key)))


constexpr_function = ConstexprFunction


@constexpr_function
def cdiv(x: int, y: int) -> int:
    """The quotient, rounded up."""
    return (x + y - 1) // y


@constexpr_function
def next_power_of_2(n: int) -> int:
    """The least power of two that is at least n; 0 for an n that is not positive."""
    return 1 << int(n - 1).bit_length() if n > 0 else 0
