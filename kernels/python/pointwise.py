"""The pointwise table: the arithmetic of each pointwise operator, written once.

A function takes the operator's inputs in schema order and gives its result. It never sees a 16-bit
float, since its callers widen those to float32. `pointwise: NAME` in operator YAML makes standalone
kernels from it, and fused kernels call it.
"""

import edgekern
import edgekern.language as tl
from edgekern.language.extra import libdevice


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
def tanh(x):
    return libdevice.tanh(x)


@edgekern.jit
def gelu(x):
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
