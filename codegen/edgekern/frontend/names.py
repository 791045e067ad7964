"""What a kernel sees of the Python around it."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from enum import Enum
from types import ModuleType
from typing import Any

from edgekern._suggest import did_you_mean
from edgekern.frontend.function import ABSENT, ConstexprFunction, Decorated, KernelFunction
from edgekern.frontend.python_builtins import BUILTINS
from edgekern.frontend.real_triton import adopt
from edgekern.language import PropagateNan, constexpr, dtype
from edgekern.language._builtin import Builtin
from edgekern.language._faults import fault, unsupported
from edgekern.language._values import like_tuple

_FIXED = (constexpr, ModuleType, Decorated, ConstexprFunction, Builtin, dtype, PropagateNan)


def compile_time(value: Any) -> Any:
    """A Python object in the form that the compiler works with."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    value = adopt(value)
    if isinstance(value, constexpr):
        return compile_time(value.value)
    if isinstance(value, tuple | list):
        items = [compile_time(item) for item in value]
        return like_tuple(value, items) if isinstance(value, tuple) else tuple(items)
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        return value.item()
    return value


def is_named_tuple_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields")


def _is_fixed(value: Any) -> bool:
    """Whether a global is of a kind that is not meant to change after a kernel is compiled."""
    if isinstance(value, _FIXED) or is_named_tuple_class(value):
        return True
    if isinstance(value, type) and issubclass(value, Enum):
        return True
    return callable(value) and str(getattr(value, "__module__", "")).startswith("edgekern.language")


def read_global(function: KernelFunction, name: str, local_names: Sequence[str]) -> Any:
    value = adopt(function.outer(name))
    if value is ABSENT:
        known = [*local_names, *function.python_function.__globals__, *BUILTINS]
        raise fault(f"'{name}' is not defined", did_you_mean(name, known))
    if value is getattr(builtins, name, ABSENT):
        if name not in BUILTINS:
            raise unsupported(f"Python's '{name}'", f"a kernel has {', '.join(BUILTINS)}")
        return BUILTINS[name]
    if _is_fixed(value):
        return compile_time(value)
    if callable(value):
        hint = "decorate it with @edgekern.jit, or with @edgekern.constexpr_function"
        raise fault(f"a kernel cannot use the Python function '{name}'", hint)
    hint = f"write `{name} = tl.constexpr(...)`, or pass it as an argument"
    raise fault(f"a kernel cannot use the global '{name}', which is not a tl.constexpr", hint)


def resolve_path(function: KernelFunction, path: Sequence[str]) -> Any:
    """What a dotted name means around the function, or ABSENT."""
    value = function.outer(path[0])
    try:
        for attribute in path[1:]:
            value = getattr(compile_time(value), attribute)
    except Exception:
        # The name may be in a branch that is never compiled.
        return ABSENT
    return compile_time(value)
