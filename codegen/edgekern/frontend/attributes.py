"""`value.name`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

from edgekern import language as tl
from edgekern._suggest import did_you_mean
from edgekern.errors import CompilationError
from edgekern.ir.ops import Value
from edgekern.ir.types import Pointer, Tile
from edgekern.language import _operators, _shapes
from edgekern.language._builtin import Builtin, Context
from edgekern.language._faults import fault, unsupported
from edgekern.language._types import from_ir
from edgekern.language._values import BlockPointer, Number, describe

_METHOD_NAMES = (
    "abs", "advance", "argmax", "argmin", "associative_scan", "atomic_add", "atomic_and",
    "atomic_cas", "atomic_max", "atomic_min", "atomic_or", "atomic_xchg", "atomic_xor",
    "broadcast_to", "cast", "cdiv", "ceil", "cos", "cumprod", "cumsum", "erf", "exp", "exp2",
    "expand_dims", "flip", "floor", "gather", "histogram", "log", "log2", "max", "min", "permute",
    "ravel", "reduce", "reduce_or", "reshape", "rsqrt", "sigmoid", "sin", "softmax", "sort",
    "split", "sqrt", "sqrt_rn", "store", "sum", "trans", "view", "xor_sum",
)  # fmt: skip
_PROPERTIES = ("dtype", "type", "shape", "numel", "T")


@dataclass(frozen=True)
class Method:
    function: Builtin
    receiver: Any

    def __repr__(self) -> str:
        return f"the method '{self.function.__name__}'"


@cache
def _methods() -> dict[str, Builtin]:
    return {
        **{name: getattr(tl, name) for name in _METHOD_NAMES},
        "to": tl.cast,
        "item": _shapes.item,
        "logical_and": Builtin(_operators.logical_and),
        "logical_or": Builtin(_operators.logical_or),
    }


def attribute(b: Context, value: Any, name: str) -> Any:
    if isinstance(value, Value | BlockPointer | Number) and name in _methods():
        return Method(_methods()[name], value)
    if isinstance(value, Value | BlockPointer):
        return _property(b, value, name)
    if name.startswith("__") and name != "__name__":
        raise unsupported(f"the attribute '{name}'")
    try:
        return getattr(value, name)
    except CompilationError:
        raise
    except Exception:
        # To Triton every compile-time value is a constexpr, which has this attribute.
        if name == "value":
            return value
        known = [each for each in dir(value) if not each.startswith("_")]
        raise _no_attribute(value, name, known) from None


def _property(b: Context, value: Value | BlockPointer, name: str) -> Any:
    if isinstance(value, BlockPointer):
        pointer = value.base.type.element
        if name in ("dtype", "type") and isinstance(pointer, Pointer):
            return tl.pointer_type(from_ir(Tile(pointer.element, value.block_shape)))
    elif name == "T":
        return tl.trans.lower(b, value)
    elif name in ("dtype", "type"):
        return from_ir(value.type if name == "type" else value.type.element)
    elif name in ("shape", "numel"):
        return getattr(value.type, name)
    raise _no_attribute(value, name, [*_PROPERTIES, *_methods()])


def _no_attribute(value: Any, name: str, known: list[str]) -> CompilationError:
    return fault(f"{describe(value)} has no attribute '{name}'", did_you_mean(name, known))
