"""The integers that stand for a layer's scales. kernels/model/integer/arithmetic.h applies them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import frexp

import numpy as np

from edgekern.graph.values import Array

LOWEST, HIGHEST = -128, 127

# Bits after the point. An offset is rounded to so many, which moves a result by 1/32 step at most.
_LEAST_SHIFT, _MOST_SHIFT = 4, 8
# With fewer, the rounding of a 16-bit multiplier could move a sum by half a step.
_LEAST_ADD_SHIFT, _MOST_ADD_SHIFT = 9, 20
_HALF_RANGE = 1 << 30


@dataclass(frozen=True)
class Quantization:
    """The int8 `q` stands for (q - zero) * scale. A uint8 is held as the int8 that is 128 less."""

    scale: float
    zero: int
    low: int = LOWEST
    high: int = HIGHEST

    @property
    def inverse(self) -> np.float32:
        return np.float32(1 / self.scale)

    def codes(self, reals: Array | float) -> Array:
        """As PyTorch rounds. NaN gives `low`."""
        with np.errstate(all="ignore"):
            rounded = np.rint(np.asarray(reals, np.float32) * self.inverse) + self.zero
        return np.asarray(np.fmin(np.fmax(rounded, self.low), self.high), np.int8)

    def reals(self, codes: Array) -> Array:
        steps = codes.astype(np.float32) - np.float32(self.zero)
        return np.asarray(steps * np.float32(self.scale))

    def clamped(self, least: float, most: float) -> Quantization:
        """Gives the codes that this one gives after a clamp."""
        high = int(self.codes(most))
        return replace(self, low=min(int(self.codes(least)), high), high=high)


@dataclass(frozen=True, eq=False)
class Requantization:
    """y = clamp((((sum << left) * multiplier >> 32) + offset) >> right, low, high)

    Nothing in it overflows an int32 but the product. Both shifts round down.
    """

    # int32, for each channel. A multiplier is even, so that a doubling multiply can take half of
    # it. An offset holds the bias, both zero points and the rounding.
    multipliers: Array
    offsets: Array
    # Unless a scale is unusually large, `left` is 0. `right` is from 4 to 8.
    left: int
    right: int
    low: int
    high: int

    @property
    def pairs(self) -> Array:
        """As an array of `Rescale`."""
        return np.stack([self.multipliers, self.offsets], axis=-1)


def requantization(
    factors: Array, addends: Array, largest_sum: int, output: Quantization
) -> Requantization | None:
    """For the real numbers sum * factors + addends. None if 32 bits are too few."""
    factors, addends = factors / output.scale, addends / output.scale + output.zero + 0.5
    if not (np.isfinite(factors).all() and np.isfinite(addends).all()):
        return None
    room = -frexp(float(np.abs(factors).max()))[1] - 1
    right = min(max(room, _LEAST_SHIFT), _MOST_SHIFT)
    left = max(right - room, 0)
    if max(largest_sum, 1) << left >= _HALF_RANGE:
        return None
    halves = np.clip(
        np.rint(factors * 2.0 ** (31 + right - left)), 1 - _HALF_RANGE, _HALF_RANGE - 1
    )
    # An offset beyond these bounds saturates the result either way.
    offsets = np.clip(np.rint(addends * 2.0**right), -_HALF_RANGE, _HALF_RANGE)
    multipliers = 2 * halves.astype(np.int32)
    return Requantization(
        multipliers, offsets.astype(np.int32), left, right, output.low, output.high
    )


@dataclass(frozen=True)
class Addition:
    """y = clamp((a * first + b * second + offset) >> right, low, high)"""

    # Each fits an int16.
    first: int
    second: int
    offset: int
    right: int
    low: int
    high: int


def addition(
    a: Quantization, b: Quantization, alpha: float, output: Quantization
) -> Addition | None:
    """For a + alpha * b. None if the output's scale is far finer than an operand's."""
    factors = a.scale / output.scale, alpha * b.scale / output.scale
    right = min(_int16_shift(max(map(abs, factors))), _MOST_ADD_SHIFT)
    if right < _LEAST_ADD_SHIFT:
        return None
    first, second = (round(factor * 2**right) for factor in factors)
    offset = ((2 * output.zero + 1) << (right - 1)) - first * a.zero - second * b.zero
    return Addition(first, second, offset, right, output.low, output.high)


def product_factor(
    a: Quantization, b: Quantization, output: Quantization
) -> tuple[int, int] | None:
    """An int16 and a right shift, which take a product of the operands to the output's scale."""
    factor = a.scale * b.scale / output.scale
    right = min(_int16_shift(factor), 31)
    return (round(factor * 2**right), right) if right >= 1 else None


def _int16_shift(factor: float) -> int:
    """The most bits after the point with which it rounds to an int16."""
    return 15 - frexp(factor * (1 + 2**-14))[1]
