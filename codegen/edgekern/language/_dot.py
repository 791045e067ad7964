"""Matrix products."""

from __future__ import annotations

import math
from typing import Any

from edgekern.ir import ops
from edgekern.ir.ops import Value
from edgekern.ir.types import DType, Tile
from edgekern.language._builtin import Builtin, Context, as_choice, as_element, as_shape
from edgekern.language._convert import as_tensor, dtype_of, filled
from edgekern.language._faults import fault
from edgekern.language._types import from_ir
from edgekern.language._values import describe

_PRECISIONS = ("tf32", "tf32x3", "ieee", "bf16x3", "bf16x6")
_SUMS = {
    DType.INT8: DType.INT32,
    DType.FLOAT16: DType.FLOAT32,
    DType.BFLOAT16: DType.FLOAT32,
    DType.FLOAT32: DType.FLOAT32,
    DType.FLOAT64: DType.FLOAT64,
}


def _product_dtype(left: Value, right: Value, out_dtype: Any) -> DType:
    """Only float16 operands heed `out_dtype`."""
    dtype = dtype_of(left)
    if dtype is not dtype_of(right):
        raise fault(f"tl.dot needs one dtype, not {describe(left)} and {describe(right)}")
    if dtype not in _SUMS:
        raise fault(f"tl.dot takes floats or int8, not {from_ir(dtype)}")
    wanted = None if out_dtype is None else as_element(out_dtype)
    if wanted is not None and wanted not in (DType.FLOAT16, *_SUMS.values()):
        raise fault(f"out_dtype cannot be {out_dtype}", "cast the result with .to()")
    return dtype if dtype is wanted is DType.FLOAT16 else _SUMS[dtype]


def _product_shape(left: Value, right: Value) -> tuple[int, ...]:
    a, b = left.type.shape, right.type.shape
    if len(a) < 2 or len(a) != len(b) or a[:-2] != b[:-2] or a[-1] != b[-2]:
        raise fault(f"cannot multiply matrices of the shapes {list(a)} and {list(b)}")
    return as_shape((*a[:-1], b[-1]))


@Builtin
def dot(
    b: Context,
    input: Any,
    other: Any,
    acc: Any = None,
    input_precision: Any = None,
    allow_tf32: Any = None,
    max_num_imprecise_acc: Any = None,
    out_dtype: Any = None,
) -> Value:
    """The inputs are never rounded, whatever precision is allowed."""
    if isinstance(input_precision, str):
        input_precision = input_precision.lower()
    as_choice(input_precision, "input_precision", _PRECISIONS)
    left, right = as_tensor(b, input), as_tensor(b, other)
    type = Tile(_product_dtype(left, right, out_dtype), _product_shape(left, right))
    if acc is not None and not (isinstance(acc, Value) and acc.type == type):
        raise fault(f"the accumulator must be {from_ir(type)}, not {describe(acc)}")
    batch = (math.prod(type.shape[:-2]),) if type.shape[:-2] else ()
    operands = [
        b.reshape(tile, batch + tile.type.shape[-2:])
        for tile in (left, right, filled(b, 0, type) if acc is None else acc)
    ]
    return b.reshape(b.value(ops.Dot(operands=operands), operands[2].type), type.shape)
