"""Rotary position embedding: turns each pair of a row's elements by an angle of its own."""

import edgekern
import edgekern.language as tl
from rows import broadcast_strides, require_contiguous, row_grid

BLOCK = tl.constexpr(256)
# Rows are short, so a program takes several.
ROWS = tl.constexpr(512)


@edgekern.jit
def rotate(x, cos, sin, out, i, pairs, INTERLEAVED: tl.constexpr):
    first, second = (2 * i, 2 * i + 1) if INTERLEAVED else (i, pairs + i)
    c = tl.load(cos + i, mask=i < pairs).to(tl.float32)
    s = tl.load(sin + i, mask=i < pairs).to(tl.float32)
    a = tl.load(x + first, mask=i < pairs).to(tl.float32)
    b = tl.load(x + second, mask=i < pairs).to(tl.float32)
    tl.store(out + first, a * c - b * s, mask=i < pairs)
    tl.store(out + second, b * c + a * s, mask=i < pairs)


@edgekern.jit
def rope_kernel(x, cos, sin, out, rows, pairs, strides, INTERLEAVED: tl.constexpr):
    # Neighbouring programs take the same positions of different heads, and so share angles.
    middle, outer = tl.program_id(0).to(tl.int64), tl.program_id(2).to(tl.int64)
    first_row = tl.program_id(1).to(tl.int64) * ROWS
    plane = (outer * tl.num_programs(0) + middle) * rows
    table = middle * strides[1] + outer * strides[2]
    for start in range(0, pairs, BLOCK):
        i = start + tl.arange(0, BLOCK)
        for row in range(first_row, tl.minimum(first_row + ROWS, rows)):
            place, angles = (plane + row) * pairs * 2, table + row * strides[0]
            rotate(x + place, cos + angles, sin + angles, out + place, i, pairs, INTERLEAVED)


def rope(x, cos, sin, interleaved, *, out):
    assert sin.shape == cos.shape, "sin must have the shape of cos"
    strides = broadcast_strides(cos, x.shape)
    pairs = cos.shape[-1]
    assert x.shape[-1] == 2 * pairs, "the rows of cos must be half as long as those of x"
    out.resize_(x.shape)
    require_contiguous(x, sin, out)
    rows, middle, outer = row_grid(x)
    grid = middle, edgekern.cdiv(rows, ROWS.value), outer
    rope_kernel[grid](x, cos, sin, out, rows, pairs, strides, interleaved)
    return out
