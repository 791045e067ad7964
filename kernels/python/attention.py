"""Scaled dot-product attention that never holds more than one block of scores.

A program takes a block of queries, and walks over the keys with an online softmax. Everything is
transposed: queries lie along a tile's last axis, which is the vector axis. So the softmax reduces
across whole vectors, and keys and values are used as they lie in memory.

The heads that share a key head take turns along that axis. They thus read the keys once between
them, and fill the vectors even when each has a single query.

A head is cut into slices, and those past its end are skipped, so one kernel serves every head size.
"""

import math

import edgekern
import edgekern.language as tl
from attention_tiles import launch_tiles
from rows import broadcast_strides, offset, require_contiguous
from softmax import LEFT_OUT, apply_mask, finite_peak, reciprocal_or_zero

# How many queries a program takes.
WIDE, NARROW = tl.constexpr(64), tl.constexpr(8)
# How many keys it takes at a time. A wide program takes a tail of up to 16 in smaller blocks.
KEYS, FEW_KEYS = tl.constexpr(32), tl.constexpr(8)
SLICE = tl.constexpr(32)
# How many slices a program keeps. A longer head takes several programs, which each compute the
# scores.
SLICES = tl.constexpr(4)
# A score may be this far above the peak that is subtracted from it, so sums are seldom rescaled.
HEADROOM = tl.constexpr(4.0)


@edgekern.jit
def load_slice(rows, in_range, first, size):
    """[rows, SLICE], padded with zeros."""
    d = first + tl.arange(0, SLICE)[None, :]
    return tl.load(rows[:, None] + d, mask=in_range[:, None] & (d < size), other=0).to(tl.float32)


@edgekern.jit
def weigh(x):
    """e^x for x below 80, in half the steps of `tl.exp`. It gives 0 for x below -88.

    x is n ln 2 + r. Adding 1.5 * 2^23 leaves n in the low bits, here with an exponent's bias.
    """
    ROUNDER: tl.constexpr = 1.5 * 2**23 + 127
    x = tl.where(x < -88, -88, x)
    rounded = tl.fma(x, 1.44269504, ROUNDER)
    r = tl.fma(rounded - ROUNDER, -0.693147181, x)
    square = r * r
    high = tl.fma(square, 0.00829030667, tl.fma(r, 0.0418979749, 0.166676372))
    series = tl.fma(square, tl.fma(r, high, 0.499991506), tl.fma(r, 0.999999702, 1.0))
    return series * (rounded.to(tl.int32, bitcast=True) << 23).to(tl.float32, bitcast=True)


@edgekern.jit
def score(asking, masking, key_rows, start, keys, COUNT: tl.constexpr):
    """[COUNT, queries], for the keys from `start` on."""
    q, q_rows, is_query, scale, last_seen, seen_by_all = asking
    key, stride, size = key_rows
    k = start + tl.arange(0, COUNT)
    k_rows = key + k.to(tl.int64) * stride
    scores = tl.dot(load_slice(k_rows, k < keys, 0, size), q[0])
    for s in tl.static_range(1, SLICES):
        if s * SLICE < size:
            scores = tl.dot(load_slice(k_rows, k < keys, s * SLICE, size), q[s], scores)
    for first in range(SLICES * SLICE, size, SLICE):
        rest = (load_slice(q_rows, is_query, first, size) * scale).T
        scores = tl.dot(load_slice(k_rows, k < keys, first, size), rest, scores)

    mask, mask_rows, has_mask, mask_is_bool = masking
    if has_mask:
        entries = mask_rows[:, None] + k[None, :]
        in_range = is_query[:, None] & (k[None, :] < keys)
        if mask_is_bool:
            bias = apply_mask(0.0, mask + entries, in_range)
        else:
            bias = apply_mask(0.0, mask.to(key.dtype) + entries, in_range)
        scores += bias.T
    if start + COUNT > seen_by_all:
        scores = tl.where(k[:, None] <= last_seen[None, :], scores, LEFT_OUT)
    return scores


@edgekern.jit
def add_values(state, scores, value_rows, start, keys):
    """One step of the online softmax."""
    peak, shift, total, sums = state
    value, stride, size = value_rows
    highest = tl.max(scores, 0)
    if tl.max((highest > peak + HEADROOM).to(tl.int32)) > 0:
        new_peak = tl.maximum(peak, highest)
        shift = finite_peak(new_peak)
        decay = weigh(peak - shift)
        peak, total = new_peak, total * decay
        earlier, sums = sums, ()
        for s in tl.static_range(SLICES):
            sums += (earlier[s] * decay[None, :],)
    weights = weigh(scores - shift[None, :])
    total += tl.sum(weights, 0)

    k = start + tl.arange(0, scores.shape[0])
    v_rows = value + k.to(tl.int64) * stride
    earlier, sums = sums, ()
    for s in tl.static_range(SLICES):
        part = earlier[s]
        if s * SLICE < size:
            part = tl.dot(load_slice(v_rows, k < keys, s * SLICE, size).T, weights, part)
        sums += (part,)
    return peak, shift, total, sums


@edgekern.jit
def attention_kernel(
    query, key, value, mask: tl.pointer_type(tl.int8), out, has_mask, mask_is_bool,
    q_strides, k_strides, v_strides, mask_strides,
    group, queries, keys, key_size, value_size, scale, horizon: tl.int64, lanes_done,
    QUERIES: tl.constexpr,
):  # fmt: skip
    """Query i sees the keys up to i + horizon. Strides are for (position, head, batch).

    The kind of mask is a run-time matter, since this kernel takes long to compile.
    """
    parts = tl.cdiv(value_size, SLICES * SLICE)
    first_value = tl.program_id(0) % parts * SLICES * SLICE
    values_left = value_size - first_value
    first_lane = lanes_done + tl.program_id(0) // parts * QUERIES
    key_head, batch = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)

    lane = first_lane + tl.arange(0, QUERIES)
    is_query = lane < group * queries
    position, head = lane // group, key_head * group + lane % group
    q_rows = query + offset(q_strides, position, head, batch)
    mask_rows = offset(mask_strides, position, head, batch)
    q = ()
    for s in tl.static_range(SLICES):
        if s == 0 or s * SLICE < key_size:
            part = (load_slice(q_rows, is_query, s * SLICE, key_size) * scale).T
        else:
            part = tl.zeros((SLICE, QUERIES), tl.float32)
        q += (part,)

    peak = tl.full((QUERIES,), LEFT_OUT, tl.float32)
    shift = tl.zeros((QUERIES,), tl.float32)
    total = tl.zeros((QUERIES,), tl.float32)
    sums = (tl.zeros((SLICE, QUERIES), tl.float32),) * SLICES
    last_seen = tl.minimum(tl.minimum(position, queries - 1) + horizon, keys - 1).to(tl.int32)
    end = tl.max(last_seen) + 1

    state = peak, shift, total, sums
    asking = q, q_rows, is_query, scale, last_seen, tl.min(last_seen) + 1
    masking = mask, mask_rows, has_mask, mask_is_bool
    key += offset(k_strides, 0, key_head, batch)
    value += offset(v_strides, 0, key_head, batch) + first_value
    key_rows, value_rows = (key, k_strides[0], key_size), (value, v_strides[0], values_left)
    tail = tl.cdiv(end - 2 * FEW_KEYS, KEYS) * KEYS if QUERIES == WIDE else end
    for start in range(0, tail, KEYS):
        scores = score(asking, masking, key_rows, start, keys, KEYS)
        state = add_values(state, scores, value_rows, start, keys)
    if QUERIES == WIDE:
        for start in range(tail, end, FEW_KEYS):
            few_scores = score(asking, masking, key_rows, start, keys, FEW_KEYS)
            state = add_values(state, few_scores, value_rows, start, keys)
    peak, shift, total, sums = state

    heads = group * tl.num_programs(1)
    out_rows = out + ((batch * heads + head) * queries + position) * value_size + first_value
    factor = reciprocal_or_zero(total)
    for s in tl.static_range(SLICES):
        if s * SLICE < values_left:
            d = s * SLICE + tl.arange(0, SLICE)[None, :]
            result = (sums[s] * factor[None, :]).T
            tl.store(out_rows[:, None] + d, result, mask=is_query[:, None] & (d < values_left))


def row_strides(tensor):
    assert tensor.shape[3] <= 1 or tensor.stride(3) == 1, "each head's vector must be contiguous"
    return tensor.stride(2), tensor.stride(1), tensor.stride(0)


def attention(query, key, value, mask, causal, scale, start, *, out):
    for tensor in (query, key, value):
        assert tensor.dim() == 4, "query, key and value must be [batch, heads, positions, size]"
    batch, heads, queries, key_size = query.shape
    _, key_heads, keys, value_size = value.shape
    assert value.shape[0] == batch, "query and value must have one batch size"
    assert key.shape == (batch, key_heads, keys, key_size), "key does not fit query and value"
    assert key_heads > 0, "there must be a key head"
    assert heads % key_heads == 0, "the key heads must divide the query heads"
    assert start >= 0, "start must not be negative"
    has_mask = mask is not None
    if has_mask:
        mask_strides = broadcast_strides(mask, (batch, heads, queries, keys))
        assert mask.shape[-1] == keys, "mask must have a column for each key"
        assert mask.element_size() == 1 or mask.dtype == query.dtype, "mask has the wrong dtype"
    else:
        mask, mask_strides = query, (0, 0, 0)  # It is never read.
    out.resize_((batch, heads, queries, value_size))
    require_contiguous(out)

    group = heads // key_heads
    strides = row_strides(query), row_strides(key), row_strides(value), mask_strides
    arguments = (
        query, key, value, mask, out, has_mask, mask.element_size() == 1,
        *strides, group, queries, keys, key_size, value_size,
        1 / math.sqrt(max(key_size, 1)) if scale is None else scale,
        min(start, keys) if causal else keys,
    )  # fmt: skip
    if query.is_cuda:
        launch_tiles(arguments, query, value)
        return out
    parts = edgekern.cdiv(value_size, SLICES.value * SLICE.value)
    # Narrow blocks cost more for each query, but less than a wide one that is mostly empty.
    lanes = group * queries
    wide, narrow = WIDE.value, NARROW.value
    wide_lanes = min((lanes + wide // 2 - 1) // wide * wide, lanes)
    for block, begin, end in ((wide, 0, wide_lanes), (narrow, wide_lanes, lanes)):
        if begin < end:
            grid = edgekern.cdiv(end - begin, block) * parts, key_heads, batch
            attention_kernel[grid](*arguments, begin, block)
    return out
