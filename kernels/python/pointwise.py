"""The pointwise table: the arithmetic of each pointwise operator, written once.

A function takes the operator's inputs in schema order and gives its result. Its operands have one
dtype: int1, int32, int64, float32 or float64. A complex one is a pair of floats. `pointwise: NAME`
in operator YAML makes standalone kernels from it, and fused kernels call it.
"""

import complex_numbers
import edgekern
import edgekern.language as tl
from edgekern.language.extra import libdevice

# Arithmetic


@edgekern.jit
def add(x, y, alpha):
    if isinstance(x, tuple):
        return x[0] + alpha * y[0], x[1] + alpha * y[1]
    return x | (alpha & y) if x.dtype == tl.int1 else x + alpha * y


@edgekern.jit
def sub(x, y, alpha):
    return add(x, y, neg(alpha))


@edgekern.jit
def rsub(x, y, alpha):
    return sub(y, x, alpha)


@edgekern.jit
def mul(x, y):
    return complex_numbers.product(x, y) if isinstance(x, tuple) else x * y


@edgekern.jit
def div(x, y, rounding_mode=None):
    if rounding_mode == "floor":
        return floor_divide(x, y)
    if rounding_mode == "trunc":
        return trunc(x / y) if x.dtype.is_floating() else x // _divisor(y)
    return complex_numbers.quotient(x, y) if isinstance(x, tuple) else x / y


@edgekern.jit
def _divisor(y):
    if not y.dtype.is_floating():
        tl.device_assert(y != 0, "integer division by zero")
    return y


@edgekern.jit
def _has_other_sign(rest, y):
    return (rest != 0) & ((rest < 0) != (y < 0))


@edgekern.jit
def floor_divide(x, y):
    rest = fmod(x, y)
    if not x.dtype.is_floating():
        return x // y - _has_other_sign(rest, y).to(x.dtype)
    # Rounding x / y down would be one too high where that quotient was rounded up.
    whole = (x - rest) / y - _has_other_sign(rest, y).to(x.dtype)
    whole = tl.floor(whole) + (whole - tl.floor(whole) > 0.5).to(x.dtype)
    return tl.where(y == 0, x / y, libdevice.copysign(whole, x / y))


@edgekern.jit
def fmod(x, y):
    return x % _divisor(y)


@edgekern.jit
def remainder(x, y):
    rest = fmod(x, y)
    return tl.where(_has_other_sign(rest, y), rest + y, rest)


@edgekern.jit
def pow(x, y):
    if x.dtype.is_floating():
        return libdevice.pow(x, y)
    if x.dtype == tl.int1:
        return x | ~y
    # A negative power is a fraction, unless it is one of 1 or -1.
    result = ((y >= 0) | (x == 1) | (x == -1)).to(x.dtype)
    bits = tl.where(y < 0, y & 1, y)
    while (tl.max(bits) if bits.shape else bits) > 0:
        result = tl.where((bits & 1) != 0, result * x, result)
        x, bits = x * x, bits >> 1
    return result


@edgekern.jit
def reciprocal(x):
    return complex_numbers.quotient((1.0, 0.0), x) if isinstance(x, tuple) else 1 / x


@edgekern.jit
def neg(x):
    if isinstance(x, tuple):
        return neg(x[0]), neg(x[1])
    # The language's -x is 0 - x, which never gives -0.0.
    return x * -1.0 if x.dtype.is_floating() else -x


@edgekern.jit
def conj(x):
    return (x[0], neg(x[1])) if isinstance(x, tuple) else x


@edgekern.jit
def abs(x):
    return complex_numbers.magnitude(x) if isinstance(x, tuple) else tl.abs(x)


@edgekern.jit
def sign(x):
    return x if x.dtype == tl.int1 else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


# Rounding


@edgekern.jit
def ceil(x):
    return tl.ceil(x) if x.dtype.is_floating() else x


@edgekern.jit
def floor(x):
    return tl.floor(x) if x.dtype.is_floating() else x


@edgekern.jit
def round(x):
    return libdevice.rint(x) if x.dtype.is_floating() else x


@edgekern.jit
def trunc(x):
    return libdevice.trunc(x) if x.dtype.is_floating() else x


# Comparison and choice


@edgekern.jit
def eq(x, y):
    return (x[0] == y[0]) & (x[1] == y[1]) if isinstance(x, tuple) else x == y


@edgekern.jit
def ne(x, y):
    return ~eq(x, y)


@edgekern.jit
def lt(x, y):
    return x < y


@edgekern.jit
def le(x, y):
    return x <= y


@edgekern.jit
def gt(x, y):
    return x > y


@edgekern.jit
def ge(x, y):
    return x >= y


@edgekern.jit
def isnan(x):
    return isnan(x[0]) | isnan(x[1]) if isinstance(x, tuple) else x != x


@edgekern.jit
def isinf(x):
    return isinf(x[0]) | isinf(x[1]) if isinstance(x, tuple) else libdevice.isinf(x)


@edgekern.jit
def maximum(x, y):
    return tl.maximum(x, y, propagate_nan=tl.PropagateNan.ALL)


@edgekern.jit
def minimum(x, y):
    return tl.minimum(x, y, propagate_nan=tl.PropagateNan.ALL)


@edgekern.jit
def clamp(x, low, high):
    if low is not None:
        x = maximum(x, low)
    return x if high is None else minimum(x, high)


@edgekern.jit
def where(condition, x, y):
    if isinstance(x, tuple):
        return tl.where(condition, x[0], y[0]), tl.where(condition, x[1], y[1])
    return tl.where(condition, x, y)


@edgekern.jit
def masked_fill(x, mask, value):
    return where(mask, (value, 0.0) if isinstance(x, tuple) else value, x)


# Bits. On bools, these are the logical operators.


@edgekern.jit
def bitwise_and(x, y):
    return x & y


@edgekern.jit
def bitwise_or(x, y):
    return x | y


@edgekern.jit
def bitwise_xor(x, y):
    return x ^ y


@edgekern.jit
def bitwise_not(x):
    return ~x


@edgekern.jit
def _is_within_width(count):
    return (count >= 0) & (count < count.dtype.primitive_bitwidth)


@edgekern.jit
def left_shift(x, count):
    return tl.where(_is_within_width(count), x << count, 0)


@edgekern.jit
def right_shift(x, count):
    return x >> tl.where(_is_within_width(count), count, x.dtype.primitive_bitwidth - 1)


# Elementary functions


@edgekern.jit
def exp(x):
    return complex_numbers.exp(x) if isinstance(x, tuple) else tl.exp(x)


@edgekern.jit
def log(x):
    return complex_numbers.log(x) if isinstance(x, tuple) else tl.log(x)


@edgekern.jit
def sqrt(x):
    return complex_numbers.sqrt(x) if isinstance(x, tuple) else tl.sqrt(x)


@edgekern.jit
def sin(x):
    return complex_numbers.sin(x) if isinstance(x, tuple) else tl.sin(x)


@edgekern.jit
def cos(x):
    return complex_numbers.cos(x) if isinstance(x, tuple) else tl.cos(x)


@edgekern.jit
def expm1(x):
    return libdevice.expm1(x)


@edgekern.jit
def log2(x):
    return libdevice.log2(x)


@edgekern.jit
def log10(x):
    return libdevice.log10(x)


@edgekern.jit
def log1p(x):
    return libdevice.log1p(x)


@edgekern.jit
def rsqrt(x):
    return libdevice.rsqrt(x)


@edgekern.jit
def erf(x):
    return libdevice.erf(x)


@edgekern.jit
def tan(x):
    return libdevice.tan(x)


@edgekern.jit
def asin(x):
    return libdevice.asin(x)


@edgekern.jit
def acos(x):
    return libdevice.acos(x)


@edgekern.jit
def atan(x):
    return libdevice.atan(x)


@edgekern.jit
def atan2(y, x):
    return libdevice.atan2(y, x)


@edgekern.jit
def sinh(x):
    return libdevice.sinh(x)


@edgekern.jit
def cosh(x):
    return libdevice.cosh(x)


@edgekern.jit
def tanh(x):
    return libdevice.tanh(x)


@edgekern.jit
def asinh(x):
    return libdevice.asinh(x)


@edgekern.jit
def acosh(x):
    return libdevice.acosh(x)


@edgekern.jit
def atanh(x):
    return libdevice.atanh(x)


# Activations


@edgekern.jit
def relu(x):
    # Unlike tl.maximum, this keeps a NaN.
    return tl.where(x < 0, 0, x)


@edgekern.jit
def sigmoid(x):
    return 1 / (1 + tl.exp(-x))


@edgekern.jit
def silu(x):
    return x / (1 + tl.exp(-x))


@edgekern.jit
def gelu(x, approximate="none"):
    if approximate == "tanh":
        return gelu_tanh(x)
    return gelu_erf(x)


@edgekern.jit
def gelu_erf(x):
    if x.dtype == tl.float64:
        return 0.5 * x * libdevice.erfc(x * -0.7071067811865476)
    # 1 + erf would cancel for a negative x. This is the normal distribution's tail, by
    # Abramowitz and Stegun's formula 7.1.26.
    t = 1 / (1 + 0.3275911 * 0.70710678 * tl.abs(x))
    series = (1.061405429 * t - 1.453152027) * t + 1.421413741
    series = (series * t - 0.284496736) * t + 0.254829592
    tail = 0.5 * t * series * tl.exp(-0.5 * x * x)
    return x * tl.where(x < 0, tail, 1 - tail)


@edgekern.jit
def gelu_tanh(x):
    # (1 + tanh(u)) / 2 is sigmoid(2 u), which is quicker and does not cancel for a negative u.
    return x / (1 + tl.exp(x * (-1.5957691216057308 - 0.07135481627260025 * x * x)))


@edgekern.jit
def leaky_relu(x, slope):
    return tl.where(x > 0, x, x * slope)


@edgekern.jit
def elu(x, alpha, scale, input_scale):
    return tl.where(x < 0, libdevice.expm1(x * input_scale) * (alpha * scale), x * scale)


@edgekern.jit
def glu(x, gate):
    return x * sigmoid(gate)


@edgekern.jit
def logit(x, eps):
    if eps is not None:
        limited = tl.where(x < eps, eps, tl.where(x > 1 - eps, 1 - eps, x))
        x = tl.where(eps < 0, x, limited)
    return tl.log(x / (1 - x))
