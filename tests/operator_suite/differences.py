"""The known differences from PyTorch. Calls that they cover must only leave memory sound."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from operator_suite.declared import is_named


@dataclass(frozen=True)
class Difference:
    # Patterns, as tools/check_operators.py takes them.
    operators: str
    # For docs/operators.md.
    reason: str
    covers: Callable


def _divides_badly(call):
    dividend, divisor = call["self"], torch.as_tensor(call["other"])
    dtype = torch.result_type(dividend, call["other"])
    if dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        return False
    if call.target.base == "div" and call.arguments.get("rounding_mode") is None:
        return False
    dividend, divisor = dividend.to(dtype), divisor.to(dtype)
    overflows = (dividend == torch.iinfo(dtype).min).any() and (divisor.long() == -1).any()
    return bool(overflows or (divisor == 0).any())


def _overflows_on_the_way(call):
    dtype = torch.result_type(call["self"], call["other"])
    x, y = (torch.as_tensor(call[name]).to(dtype) for name in ("self", "other"))
    if "alpha" in call.arguments:
        scaled = x if call.target.base == "rsub" else y
        return bool(((scaled * call["alpha"]).isinf() & scaled.isfinite()).any())
    return bool(((x / y).isinf() & x.isfinite() & (y != 0)).any())


def _takes_root_of_negative(call):
    base, exponent = call["self"], call["exponent"]
    return abs(exponent) == 0.5 and bool(
        ((base == -torch.inf) | (base == 0) & base.signbit()).any()
    )


def _has_complex_infinity(call):
    tensors = (value for value in call.arguments.values() if torch.is_tensor(value))
    return any(tensor.is_complex() and not tensor.isfinite().all() for tensor in tensors)


def _quantizes_beyond_numbers(call):
    values = call["input"].double()
    if call.target.base.startswith("choose") or call["dtype"] == torch.int32:
        return not bool((values.abs() < 1e6).all())
    return bool(values.isnan().any())


def _has_infinity(call):
    return bool(call.operands[0].isinf().any())


def _resizes_to_one_column(call):
    sizes, factors = call["output_size"], call.arguments.get("scale_factors")
    width = sizes[-1] if sizes else factors and int(call.operands[0].size(-1) * factors[-1])
    return width == 1 and (call.dtype == torch.uint8 or call.target.base.endswith("_aa"))


DIFFERENCES = (
    Difference(
        "quantize_* choose_qparams*",
        "NaN quantizes to `quant_min`, and counts for nothing in choosing a range. "
        "Int saturates, where PyTorch overflows.",
        _quantizes_beyond_numbers,
    ),
    Difference(
        "native_group_norm native_layer_norm var_mean",
        "The mean of values with an infinity is infinite. In PyTorch, their order may make it NaN.",
        _has_infinity,
    ),
    Difference(
        "upsample_bilinear2d _upsample_bilinear2d_aa",
        "A Byte result may differ by 1, being rounded only once. For Byte or with antialiasing, "
        "PyTorch gives an output of width 1 the weights of its first row throughout.",
        _resizes_to_one_column,
    ),
    Difference(
        "addmm bmm mean mm",
        "A complex infinity or NaN spoils other parts of the result than in PyTorch.",
        _has_complex_infinity,
    ),
    Difference(
        "div floor_divide fmod remainder",
        "An integer divided by 0 is always an error, and the least one divided by -1 wraps.",
        _divides_badly,
    ),
    Difference(
        "aten::add.* sub rsub fmod remainder",
        "Where the quotient, or the product with `alpha`, overflows, either side may give NaN.",
        _overflows_on_the_way,
    ),
    Difference(
        "pow.Tensor_Scalar_out",
        "-0 and -inf to the power ±0.5 follow C's `pow`, as they do for a tensor of exponents.",
        _takes_root_of_negative,
    ),
)


def covers(call):
    return any(
        difference.covers(call)
        for difference in DIFFERENCES
        if any(is_named(call.target.name, pattern) for pattern in difference.operators.split())
    )
