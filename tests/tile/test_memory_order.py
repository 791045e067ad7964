"""Fusion and shared buffers never change what a kernel means: operations act on whole tiles."""

import numpy as np
import pytest

import edgekern
import edgekern.language as tl

SIZE = 64


@pytest.fixture(params=[{}, {"isa": "generic"}, {"checked": True}], ids=str)
def options(request):
    return request.param


def ramp(count=4 * SIZE):
    return np.arange(count, dtype=np.float32)


@edgekern.jit
def overlapping(x, same, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    tl.store(x + i + 1, tl.load(x + i))
    tl.store(same + SIZE + 3 + i, tl.load(x + SIZE + i) * 2)

    early = tl.load(x + 3 * SIZE + i)
    tl.store(x + 3 * SIZE + i, early + 1)
    for _ in range(3):
        tl.store(x + 3 * SIZE + i, tl.load(x + 3 * SIZE + i) + early)

    rows, columns = tl.arange(0, 8)[:, None], tl.arange(0, 8)[None, :]
    tl.store(x + 4 * SIZE + columns * 8 + rows, tl.load(x + 4 * SIZE + rows * 8 + columns))
    shared = x + 5 * SIZE + i // 4
    tl.store(shared, tl.load(shared) + 1)


def test_a_store_never_changes_an_earlier_load(options):
    x, expected = ramp(6 * SIZE), ramp(6 * SIZE)
    overlapping[(1,)](x, x, SIZE, **options)
    rows = expected.reshape(6, SIZE)
    expected[1 : SIZE + 1] = rows[0].copy()
    expected[SIZE + 3 : 2 * SIZE + 3] = rows[1] * 2
    rows[3] = rows[3] * 4 + 1
    rows[4] = rows[4].reshape(8, 8).T.flatten()
    rows[5, : SIZE // 4] += 1
    np.testing.assert_array_equal(x, expected)


@edgekern.jit
def carried(x, out, n, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    a, b, c = tl.load(x + i), tl.load(x + SIZE + i), tl.load(x + 2 * SIZE + i)
    first = a
    square = tl.reshape(tl.load(x + 3 * SIZE + i), (8, 8))
    for step in range(n):
        a, b = b, a + b
        old = c
        if step % 2 == 0:
            c = c * 2 + tl.sum(a)
        a = a - old
        square = tl.trans(square) + tl.max(square, axis=0)[None, :]
    count = 0
    while tl.max(first) < 200:
        first, b = first * 2 + 1, first + b
        count += 1
    tl.store(out + i, a)
    tl.store(out + SIZE + i, b)
    tl.store(out + 2 * SIZE + i, c + count + tl.load(x + i))
    tl.store(out + 3 * SIZE + i, tl.reshape(square, (SIZE,)))


@pytest.mark.parametrize("n", [0, 1, 5])
def test_carried_tiles_are_assigned_all_at_once(options, n):
    out = np.zeros_like(ramp())
    carried[(1,)](ramp(), out, n, SIZE, **options)
    a, b, c, square = ramp().reshape(4, SIZE)
    first, square = a, square.reshape(8, 8)
    for step in range(n):
        a, b, c = b - c, a + b, c * 2 + b.sum() if step % 2 == 0 else c
        square = square.T + square.max(0)
    for _ in range(2):
        first, b = first * 2 + 1, first + b
    np.testing.assert_array_equal(out, np.concatenate([a, b, c + 2 + ramp(SIZE), square.ravel()]))


@edgekern.jit
def masked(x, out, start, limit, stride, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    shifted = start + i
    inside = (shifted >= 0) & (shifted < limit)
    values = tl.load(x + i * stride, mask=inside, other=-1.0)
    tl.store(out + i, values)
    tl.store(out + SIZE + i, tl.where((limit > shifted) | (i <= 2), 1.0, values))
    tl.store(out + 2 * SIZE + i, shifted % 24 * 100 + shifted // 24 % 7)
    tl.store(out + 3 * SIZE + i, (shifted.to(tl.int64) >> 31).to(tl.float32), mask=inside == 0)
    tl.store(out + 4 * SIZE, tl.sum(values))
    tl.store(out + 4 * SIZE + 1, tl.min(values))


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("start", [0, 5, -9, -100, 2**31 - 20])
@pytest.mark.parametrize("limit", [-1, 0, 13, 32, 1000, 2**31 - 1])
def test_masks_become_limits_only_where_that_is_right(options, start, limit, stride):
    out = np.full(4 * SIZE + 2, 7, np.float32)
    masked[(1,)](ramp(), out, start, limit, stride, SIZE, **options)
    i = np.arange(SIZE, dtype=np.int32)
    shifted = np.int32(start) + i  # It wraps.
    inside = (shifted >= 0) & (shifted < limit)
    values = np.where(inside, i * stride, -1)
    quotient = np.trunc(shifted / 24)
    expected = [
        values,
        np.where((shifted < limit) | (i <= 2), 1, values),
        np.fmod(shifted, 24) * 100 + np.fmod(quotient, 7),
        np.where(inside, 7, shifted >> 31),
        [values.sum(), values.min()],
    ]
    np.testing.assert_array_equal(out, np.concatenate(expected))


@edgekern.jit
def products(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    left = tl.load(a + m[:, None] * K + k[None, :])
    turned = tl.load(a + k[:, None] * M + m[None, :])
    right = tl.load(b + k[:, None] * N + n[None, :])
    first = tl.dot(left, right)
    total = first
    for _ in range(2):
        total = tl.dot(tl.trans(turned), right, total * 2)
        total += tl.dot(left, right)
    tl.store(out + m[:, None] * N + n[None, :], total - first)


@pytest.mark.parametrize("shape", [(16, 16, 16), (32, 128, 16), (128, 32, 64)])
def test_products_accumulate_in_place_without_losing_a_value(shape):
    m, n, k = shape
    a, b = (
        np.random.default_rng(0).integers(-4, 5, size).astype(np.float32)
        for size in (m * k, (k, n))
    )
    out = np.zeros((m, n), np.float32)
    products[(1,)](a, b, out, m, n, k)
    plain, turned = a.reshape(m, k) @ b, a.reshape(k, m).T @ b
    np.testing.assert_array_equal(out, 6 * plain + 3 * turned)


@edgekern.jit
def short_row(x, out, n, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    kept = tl.exp2(tl.load(x + i, mask=i < n, other=3.0))
    tl.store(out + i, kept - tl.sum(kept))
    tl.store(out + SIZE + i, kept + tl.max(kept), mask=i < n + 20)


@pytest.mark.parametrize("n", [0, 5, 16, 63, 64])
def test_a_held_row_has_its_values_past_the_mask_too(options, n):
    out = np.zeros(2 * SIZE, np.float32)
    short_row[(1,)](ramp() % 3, out, n, SIZE, **options)
    kept = 2 ** np.where(ramp(SIZE) < n, ramp(SIZE) % 3, 3)
    expected = [kept - kept.sum(), np.where(ramp(SIZE) < n + 20, kept + kept.max(), 0)]
    np.testing.assert_array_equal(out, np.concatenate(expected))


@edgekern.jit
def shuffled(x, out, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    row = tl.load(x + i)
    even, odd = tl.split(tl.reshape(row, (SIZE // 2, 2)))
    tl.store(out + i, tl.reshape(tl.join(odd, even), (SIZE,)))
    turned = tl.permute(tl.reshape(row, (2, 4, SIZE // 8)), (0, 2, 1))
    tl.store(out + SIZE + i, tl.reshape(turned, (SIZE,)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_shuffles(dtype):
    x, out = ramp(SIZE).astype(dtype), np.zeros((2, SIZE), dtype)
    shuffled[(1,)](x, out, SIZE)
    expected = [x.reshape(-1, 2)[:, ::-1], x.reshape(2, 4, -1).transpose(0, 2, 1)]
    np.testing.assert_array_equal(out, [array.ravel() for array in expected])


@edgekern.jit
def take_turns(turn, shared, out, SIZE: tl.constexpr):
    me, i = tl.program_id(0), tl.arange(0, SIZE)
    while tl.load(turn, volatile=True) != me:
        pass
    if me == 0:
        seen = tl.load(shared + i)
        tl.atomic_xchg(turn, 1)
        # Gives up in the end, in case one thread runs both programs.
        patience = 1 << 26
        while tl.load(turn, volatile=True) != 2 and patience > 0:
            patience -= 1
        tl.store(out + i, seen)
    else:
        tl.store(shared + i, tl.load(shared + i) + 100)
        tl.atomic_xchg(turn, 2)


def test_a_load_is_done_before_an_atomic_lets_another_program_write():
    shared, out = ramp(SIZE), np.zeros(SIZE, np.float32)
    take_turns[(2,)](np.zeros(1, np.int32), shared, out, SIZE, threads=2)
    np.testing.assert_array_equal([out, shared], [ramp(SIZE), ramp(SIZE) + 100])


@edgekern.jit
def two_stores(x, out, n, gap, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    value = tl.load(x + i, mask=i < n)
    tl.store(out + SIZE + i, value, mask=i < n)
    tl.store(out + SIZE + gap + i, -value - 1, mask=i < n)


@pytest.mark.parametrize("n", [0, 13, 32, SIZE])
@pytest.mark.parametrize("gap", [-SIZE, -31, 0, 8, 31, 32, SIZE])
def test_of_two_stores_the_later_wins(options, n, gap):
    out, expected = np.zeros((2, 3 * SIZE), np.float32)
    two_stores[(1,)](ramp(), out, n, gap, SIZE, **options)
    expected[SIZE : SIZE + n] = ramp(n)
    expected[SIZE + gap : SIZE + gap + n] = -ramp(n) - 1
    np.testing.assert_array_equal(out, expected)
