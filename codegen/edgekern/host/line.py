"""The kernel that applies a pointwise function to one line of elements."""

# mypy: ignore-errors
# This is the kernel language, which Python's types do not describe.

import edgekern.language as tl
from edgekern.frontend.decorators import jit


@jit
def _operand(value, offsets, mask):
    if value is not None and value.dtype.is_ptr():
        loaded = tl.load(value + offsets, mask=mask)
        if loaded.dtype.is_fp16() or loaded.dtype.is_bf16():
            return loaded.to(tl.float32)
        return loaded
    return value


@jit
def map_line(out, count, operands, FUNCTION: tl.constexpr, BLOCK: tl.constexpr):
    for start in range(0, count, BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        mask = offsets < count
        result = FUNCTION(*[_operand(operand, offsets, mask) for operand in operands])
        tl.store(out + offsets, result, mask=mask)
