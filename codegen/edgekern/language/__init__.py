"""The kernel language, under Triton's names: `import edgekern.language as tl`.

Its functions can be called only in a kernel. See docs/language.md.
"""

import builtins as _builtins
import sys as _sys

from edgekern.ir.ops import Value as tensor
from edgekern.language import _builtin, _operators, extra, math
from edgekern.language._block_pointers import advance, make_block_ptr
from edgekern.language._casts import cast
from edgekern.language._directives import (
    assume,
    async_task,
    condition,
    debug_barrier,
    device_assert,
    device_print,
    max_constancy,
    max_contiguous,
    multiple_of,
    static_assert,
    static_print,
    static_range,
)
from edgekern.language._directives import range_ as range
from edgekern.language._dot import dot
from edgekern.language._memory import (
    atomic_add,
    atomic_and,
    atomic_cas,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_xchg,
    atomic_xor,
    load,
    store,
)
from edgekern.language._operators import PropagateNan, cdiv, clamp, maximum, minimum, swizzle2d
from edgekern.language._random import rand, rand4x, randint, randint4x, randn, randn4x
from edgekern.language._reductions import (
    argmax,
    argmin,
    associative_scan,
    cumprod,
    cumsum,
    reduce,
    reduce_or,
    softmax,
    sort,
    xor_sum,
)
from edgekern.language._reductions import max_ as max
from edgekern.language._reductions import min_ as min
from edgekern.language._reductions import sum_ as sum
from edgekern.language._selection import gather, histogram, topk
from edgekern.language._shapes import (
    arange,
    broadcast,
    broadcast_to,
    cat,
    expand_dims,
    flip,
    full,
    interleave,
    join,
    num_programs,
    permute,
    program_id,
    ravel,
    reshape,
    split,
    trans,
    zeros,
    zeros_like,
)
from edgekern.language._types import (
    block_type,
    const,
    dtype,
    get_int_dtype,
    pointer_type,
    tensor_descriptor,
)
from edgekern.language._values import constexpr
from edgekern.language.math import (
    abs,
    ceil,
    cos,
    div_rn,
    erf,
    exp,
    exp2,
    fdiv,
    floor,
    fma,
    log,
    log2,
    rsqrt,
    sigmoid,
    sin,
    sqrt,
    sqrt_rn,
    umulhi,
)

__all__ = [
    "TRITON_MAX_TENSOR_NUMEL",
    "PropagateNan",
    "abs",
    "add",
    "advance",
    "arange",
    "argmax",
    "argmin",
    "associative_scan",
    "assume",
    "async_task",
    "atomic_add",
    "atomic_and",
    "atomic_cas",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_xchg",
    "atomic_xor",
    "bfloat16",
    "block_type",
    "broadcast",
    "broadcast_to",
    "cast",
    "cat",
    "cdiv",
    "ceil",
    "clamp",
    "condition",
    "const",
    "constexpr",
    "cos",
    "cumprod",
    "cumsum",
    "debug_barrier",
    "device_assert",
    "device_print",
    "div_rn",
    "dot",
    "dtype",
    "erf",
    "exp",
    "exp2",
    "expand_dims",
    "extra",
    "fdiv",
    "flip",
    "float8e4b8",
    "float8e4b15",
    "float8e4nv",
    "float8e5",
    "float8e5b16",
    "float16",
    "float32",
    "float64",
    "floor",
    "fma",
    "full",
    "gather",
    "get_int_dtype",
    "histogram",
    "int1",
    "int8",
    "int16",
    "int32",
    "int64",
    "interleave",
    "join",
    "load",
    "log",
    "log2",
    "make_block_ptr",
    "math",
    "max",
    "max_constancy",
    "max_contiguous",
    "maximum",
    "min",
    "minimum",
    "mul",
    "multiple_of",
    "num_programs",
    "permute",
    "pi32_t",
    "pointer_type",
    "program_id",
    "rand",
    "rand4x",
    "randint",
    "randint4x",
    "randn",
    "randn4x",
    "range",
    "ravel",
    "reduce",
    "reduce_or",
    "reshape",
    "rsqrt",
    "sigmoid",
    "sin",
    "softmax",
    "sort",
    "split",
    "sqrt",
    "sqrt_rn",
    "static_assert",
    "static_print",
    "static_range",
    "store",
    "sub",
    "sum",
    "swizzle2d",
    "tensor",
    "tensor_descriptor",
    "topk",
    "trans",
    "tuple",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "umulhi",
    "view",
    "void",
    "where",
    "xor_sum",
    "zeros",
    "zeros_like",
]  # fmt: skip

int1 = dtype("int1")
int8, int16, int32, int64 = map(dtype, ("int8", "int16", "int32", "int64"))
uint8, uint16, uint32, uint64 = map(dtype, ("uint8", "uint16", "uint32", "uint64"))
float16, bfloat16, float32, float64 = map(dtype, ("fp16", "bf16", "fp32", "fp64"))
float8e4nv, float8e4b8, float8e4b15 = map(dtype, ("fp8e4nv", "fp8e4b8", "fp8e4b15"))
float8e5, float8e5b16 = map(dtype, ("fp8e5", "fp8e5b16"))
void = dtype("void")
pi32_t = pointer_type(int32)
tuple: type = _builtins.tuple

add = _builtin.Builtin(_operators.add)
sub = _builtin.Builtin(_operators.sub)
mul = _builtin.Builtin(_operators.mul)
where = _builtin.Builtin(_operators.select, "where")
view = reshape
# Triton spreads its functions over these modules.
core = standard = random = _sys.modules[__name__]

TRITON_MAX_TENSOR_NUMEL = _builtin.MAX_ELEMENTS

_REFUSED = (
    "bitonic_merge", "dot_scaled", "inline_asm_elementwise",
    "load_tensor_descriptor", "make_tensor_descriptor", "map_elementwise", "pair_uniform_to_normal",
    "philox", "philox_impl", "store_tensor_descriptor", "uint_to_uniform_float",
)  # fmt: skip


def __getattr__(name: str) -> _builtin.Builtin:
    if name in _REFUSED:
        return _builtin.refused(f"tl.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
