"""Export writes the integer 0 for each Scalar that a prim op gives, since ExecuTorch's runtime
learns its kind only by running. Compiled code must know it before.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from edgekern.graph.values import NUMPY_DTYPES
from edgekern.program import PRIM_OPS, KernelCall, Method, Move, Tensor, Value

_ALWAYS_FLOAT = frozenset({"truediv", "sym_float"})
_AS_OPERANDS = frozenset({"add", "sub", "mul", "neg", "floordiv", "mod", "sym_max", "sym_min"})


def with_number_kinds(method: Method) -> Method:
    values = list(method.values)
    for step in method.instructions():
        if isinstance(step, Move):
            target, kind = step.target, _widest([values[step.source], values[step.target]])
        elif isinstance(step, KernelCall) and step.operator in PRIM_OPS:
            *operands, target = step.stack
            function = step.operator.rpartition("::")[2].partition(".")[0]
            kind = _kind(function, [values[index] for index in operands])
        else:
            continue
        if kind and isinstance(number := values[target], int):
            values[target] = kind(number)
    return replace(method, values=(*values,))


def _kind(function: str, operands: Sequence[Value]) -> type[bool] | type[float] | None:
    """None where export is right."""
    match function, operands:
        case "_local_scalar_dense", [Tensor(dtype=dtype)]:
            code = NUMPY_DTYPES[dtype].kind
            return None if code in "iu" else bool if code == "b" else float
        case "sym_ite", [_, *choices]:
            return _widest(choices)
    if function in _AS_OPERANDS:
        return _widest(operands)
    return float if function in _ALWAYS_FLOAT else None


def _widest(values: Sequence[Value]) -> type[float] | None:
    return float if any(isinstance(value, float) for value in values) else None
