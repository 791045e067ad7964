"""The kernels that apply a pointwise function to one line of elements."""

# mypy: ignore-errors
# This is the kernel language, which Python's types do not describe.

import edgekern.language as tl
from edgekern.frontend.decorators import jit


@jit
def _load(pointers):
    """A function sees bytes as int32."""
    element: tl.constexpr = pointers.dtype.element_ty
    return tl.load(pointers).to(tl.int32 if element in (tl.int8, tl.uint8) else element)


@jit
def _read(source, start, BLOCK: tl.constexpr, IS_COMPLEX: tl.constexpr):
    """`source` is an operand's pointer and step, a number's pointer, or a compile-time value."""
    if len(source) == 1:
        return _load(source[0])
    pointer, step = source
    if IS_COMPLEX and pointer.dtype.element_ty.is_floating():
        first = pointer + start * step * 2
        if BLOCK > 1:
            return tl.split(tl.reshape(tl.load(first + tl.arange(0, 2 * BLOCK)), [BLOCK, 2]))
        return tl.load(first + tl.arange(0, 1)), tl.load(first + tl.arange(1, 2))
    return _load(pointer + start * step + tl.arange(0, BLOCK))


@jit
def _write(out, offsets, value, COMPUTE: tl.constexpr):
    """The host reads the result's dtype off this store."""
    if value.dtype == tl.int1 or tl.int1 == COMPUTE:
        tl.store(out + offsets, (value != 0 if value.dtype != tl.int1 else value).to(tl.int8))
    else:
        tl.store(out.to(tl.pointer_type(COMPUTE)) + offsets, value.to(COMPUTE))


@jit
def _write_pairs(out, first, parts, COMPUTE: tl.constexpr, BLOCK: tl.constexpr):
    if BLOCK > 1:
        real = tl.broadcast_to(parts[0].to(COMPUTE), [BLOCK])
        pairs = tl.join(real, tl.broadcast_to(parts[1].to(COMPUTE), [BLOCK]))
        _write(out, first + tl.arange(0, 2 * BLOCK), tl.reshape(pairs, [2 * BLOCK]), COMPUTE)
    else:
        _write(out, first + tl.arange(0, 1), parts[0], COMPUTE)
        _write(out, first + tl.arange(1, 2), parts[1], COMPUTE)


@jit
def map_line(
    out, count, sources, FUNCTION: tl.constexpr, COMPUTE: tl.constexpr, BLOCK: tl.constexpr,
    IS_COMPLEX: tl.constexpr,
):  # fmt: skip
    """kernels/tile/line.h describes what this gets."""
    for start in range(0, count.to(tl.int64), BLOCK):
        result = FUNCTION(
            *[_read(s, start, BLOCK, IS_COMPLEX) if isinstance(s, tuple) else s for s in sources]
        )
        if isinstance(result, tuple):
            tl.static_assert(IS_COMPLEX, "only complex operands may give a pair")
            _write_pairs(out, 2 * start, result, COMPUTE, BLOCK)
        elif result.dtype.is_floating() and not COMPUTE.is_floating():
            _write(out, start + tl.arange(0, BLOCK), result, tl.float32)
        else:
            _write(out, start + tl.arange(0, BLOCK), result, COMPUTE)


@jit
def map_floats(out, count, values, FUNCTION: tl.constexpr):
    """For any `count`."""
    for start in range(0, count, 1024):
        offsets = start + tl.arange(0, 1024)
        mask = offsets < count
        tl.store(out + offsets, FUNCTION(tl.load(values + offsets, mask=mask)), mask=mask)


@jit
def map_one(out, operands, FUNCTION: tl.constexpr):
    """The model compiler reads the function's arithmetic off this."""
    tl.store(out, FUNCTION(*operands))
