"""The built-in functions of Python that a kernel can use."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from edgekern import language as tl
from edgekern.errors import CompilationError
from edgekern.frontend.attributes import attribute
from edgekern.language._builtin import Builtin, Context
from edgekern.language._faults import fault
from edgekern.language._values import BlockPointer, Number, describe, leaves


def _extreme(python: Callable[..., Any], elementwise: Builtin) -> Builtin:
    def lower(b: Context, *values: Any, propagate_nan: Any = tl.PropagateNan.NONE) -> Any:
        if len(values) == 1 and isinstance(values[0], tuple) and values[0]:
            values = values[0]
        elif len(values) < 2:
            hint = f"tl.{python.__name__} reduces a tile"
            raise fault(f"'{python.__name__}' needs two values or more", hint)
        if all(isinstance(value, Number) for value in values):
            return python(values)
        return reduce(lambda x, y: elementwise.lower(b, x, y, propagate_nan), values)

    return Builtin(lower, python.__name__)


@Builtin
def abs_(b: Context, x: Any) -> Any:
    return abs(x) if isinstance(x, Number) else tl.abs.lower(b, x)


@Builtin
def len_(b: Context, sequence: Any) -> int:
    if not isinstance(sequence, tuple | str):
        raise fault(f"{describe(sequence)} has no len", "a tile has .shape and .numel")
    return len(sequence)


@Builtin
def isinstance_(b: Context, value: Any, kinds: Any) -> bool:
    if isinstance(kinds, tuple):
        return any(isinstance_.lower(b, value, kind) for kind in kinds)
    if kinds is tl.constexpr:
        return not leaves(value)
    if not isinstance(kinds, type):
        raise fault(f"isinstance needs a class, not {describe(kinds)}")
    return isinstance(value, kinds) or (kinds is tl.tensor and isinstance(value, BlockPointer))


_NO_DEFAULT = object()


@Builtin
def getattr_(b: Context, value: Any, name: Any, default: Any = _NO_DEFAULT) -> Any:
    if not isinstance(name, str):
        raise fault(f"an attribute's name is a string, not {describe(name)}")
    try:
        return attribute(b, value, name)
    except CompilationError:
        if default is _NO_DEFAULT:
            raise
        return default


@Builtin
def hasattr_(b: Context, value: Any, name: Any) -> bool:
    missing = object()
    return getattr_.lower(b, value, name, missing) is not missing


BUILTINS: dict[str, Any] = {
    "abs": abs_,
    "bool": bool,
    "float": float,
    "getattr": getattr_,
    "hasattr": hasattr_,
    "int": int,
    "isinstance": isinstance_,
    "len": len_,
    "list": list,
    "max": _extreme(max, tl.maximum),
    "min": _extreme(min, tl.minimum),
    "print": tl.device_print,
    "range": tl.range,
    "str": str,
    "tuple": tuple,
}
