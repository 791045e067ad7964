"""Whole kernels, in the way that Triton's users write them."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, M, N, K, TILE: tl.constexpr, GROUP: tl.constexpr, ACTIVATION: tl.constexpr):
    tiles_down, tiles_across = tl.cdiv(M, TILE), tl.cdiv(N, TILE)
    pid = tl.program_id(axis=0)
    band = pid // (GROUP * tiles_across)
    height = min(tiles_down - band * GROUP, GROUP)
    within = pid % (GROUP * tiles_across)
    rows = (band * GROUP + within % height) * TILE + tl.arange(0, TILE)
    columns = within // height * TILE + tl.arange(0, TILE)
    depth = tl.arange(0, TILE)
    left = a + (rows % M)[:, None] * K + depth[None, :]
    right = b + depth[:, None] * N + (columns % N)[None, :]
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for step in range(tl.cdiv(K, TILE)):
        remaining = K - step * TILE
        p = tl.load(left, mask=depth[None, :] < remaining, other=0.0)
        q = tl.load(right, mask=depth[:, None] < remaining, other=0.0)
        total = tl.dot(p, q, total)
        left += TILE
        right += TILE * N
    if ACTIVATION == "leaky":
        total = tl.where(total >= 0, total, 0.01 * total)
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(c.dtype.element_ty), mask=inside)


@triton.jit
def attention(q, k, v, out, length, scale, ROWS: tl.constexpr, HEAD: tl.constexpr):
    first = tl.program_id(0) * ROWS
    queries = tl.make_block_ptr(q, (length, HEAD), (HEAD, 1), (first, 0), (ROWS, HEAD), (1, 0))
    keys = tl.make_block_ptr(k, (HEAD, length), (1, HEAD), (0, 0), (HEAD, ROWS), (0, 1))
    values = tl.make_block_ptr(v, (length, HEAD), (HEAD, 1), (0, 0), (ROWS, HEAD), (1, 0))
    query = tl.load(queries, boundary_check=(0,), padding_option="zero")
    peak = tl.full([ROWS], -float("inf"), tl.float32)
    weight, total = tl.zeros([ROWS], tl.float32), tl.zeros([ROWS, HEAD], tl.float32)
    for start in range(0, first + ROWS, ROWS):
        start = tl.multiple_of(start, ROWS)
        scores = tl.dot(query, tl.load(keys, boundary_check=(1,), padding_option="zero")) * scale
        is_past = first + tl.arange(0, ROWS)[:, None] >= start + tl.arange(0, ROWS)[None, :]
        scores = tl.where(is_past, scores, -1.0e6)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        powers, fade = tl.math.exp2(scores - new_peak[:, None]), tl.math.exp2(peak - new_peak)
        value = tl.load(values, boundary_check=(0,), padding_option="zero")
        total = tl.dot(powers.to(value.dtype), value, total * fade[:, None])
        weight, peak = weight * fade + tl.sum(powers, 1), new_peak
        keys, values = tl.advance(keys, (0, ROWS)), tl.advance(values, (ROWS, 0))
    target = tl.make_block_ptr(out, (length, HEAD), (HEAD, 1), (first, 0), (ROWS, HEAD), (1, 0))
    tl.store(target, (total / weight[:, None]).to(out.type.element_ty), boundary_check=(0,))


@triton.jit
def welford(mean, spread, count, other_mean, other_spread, other_count):
    total, gap = count + other_count, other_mean - mean
    share = tl.where(total == 0, 0.0, other_count / total)
    return mean + gap * share, spread + other_spread + gap * gap * count * share, total


@triton.jit
def normalize_and_drop(x, out, rows, columns, seed, BLOCK: tl.constexpr):
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0)):
        i = tl.arange(0, BLOCK)
        a = tl.load(x + row * columns + i, mask=i < columns, other=0.0).to(tl.float32)
        counts = (i < columns).to(tl.float32)
        mean, spread, _ = tl.reduce((a, tl.zeros_like(a), counts), 0, welford)
        normal = (a - mean) * tl.rsqrt(spread / columns + 1e-5)
        is_kept = tl.rand(seed, row * columns + i) > 0.25
        tl.store(out + row * columns + i, tl.where(is_kept, normal / 0.75, 0.0), mask=i < columns)
