"""Whether an integer can be negative. `%` and `//` keep runs of neighbours whole only if not."""

from __future__ import annotations

from enum import IntEnum

from edgekern.ir.opcodes import Opcode


class Negative(IntEnum):
    NEVER = 0
    # A quotient by a difference. A matmul that groups its programs has one in each address, so it
    # is taken not to be negative, and the program traps if that is relied on and wrong.
    UNLIKELY = 1
    # It is made of what is not negative and of constants, but may be a difference.
    BY_SUBTRACTION = 2
    MAYBE = 3

    @staticmethod
    def of(constant: int) -> Negative:
        return Negative.BY_SUBTRACTION if constant < 0 else Negative.NEVER


def negative_result(opcode: Opcode, a: Negative, b: Negative, b_is_constant: bool) -> Negative:
    """For integers that do not wrap. With one operand, `b` is `a`."""
    match opcode:
        case Opcode.DIV if b is Negative.BY_SUBTRACTION and not b_is_constant:
            return max(a, Negative.UNLIKELY)
        case Opcode.ADD | Opcode.MUL | Opcode.DIV | Opcode.MIN | Opcode.OR | Opcode.XOR:
            return max(a, b)
        case Opcode.SUB | Opcode.NEG | Opcode.NOT:
            return max(a, b, Negative.BY_SUBTRACTION)
        case Opcode.CAST | Opcode.REM | Opcode.SHL | Opcode.SHR:
            return a
        case Opcode.MAX | Opcode.AND:
            return min(a, b)
        case Opcode.ABS:
            return Negative.NEVER
    return Negative.MAYBE
