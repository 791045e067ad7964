"""What an elementwise operation or an atomic can compute.

Integers wrap. A float operation gives a result of its own dtype, rounded to nearest. Nothing traps.
"""

from enum import Enum


class Opcode(Enum):
    """Operands and result have one dtype, unless a comment says otherwise."""

    # Of integers and floats.
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    # For integers, these truncate. A zero divisor gives an unspecified value.
    DIV = "div"
    # With the sign of the dividend, for floats too.
    REM = "rem"
    NEG = "neg"
    ABS = "abs"
    # These ignore an operand that is NaN.
    MIN = "min"
    MAX = "max"

    # Of integers and bools.
    AND = "and"
    OR = "or"
    XOR = "xor"
    NOT = "not"

    # Of integers. A shift by the width or more is unspecified. SHR is arithmetic if signed.
    SHL = "shl"
    SHR = "shr"
    # The upper half of the product of two unsigned 32- or 64-bit integers.
    MULHI = "mulhi"

    # Of integers and floats, giving a bool. With a NaN, only NE holds.
    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LE = "le"
    GT = "gt"
    GE = "ge"

    # (bool, if true, if false), of any element type, pointers too.
    SELECT = "select"
    # (pointer, integer of any dtype): moves by that many elements.
    ADD_POINTER = "add_pointer"
    # Between any two dtypes. To a bool is `!= 0`; float to integer truncates, and is unspecified
    # out of range. A pointer converts to another pointer, and to or from a 64-bit integer.
    CAST = "cast"
    # Between dtypes of one width.
    BITCAST = "bitcast"

    # Of floats. These two give NaN if an operand is NaN.
    MIN_NAN = "min_nan"
    MAX_NAN = "max_nan"
    FMA = "fma"
    SQRT = "sqrt"
    RSQRT = "rsqrt"
    FLOOR = "floor"
    CEIL = "ceil"
    TRUNC = "trunc"
    # To the nearest integer: ties to even, and ties away from zero.
    RINT = "rint"
    ROUND = "round"
    EXP = "exp"
    EXP2 = "exp2"
    EXPM1 = "expm1"
    LOG = "log"
    LOG2 = "log2"
    LOG10 = "log10"
    LOG1P = "log1p"
    POW = "pow"
    CBRT = "cbrt"
    HYPOT = "hypot"
    COPYSIGN = "copysign"
    SIN = "sin"
    COS = "cos"
    TAN = "tan"
    ASIN = "asin"
    ACOS = "acos"
    ATAN = "atan"
    ATAN2 = "atan2"
    SINH = "sinh"
    COSH = "cosh"
    TANH = "tanh"
    ASINH = "asinh"
    ACOSH = "acosh"
    ATANH = "atanh"
    ERF = "erf"
    ERFC = "erfc"
    LGAMMA = "lgamma"


class AtomicKind(Enum):
    ADD = "add"
    MIN = "min"
    MAX = "max"
    AND = "and"
    OR = "or"
    XOR = "xor"
    EXCHANGE = "exchange"
