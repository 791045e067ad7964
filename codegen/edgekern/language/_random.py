"""Counter-based random numbers: Philox 4x32, giving the same streams as Triton's."""

from __future__ import annotations

import math
from typing import Any

from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType
from edgekern.language._builtin import Builtin, Context, as_int
from edgekern.language._convert import as_tensor, broadcast_all, convert, dtype_of
from edgekern.language._faults import fault
from edgekern.language._operators import add, bit_xor, compare, invert, maximum, mul, select
from edgekern.language._operators import shift_right as shift
from edgekern.language._values import describe
from edgekern.language.math import cos, log, sin, sqrt, umulhi

_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROUNDS, _MOST_ROUNDS = 10, 64
# The largest float32 that keeps (2**31 - 1) * scale below 1.
_UNIT_SCALE = 4.6566127342e-10


def _words(b: Context, value: Any, what: str, *, extend_sign: bool) -> list[Value]:
    """The lower and upper 32 bits."""
    if dtype_of(value).is_float:
        raise fault(f"the {what} must be an integer, not {describe(value)}")
    tile = as_tensor(b, value)
    if not extend_sign and dtype_of(tile).bits <= 32:
        return [convert(b, tile, DType.UINT32), b.constant(0, DType.UINT32)]
    wide = convert(b, tile, DType.UINT64)
    return [convert(b, half, DType.UINT32) for half in (wide, shift(b, wide, 32))]


@Builtin
def randint4x(b: Context, seed: Any, offset: Any, n_rounds: Any = _ROUNDS) -> tuple[Value, ...]:
    rounds = as_int(n_rounds, "n_rounds")
    if not 0 <= rounds <= _MOST_ROUNDS:
        raise fault(f"n_rounds must be from 0 to {_MOST_ROUNDS}")
    key = _words(b, seed, "seed", extend_sign=True)
    state = _words(b, offset, "offset", extend_sign=False) + [b.constant(0, DType.UINT32)] * 2
    for _ in range(rounds):
        (high0, low0), (high1, low1) = (
            (umulhi.lower(b, word, multiplier), mul(b, word, multiplier))
            for word, multiplier in zip(state[::2], _MULTIPLIERS, strict=True)
        )
        first = bit_xor(b, bit_xor(b, high1, state[1]), key[0])
        third = bit_xor(b, bit_xor(b, high0, state[3]), key[1])
        state = [first, low1, third, low0]
        key = [add(b, word, step) for word, step in zip(key, _KEY_STEPS, strict=True)]
    return tuple(broadcast_all(b, *state))


def _uniform(b: Context, word: Value) -> Value:
    signed = convert(b, word, DType.INT32)
    magnitude = select(b, compare(b, Opcode.LT, signed, 0), invert(b, signed), signed)
    return mul(b, magnitude, _UNIT_SCALE)


@Builtin
def rand4x(b: Context, seed: Any, offsets: Any, n_rounds: Any = _ROUNDS) -> tuple[Value, ...]:
    return tuple(_uniform(b, word) for word in randint4x.lower(b, seed, offsets, n_rounds))


@Builtin
def randn4x(b: Context, seed: Any, offset: Any, n_rounds: Any = _ROUNDS) -> tuple[Value, ...]:
    """By the Box-Muller transform."""
    uniform = rand4x.lower(b, seed, offset, n_rounds)
    normal = []
    for first, second in (uniform[:2], uniform[2:]):
        radius = sqrt.lower(b, mul(b, -2.0, log.lower(b, maximum.lower(b, 1e-7, first))))
        angle = mul(b, math.tau, second)
        normal += [mul(b, radius, wave.lower(b, angle)) for wave in (cos, sin)]
    return tuple(normal)


def _first_of(four: Builtin) -> Builtin:
    def lower(b: Context, seed: Any, offset: Any, n_rounds: Any = _ROUNDS) -> Any:
        return four.lower(b, seed, offset, n_rounds)[0]

    return Builtin(lower, four.__name__.removesuffix("4x"))


randint, rand, randn = map(_first_of, (randint4x, rand4x, randn4x))
