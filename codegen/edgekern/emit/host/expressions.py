"""A launcher's expressions in C++, in terms of kernels/tile/integers.h."""

from __future__ import annotations

import math
from collections.abc import Callable

from edgekern.emit.tile.spelling import string_literal
from edgekern.host.ir import Apply, Expression, Kind, Literal, Operation, Variable

TYPES = {
    Kind.BOOL: "bool",
    Kind.INT: "int64_t",
    Kind.FLOAT: "double",
    Kind.SCALAR: "Scalar",
    Kind.INTS: "tile::Ints",
    Kind.INT_ARRAY: "IntArrayRef",
    Kind.TEXT: "::std::string_view",
    Kind.TENSOR: "Tensor",
}

_INFIX = {
    Operation.ADD: "+",
    Operation.SUBTRACT: "-",
    Operation.MULTIPLY: "*",
    Operation.DIVIDE: "/",
    Operation.BIT_AND: "&",
    Operation.BIT_OR: "|",
    Operation.EQUAL: "==",
    Operation.LESS: "<",
    Operation.AT_MOST: "<=",
    Operation.AND: "&&",
    Operation.OR: "||",
}
_FUNCTIONS = {
    Operation.SUM_FITS: "tile::sum_fits",
    Operation.DIFFERENCE_FITS: "tile::difference_fits",
    Operation.PRODUCT_FITS: "tile::product_fits",
    Operation.QUOTIENT_FITS: "tile::quotient_fits",
    Operation.MIN: "tile::min<{type}>",
    Operation.MAX: "tile::max<{type}>",
    Operation.FLOOR_DIVIDE: "tile::floor_divide",
    Operation.MODULO: "tile::modulo",
    Operation.NEXT_POWER_OF_2: "tile::next_power_of_2",
    Operation.SQRT: "__builtin_sqrt",
    Operation.TO_INT: "static_cast<int64_t>",
    Operation.TO_FLOAT: "static_cast<double>",
    Operation.AT: "tile::at",
    Operation.SLICE: "tile::slice",
    Operation.CONCATENATE: "tile::concatenate",
    Operation.PRODUCT_OF: "tile::product_of",
    Operation.PRODUCT_OF_FITS: "tile::product_fits",
    Operation.COUNT: "tile::count_of",
    Operation.COPY: "tile::copy_of",
    Operation.SHAPE: "tile::shape_of",
    Operation.STRIDES: "tile::strides_of",
    Operation.SIZE: "tile::size_at",
}
_OTHERS = {
    Operation.NOT: "!{}",
    Operation.SCALAR_TO_INT: "{}.to<int64_t>()",
    Operation.SCALAR_TO_FLOAT: "{}.to<double>()",
    Operation.SCALAR_IS_FLOAT: "{}.isFloatingPoint()",
    Operation.LENGTH: "{}.size",
    Operation.RANK: "int64_t{{{}.dim()}}",
    Operation.NUMEL: "int64_t{{{}.numel()}}",
    Operation.IS_CONTIGUOUS: "{}.is_contiguous()",
}


def expression(value: Expression, name_of: Callable[[Variable], str]) -> str:
    if isinstance(value, Variable):
        return name_of(value)
    if isinstance(value, Literal):
        return _literal(value.value)
    operation = value.operation
    parts = [expression(operand, name_of) for operand in value.operands]
    if operation is Operation.LIST:
        return f"tile::Ints{{{len(parts)}, {{{', '.join(parts)}}}}}"
    if operation in _FUNCTIONS:
        return f"{_FUNCTIONS[operation].format(type=TYPES[value.kind])}({', '.join(parts)})"
    parts = [f"({p})" if _is_loose(o) else p for o, p in zip(value.operands, parts, strict=True)]
    if operation in _INFIX:
        return f" {_INFIX[operation]} ".join(parts)
    return _OTHERS[operation].format(*parts)


def _is_loose(value: Expression) -> bool:
    return isinstance(value, Apply) and value.operation in (*_INFIX, Operation.NOT)


def _literal(value: bool | int | float | str) -> str:
    if isinstance(value, str):
        return f"::std::string_view({string_literal(value)}, {len(value.encode())})"
    if isinstance(value, float) and not math.isfinite(value):
        return '__builtin_nan("")' if math.isnan(value) else f"{'-' * (value < 0)}__builtin_inf()"
    return "INT64_MIN" if value == -(2**63) and isinstance(value, int) else repr(value).lower()
