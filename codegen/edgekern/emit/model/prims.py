"""Arithmetic on run-time numbers and sizes. kernels/model/dynamic.h has what can fail."""

from __future__ import annotations

from edgekern.emit.model import literals
from edgekern.emit.model.frame import Frame
from edgekern.graph.calls import Prim
from edgekern.graph.values import Number, Tensor
from edgekern.model import ScalarType

# Operands come as int64_t, or all as double if one is.
_FORMS = {
    **{name: f"{name}(context, {{0}}, {{1}})" for name in ("add", "sub", "mul", "floordiv", "mod")},
    "truediv": "truediv(context, static_cast<double>({0}), static_cast<double>({1}))",
    "neg": "mul(context, {0}, static_cast<{type}>(-1))",
    "eq": "{0} == {1}",
    "gt": "{0} > {1}",
    "lt": "{0} < {1}",
    "ge": "{0} >= {1}",
    "le": "{0} <= {1}",
    "sym_max": "{0} < {1} ? {1} : {0}",
    "sym_min": "{1} < {0} ? {1} : {0}",
    "sym_not": "{0} == 0",
    "sym_ite": "{0} != 0 ? {1} : {2}",
    "sym_float": "{0}",
}
_ROUNDINGS = {"ceil": "ceil", "trunc": "trunc", "sym_int": "trunc", "round": "nearbyint"}


def prim_statement(prim: Prim, frame: Frame) -> str:
    result = prim.outputs[0]
    assert isinstance(result, Number)
    kind = literals.NUMBER_TYPES[result.kind]
    return f"{frame.number(result)} = static_cast<{kind}>({_expression(prim, frame)});"


def _expression(prim: Prim, frame: Frame) -> str:
    match prim.function, prim.operands:
        case "sym_size", (Tensor() as tensor, int(dim)):
            return f"{frame.sizes(tensor)}[{range(tensor.rank)[dim]}]"
        case "sym_numel", (Tensor() as tensor,):
            return f"element_count({frame.sizes(tensor)})"
        case "_local_scalar_dense", (Tensor() as tensor,):
            is_narrow = tensor.dtype in (ScalarType.Half, ScalarType.BFloat16)
            element = tensor.dtype.name if is_narrow else literals.c_type(tensor.dtype)
            value = f"only_element<{element}>(context, {frame.tensor(tensor)})"
            return f"static_cast<float>({value})" if is_narrow else value

    numbers = [operand for operand in prim.operands if not isinstance(operand, Tensor)]
    kinds = [n.kind if isinstance(n, Number) else type(n) for n in numbers]
    common = float if float in kinds else int
    type_ = literals.NUMBER_TYPES[common]
    texts = [
        frame.number(n) if kind is common else f"static_cast<{type_}>({frame.number(n)})"
        for n, kind in zip(numbers, kinds, strict=True)
    ]
    if rounding := _ROUNDINGS.get(prim.function):
        rounded = f"to_integer(context, __builtin_{rounding}({texts[0]}))"
        return rounded if common is float else texts[0]
    return _FORMS[prim.function].format(*texts, type=type_)
