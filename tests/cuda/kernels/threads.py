"""Kernels whose threads, and whose programs, must work together."""

import triton
import triton.language as tl


@triton.jit
def affine(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def folds(x, out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    places = tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    tile = tl.load(x + places)
    signs = tl.where(tile < 0, -1, 1)
    results = (
        tile - tl.max(tile, 0)[None, :] + tl.sum(tile, 1)[:, None] * tl.argmin(tile, 1)[:, None],
        tl.cumsum(tile, 0),
        tl.associative_scan((signs, tile), 1, affine, reverse=True)[1],
        tl.sort(tile.T, descending=True).T,
    )
    for slot in tl.static_range(len(results)):
        tl.store(out + slot * ROWS * COLUMNS + places, results[slot])


@triton.jit
def huge(x, out, SIDE: tl.constexpr):
    """More than a thread's registers or a block's shared memory can hold."""
    places = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    tile = tl.load(x + places)
    tl.store(out + places, tile.T + tile - tl.sum(tile, 1)[:, None])


@triton.jit
def batched(a, b, out, BATCH: tl.constexpr):
    i, each = tl.arange(0, 32), tl.arange(0, BATCH)[:, None, None] * 1024
    places = each + i[None, :, None] * 32 + i[None, None, :]
    left, right = tl.load(a + places), tl.load(b + places)
    first = tl.dot(left, right.permute(0, 2, 1))
    tl.store(out + places, tl.dot(right, (first % 5).to(right.dtype), first))


@triton.jit
def paged(a, b, pages, order, out, rounds, count):
    """Its factors come through tables, in a loop that runs backwards inside another."""
    i = tl.arange(0, 32)
    square = i[:, None] * 32 + i[None, :]
    rows = tl.load(order + i)
    for turn in range(rounds):
        total = tl.zeros((32, 32), tl.float32)
        for step in range(count - 1 - turn, -1, -1):
            page = tl.load(pages + step)
            left = tl.load(a + step * 1024 + rows[:, None] * 32 + i[None, :])
            total += tl.dot(left, tl.load(b + page * 1024 + square)) + page
        tl.store(out + turn * 1024 + square, total)


@triton.jit
def powers(x, rounds):
    """Each round's factor is what the last has stored, so it cannot be fetched ahead."""
    square = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    for step in range(rounds):
        tile = tl.load(x + step * 256 + square)
        tl.store(x + (step + 1) * 256 + square, tl.dot(tile, tile) % 3)


@triton.jit
def remainders(x, starts, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + n + (i - 32) % n))
    tl.store(out + BLOCK + i, tl.load(x + (i + 2) % n, mask=i <= n, other=-1.0))
    start = tl.multiple_of(tl.load(starts), 8)
    tl.store(out + 2 * BLOCK + i, tl.load(x + start + i // n * n + i % n))
    tl.store(out + 3 * BLOCK + i, tl.load(x + (i.to(tl.uint32) - 1), mask=i > 0))
    # Triton's tutorials tell this untruth, which does no harm along the slower axis.
    rows = tl.arange(0, BLOCK // 2)
    rows = tl.max_contiguous(tl.multiple_of(tl.where(rows < n, rows, 0), BLOCK // 2), BLOCK // 2)
    pairs = tl.load(x + rows[:, None] * 4 + tl.arange(0, 2)[None, :])
    tl.store(out + 4 * BLOCK + i, tl.ravel(pairs))


@triton.jit
def wrapped(x, starts, out, start, divisor, n):
    """Each dividend can be negative for another reason."""
    i = tl.arange(0, 128)
    loaded = tl.load(starts + tl.arange(0, 2))
    firsts = (start, tl.load(starts) * 16, tl.min(loaded) * 16, 64 // divisor * 16, ~n * 16)
    for slot in tl.static_range(len(firsts)):
        tl.store(out + slot * 256 + i, tl.load(x + n + (firsts[slot] + i) % n))
        tl.store(out + slot * 256 + 128 + i, tl.load(x + i, (firsts[slot] + i) // n % 2 == 0, -1))


@triton.jit
def grouped(x, out, blocks, n):
    """As a matmul finds its columns."""
    height = min(blocks - tl.program_id(0), 8)
    i = tl.arange(0, 128)
    tl.store(out + i, tl.load(x + n + (tl.program_id(0) // height * 128 + i) % n))


@triton.jit
def divide(a, b, quick, precise, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y = tl.load(a + i), tl.load(b + i)
    tl.store(quick + i, x / y)
    tl.store(precise + i, tl.div_rn(x, y))


@triton.jit
def tally(x, cells, tickets):
    i = tl.arange(0, 16)
    values = tl.load(x + tl.program_id(0) * 16 + i)
    tl.atomic_add(cells + i % 4, values, sem="relaxed")
    if values.dtype.primitive_bitwidth > 16:
        tl.atomic_max(cells + 4 + i % 4, values, mask=i < 11)
        tl.atomic_min(cells + 8, tl.sum(values))
        tl.store(tickets + tl.program_id(0) * 16 + i, tl.atomic_add(cells + 16 + i, 1))
    if values.dtype.is_int():
        tl.atomic_or(cells + 9, tl.max(values))
        tl.atomic_xor(cells + 10 + i * 0, values)
        tl.atomic_and(cells + 11, 6)


@triton.jit
def locked(lock, total, count, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + i, tl.load(total + BLOCK - 1 - i) + i)
    tl.store(count, tl.load(count, volatile=True) + 1)
    tl.atomic_xchg(lock, 0)


@triton.jit
def guarded(x, out, n, limit, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n)
    tl.device_assert(values < limit, "too large")
    tl.store(out + i, values - tl.max(values), mask=i < n)


@triton.jit
def ids(out):
    if tl.program_id(1) >= 65534:
        tl.store(out + tl.program_id(1) - 65534, tl.program_id(1) + tl.num_programs(1))
