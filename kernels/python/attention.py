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
from rows import broadcast_strides, require_contiguous
from softmax import LEFT_OUT, apply_mask, finite_peak, reciprocal_or_zero

KEYS = tl.constexpr(64)
SLICE = tl.constexpr(32)
# How many slices a program keeps. A longer head takes several programs, which each compute the
# scores.
SLICES = tl.constexpr(4)


@edgekern.jit
def load_slice(rows, in_range, first, size):
    """[rows, SLICE], padded with zeros."""
    d = first + tl.arange(0, SLICE)[None, :]
    return tl.load(rows[:, None] + d, mask=in_range[:, None] & (d < size), other=0).to(tl.float32)


@edgekern.jit
def add_product(total, a_rows, in_range, first, size, b, TRANSPOSE: tl.constexpr):
    """Multiplies a slice of keys or values by `b`, unless the slice lies past the head's end."""
    if first < size:
        a = load_slice(a_rows, in_range, first, size)
        total = tl.dot(a.T if TRANSPOSE else a, b, total, input_precision="ieee")
    return total


@edgekern.jit
def attention_kernel(
    query, key, value, mask, out,
    q_strides, k_strides, v_strides, mask_strides,
    group, queries, keys, key_size, value_size, scale, horizon: tl.int64,
    QUERIES: tl.constexpr,
):  # fmt: skip
    """Query i sees the keys up to i + horizon. Strides are for (position, head, batch)."""
    parts = tl.cdiv(value_size, SLICES * SLICE)
    first_value = tl.program_id(0) % parts * SLICES * SLICE
    first_lane = tl.program_id(0) // parts * QUERIES
    key_head, batch = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)

    lane = first_lane + tl.arange(0, QUERIES)
    position, head = lane // group, key_head * group + lane % group
    is_query = position < queries
    q_rows = query + offset(q_strides, position, head, batch)
    q = ()
    for s in tl.static_range(SLICES):
        q += (load_slice(q_rows, is_query, s * SLICE, key_size).T * scale,)

    peak = tl.full((QUERIES,), LEFT_OUT, tl.float32)
    total = tl.zeros((QUERIES,), tl.float32)
    sums = (tl.zeros((SLICE, QUERIES), tl.float32),) * SLICES
    last_seen = tl.minimum(position + horizon, keys - 1).to(tl.int32)
    for start in range(0, tl.max(last_seen) + 1, KEYS):
        k = start + tl.arange(0, KEYS)
        k_rows = key + offset(k_strides, k, key_head, batch)
        scores = tl.zeros((KEYS, QUERIES), tl.float32)
        for s in tl.static_range(SLICES):
            scores = add_product(scores, k_rows, k < keys, s * SLICE, key_size, q[s], False)
        for first in range(SLICES * SLICE, key_size, SLICE):
            rest = load_slice(q_rows, is_query, first, key_size).T * scale
            scores = add_product(scores, k_rows, k < keys, first, key_size, rest, False)

        is_seen = k[:, None] <= last_seen[None, :]
        if mask is not None:
            entries = mask + offset(mask_strides, position, head, batch)[None, :] + k[:, None]
            scores = apply_mask(scores, entries, is_seen & is_query[None, :])
        scores = tl.where(is_seen, scores, LEFT_OUT)

        new_peak = tl.maximum(peak, tl.max(scores, 0))
        weights = tl.exp(scores - finite_peak(new_peak)[None, :])
        decay = tl.exp(peak - finite_peak(new_peak))
        peak, total = new_peak, total * decay + tl.sum(weights, 0)

        v_rows = value + offset(v_strides, k, key_head, batch)
        earlier, sums = sums, ()
        for s in tl.static_range(SLICES):
            first = first_value + s * SLICE
            decayed = earlier[s] * decay[None, :]
            sums += (add_product(decayed, v_rows, k < keys, first, value_size, weights, True),)

    heads = group * tl.num_programs(1)
    out_rows = out + ((batch * heads + head) * queries + position) * value_size
    for s in tl.static_range(SLICES):
        d = first_value + s * SLICE + tl.arange(0, SLICE)[None, :]
        result = sums[s] * reciprocal_or_zero(total)[None, :]
        tl.store(out_rows[:, None] + d, result.T, mask=is_query[:, None] & (d < value_size))


@edgekern.jit
def offset(strides, position, head, batch):
    return position.to(tl.int64) * strides[0] + head * strides[1] + batch * strides[2]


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
    assert key_heads > 0 and heads % key_heads == 0, "the key heads must divide the query heads"
    assert start >= 0, "start must not be negative"
    mask_strides = (0, 0, 0)
    if mask is not None:
        mask_strides = broadcast_strides(mask, (batch, heads, queries, keys))
        assert mask.shape[-1] == keys, "mask must have a column for each key"
    out.resize_((batch, heads, queries, value_size))
    require_contiguous(out)

    group = heads // key_heads
    block = 8 if group * queries <= 16 else 64
    parts = edgekern.cdiv(value_size, SLICES.value * SLICE.value)
    attention_kernel[edgekern.cdiv(group * queries, block) * parts, key_heads, batch](
        query, key, value, mask, out,
        row_strides(query), row_strides(key), row_strides(value), mask_strides,
        group, queries, keys, key_size, value_size,
        1 / math.sqrt(max(key_size, 1)) if scale is None else scale,
        min(start, keys) if causal else keys,
        block,
    )  # fmt: skip
    return out
