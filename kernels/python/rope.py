"""Rotary position embedding: turns each pair of a row's elements by an angle of its own."""

import edgekern
import edgekern.language as tl
from rows import broadcast_row, broadcast_strides, require_contiguous, row_grid, row_number

BLOCK = tl.constexpr(128)


@edgekern.jit
def rope_kernel(
    x, cos, sin, out, pairs, inner_stride, middle_stride, outer_stride, INTERLEAVED: tl.constexpr
):
    x += row_number() * pairs * 2
    out += row_number() * pairs * 2
    angles = broadcast_row(inner_stride, middle_stride, outer_stride)
    for start in range(0, pairs, BLOCK):
        i = start + tl.arange(0, BLOCK)
        first, second = (2 * i, 2 * i + 1) if INTERLEAVED else (i, pairs + i)
        c = tl.load(cos + angles + i, mask=i < pairs).to(tl.float32)
        s = tl.load(sin + angles + i, mask=i < pairs).to(tl.float32)
        a = tl.load(x + first, mask=i < pairs).to(tl.float32)
        b = tl.load(x + second, mask=i < pairs).to(tl.float32)
        tl.store(out + first, a * c - b * s, mask=i < pairs)
        tl.store(out + second, b * c + a * s, mask=i < pairs)


def rope(x, cos, sin, interleaved, *, out):
    assert sin.shape == cos.shape, "sin must have the shape of cos"
    strides = broadcast_strides(cos, x.shape)
    pairs = cos.shape[-1]
    assert x.shape[-1] == 2 * pairs, "the rows of cos must be half as long as those of x"
    out.resize_(x.shape)
    require_contiguous(x, sin, out)
    rope_kernel[row_grid(x)](x, cos, sin, out, pairs, *strides, interleaved)
    return out
