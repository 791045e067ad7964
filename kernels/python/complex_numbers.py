"""Arithmetic on complex numbers, which are pairs of a real and an imaginary part."""

import edgekern
import edgekern.language as tl
from edgekern.language.extra import libdevice


@edgekern.jit
def product(x, y):
    return x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]


@edgekern.jit
def quotient(x, y):
    """By Smith's method, which scales by the larger part so that no square overflows."""
    is_flat = tl.abs(y[0]) >= tl.abs(y[1])
    large, small = tl.where(is_flat, y[0], y[1]), tl.where(is_flat, y[1], y[0])
    ratio = tl.where(large == 0, small, small / large)
    divisor = tl.where(large == 0, 0, large + small * ratio)
    real = tl.where(is_flat, x[0] + x[1] * ratio, x[0] * ratio + x[1])
    imaginary = tl.where(is_flat, x[1] - x[0] * ratio, x[1] * ratio - x[0])
    return real / divisor, imaginary / divisor


@edgekern.jit
def magnitude(x):
    return libdevice.hypot(x[0], x[1])


@edgekern.jit
def exp(x):
    scale = tl.exp(x[0])
    return scale * tl.cos(x[1]), tl.where(x[1] == 0, x[1], scale * tl.sin(x[1]))


@edgekern.jit
def log(x):
    return tl.log(magnitude(x)), libdevice.atan2(x[1], x[0])


@edgekern.jit
def sin(x):
    return tl.sin(x[0]) * libdevice.cosh(x[1]), tl.cos(x[0]) * libdevice.sinh(x[1])


@edgekern.jit
def cos(x):
    return tl.cos(x[0]) * libdevice.cosh(x[1]), tl.sin(x[0]) * libdevice.sinh(x[1]) * -1.0


@edgekern.jit
def sqrt(x):
    large = tl.sqrt(0.5 * tl.abs(x[0]) + 0.5 * magnitude(x))
    small = tl.where(large == 0, 0, 0.5 * tl.abs(x[1]) / large)
    return tl.where(x[0] < 0, small, large), libdevice.copysign(
        tl.where(x[0] < 0, large, small), x[1]
    )
