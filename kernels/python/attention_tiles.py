"""The form of attention.py's kernel that suits a GPU. That file checks the call.

Queries lie along a tile's first axis, and the operands of both products keep their dtype, as
tensor cores need. The heads that share a key head take turns along that axis.
"""

import edgekern
import edgekern.language as tl
from rows import offset
from softmax import LEFT_OUT, apply_mask, finite_peak, reciprocal_or_zero


@edgekern.jit
def load_tile(rows, in_range, first, size, WIDTH: tl.constexpr):
    """[rows, WIDTH], padded with zeros."""
    d = first + tl.arange(0, WIDTH)[None, :]
    return tl.load(rows[:, None] + d, mask=in_range[:, None] & (d < size), other=0)


@edgekern.jit
def attention_tile_kernel(
    query, key, value, mask: tl.pointer_type(tl.int8), out, has_mask, mask_is_bool,
    q_strides, k_strides, v_strides, mask_strides,
    group, queries, keys, key_size, value_size, scale, horizon: tl.int64,
    QUERIES: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr, HOLD: tl.constexpr,
):  # fmt: skip
    """With HOLD, a query is no longer than WIDTH, and is read just once.

    Values that are longer than WIDTH take several programs, which each compute the scores.
    """
    parts = tl.cdiv(value_size, WIDTH)
    first_value = tl.program_id(0) % parts * WIDTH
    # Causal queries see more keys the later they come, so the longest programs start first.
    first_lane = (tl.num_programs(0) - 1 - tl.program_id(0)) // parts * QUERIES
    last_lane = tl.minimum(first_lane + QUERIES, group * queries) - 1
    key_head, batch = tl.program_id(1).to(tl.int64), tl.program_id(2).to(tl.int64)

    lane = first_lane + tl.arange(0, QUERIES)
    is_query = lane <= last_lane
    position, head = lane // group, key_head * group + lane % group
    q_rows = query + offset(q_strides, position, head, batch)
    if HOLD:
        q = load_tile(q_rows, is_query, 0, key_size, WIDTH)

    peak = tl.full((QUERIES,), LEFT_OUT, tl.float32)
    total = tl.zeros((QUERIES,), tl.float32)
    sums = tl.zeros((QUERIES, WIDTH), tl.float32)
    seen = tl.minimum(position + horizon + 1, keys).to(tl.int32)
    seen_by_all = tl.minimum(first_lane // group + horizon + 1, keys).to(tl.int32)
    seen_by_any = tl.minimum(last_lane // group + horizon + 1, keys).to(tl.int32)
    for start in range(0, seen_by_any, KEYS):
        k = start + tl.arange(0, KEYS)
        k_rows = key + offset(k_strides, k, key_head, batch)
        if HOLD:
            scores = tl.dot(q, load_tile(k_rows, k < keys, 0, key_size, WIDTH).T)
        else:
            scores = tl.zeros((QUERIES, KEYS), tl.float32)
            for first in range(0, key_size, WIDTH):
                part = load_tile(q_rows, is_query, first, key_size, WIDTH)
                scores = tl.dot(part, load_tile(k_rows, k < keys, first, key_size, WIDTH).T, scores)
        scores *= scale

        if has_mask:
            # Clamped, and so read one by one. For wide loads here, a call with an odd number of
            # keys would lose them everywhere.
            columns = tl.minimum(k, keys - 1)[None, :]
            entries = offset(mask_strides, position, head, batch)[:, None] + columns
            in_range = is_query[:, None]
            if mask_is_bool:
                scores = apply_mask(scores, mask + entries, in_range)
            else:
                scores = apply_mask(scores, mask.to(query.dtype) + entries, in_range)
        if start + KEYS > seen_by_all:
            scores = tl.where(k[None, :] < seen[:, None], scores, LEFT_OUT)

        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shift = finite_peak(new_peak)
        decay = tl.exp(peak - shift)
        weights = tl.exp(scores - shift[:, None])
        peak, total = new_peak, tl.sum(weights, 1) + total * decay

        v_rows = value + offset(v_strides, k, key_head, batch)
        v = load_tile(v_rows, k < keys, first_value, value_size, WIDTH)
        sums = tl.dot(weights.to(v.dtype), v, sums * decay[:, None])

    heads = group * tl.num_programs(1)
    out_rows = out + ((batch * heads + head) * queries + position) * value_size
    d = first_value + tl.arange(0, WIDTH)[None, :]
    result = sums * reciprocal_or_zero(total)[:, None]
    tl.store(out_rows[:, None] + d, result, mask=is_query[:, None] & (d < value_size))


def launch_tiles(arguments, query, value):
    """`arguments` are the kernel's, up to its constexprs."""
    batch, heads, queries, key_size = query.shape
    _, key_heads, _, value_size = value.shape

    def launch(rows, keys, width, hold, warps=4, stages=3):
        blocks = edgekern.cdiv(heads // key_heads * queries, rows)
        attention_tile_kernel[blocks * edgekern.cdiv(value_size, width), key_heads, batch](
            *arguments, rows, keys, width, hold, num_warps=warps, num_stages=stages
        )

    # With each of these, a thread's share of the tiles fits in its registers.
    if query.element_size() > 2:
        launch(64, 32, 64, hold=False, warps=8, stages=2)
    elif key_size <= 64:
        launch(64, 64, 64, hold=True)
    elif key_size <= 128:
        launch(64, 32, 128, hold=True)
    else:
        launch(32, 32, 64, hold=False)
