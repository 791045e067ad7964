"""Rotary position embedding: turns each pair of a row's elements by an angle of its own."""

import edgekern
import edgekern.language as tl
from rows import broadcast_strides, offset, require_contiguous, row_grid, warps_for

BLOCK = tl.constexpr(256)
# Rows are short, so a program takes several.
ROWS = tl.constexpr(512)
# A GPU takes them side by side instead of in turn.
TILE_ROWS, TILE_PAIRS = tl.constexpr(16), tl.constexpr(64)


@edgekern.jit
def turn(a, b, cos, sin, in_range):
    c = tl.load(cos, mask=in_range).to(tl.float32)
    s = tl.load(sin, mask=in_range).to(tl.float32)
    a, b = a.to(tl.float32), b.to(tl.float32)
    return a * c - b * s, b * c + a * s


@edgekern.jit
def rotate(x, cos, sin, out, i, pairs, INTERLEAVED: tl.constexpr):
    first, second = (2 * i, 2 * i + 1) if INTERLEAVED else (i, pairs + i)
    a, b = tl.load(x + first, mask=i < pairs), tl.load(x + second, mask=i < pairs)
    a, b = turn(a, b, cos + i, sin + i, i < pairs)
    tl.store(out + first, a, mask=i < pairs)
    tl.store(out + second, b, mask=i < pairs)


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


@edgekern.jit
def rope_tile_kernel(x, cos, sin, out, rows, pairs, strides, INTERLEAVED: tl.constexpr):
    parts = tl.cdiv(pairs, TILE_PAIRS)
    start = tl.program_id(0) % parts * TILE_PAIRS
    row = tl.program_id(0) // parts * TILE_ROWS + tl.arange(0, TILE_ROWS)[:, None]
    middle, outer = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)
    place = ((outer * tl.num_programs(1) + middle) * rows + row) * pairs * 2
    i = start + tl.arange(0, TILE_PAIRS)[None, :]
    angles = offset(strides, row, middle, outer) + i
    in_range = (row < rows) & (i < pairs)
    if INTERLEAVED:
        # Whole pairs, since a load of every other element could not be a wide one.
        j = 2 * start + tl.arange(0, 2 * TILE_PAIRS)[None, :]
        is_element = (row < rows) & (j < 2 * pairs)
        both = tl.load(x + place + j, mask=is_element)
        a, b = tl.split(both.reshape(TILE_ROWS, TILE_PAIRS, 2))
        a, b = turn(a, b, cos + angles, sin + angles, in_range)
        tl.store(out + place + j, tl.join(a, b).reshape(both.shape), mask=is_element)
    else:
        first, second = place + i, place + pairs + i
        a, b = tl.load(x + first, mask=in_range), tl.load(x + second, mask=in_range)
        a, b = turn(a, b, cos + angles, sin + angles, in_range)
        tl.store(out + first, a, mask=in_range)
        tl.store(out + second, b, mask=in_range)


def rope(x, cos, sin, interleaved, *, out):
    assert sin.shape == cos.shape, "sin must have the shape of cos"
    strides = broadcast_strides(cos, x.shape)
    pairs = cos.shape[-1]
    assert x.shape[-1] == 2 * pairs, "the rows of cos must be half as long as those of x"
    out.resize_(x.shape)
    require_contiguous(x, sin, out)
    rows, middle, outer = row_grid(x)
    arguments = x, cos, sin, out, rows, pairs, strides, interleaved
    if x.is_cuda:
        tiles = edgekern.cdiv(rows, TILE_ROWS.value) * edgekern.cdiv(pairs, TILE_PAIRS.value)
        warps = warps_for(TILE_ROWS.value * TILE_PAIRS.value)
        rope_tile_kernel[tiles, middle, outer](*arguments, num_warps=warps)
    else:
        rope_kernel[middle, edgekern.cdiv(rows, ROWS.value), outer](*arguments)
    return out
