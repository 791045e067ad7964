"""Kernels with the tiles, strides and masks that Triton's users give a GPU."""

import triton
import triton.language as tl


@triton.jit
def matmul(
    a, b, c, M, N, K, a_row, a_column, b_row, b_column, c_row, c_column,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    across = tl.cdiv(N, COLUMNS)
    rows = tl.program_id(0) // across * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(0) % across * COLUMNS + tl.arange(0, COLUMNS)
    k = tl.arange(0, DEPTH)
    left = a + (rows % M)[:, None] * a_row + k[None, :] * a_column
    right = b + k[:, None] * b_row + (columns % N)[None, :] * b_column
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for step in range(tl.cdiv(K, DEPTH)):
        p = tl.load(left, mask=k[None, :] < K - step * DEPTH, other=0.0)
        q = tl.load(right, mask=k[:, None] < K - step * DEPTH, other=0.0)
        total = tl.dot(p, q, total)
        left += DEPTH * a_column
        right += DEPTH * b_row
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    places = c + rows[:, None] * c_row + columns[None, :] * c_column
    tl.store(places, total.to(c.dtype.element_ty), mask=inside)


@triton.jit
def attention(
    q, k, v, out, length, scale, ROWS: tl.constexpr, KEYS: tl.constexpr, HEAD: tl.constexpr
):
    """Causal."""
    first, head = tl.program_id(0) * ROWS, tl.program_id(1) * length * HEAD
    rows, d = first + tl.arange(0, ROWS), tl.arange(0, HEAD)
    places = head + rows[:, None] * HEAD + d[None, :]
    query = tl.load(q + places, mask=rows[:, None] < length, other=0.0)
    peak = tl.full([ROWS], -float("inf"), tl.float32)
    weight, total = tl.zeros([ROWS], tl.float32), tl.zeros([ROWS, HEAD], tl.float32)
    for start in range(0, tl.minimum(first + ROWS, length), KEYS):
        keys = start + tl.arange(0, KEYS)
        entries = head + keys[:, None] * HEAD + d[None, :]
        key = tl.load(k + entries, mask=keys[:, None] < length, other=0.0)
        scores = tl.dot(query, key.T) * (scale * 1.44269504)
        scores = tl.where(rows[:, None] >= keys[None, :], scores, -1.0e6)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        powers, fade = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        value = tl.load(v + entries, mask=keys[:, None] < length, other=0.0)
        total = tl.dot(powers.to(value.dtype), value, total * fade[:, None])
        weight, peak = weight * fade + tl.sum(powers, 1), new_peak
    result = total / weight[:, None]
    tl.store(out + places, result.to(out.dtype.element_ty), mask=rows[:, None] < length)


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0).to(tl.int64) * n, tl.arange(0, BLOCK)
    scores = tl.load(x + row + i, mask=i < n, other=-float("inf")).to(tl.float32)
    powers = tl.exp(scores - tl.max(scores))
    tl.store(out + row + i, powers / tl.sum(powers), mask=i < n)


@triton.jit
def add_rms_norm(x, residual, weight, out, summed, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0).to(tl.int64) * n, tl.arange(0, BLOCK)
    total = tl.load(x + row + i, mask=i < n, other=0.0) + tl.load(residual + row + i, i < n, 0.0)
    tl.store(summed + row + i, total, mask=i < n)
    wide = total.to(tl.float32)
    scale = tl.rsqrt(tl.sum(wide * wide) / n + 1e-5)
    tl.store(out + row + i, wide * scale * tl.load(weight + i, mask=i < n), mask=i < n)


@triton.jit
def swiglu(gate, up, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    opened = tl.load(gate + i, mask=i < n).to(tl.float32)
    tl.store(out + i, opened * tl.sigmoid(opened) * tl.load(up + i, mask=i < n), mask=i < n)


@triton.jit
def transpose(x, out, m, n, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    inside = (rows < m) & (columns < n)
    tl.store(out + columns * m + rows, tl.load(x + rows * n + columns, inside), inside)
