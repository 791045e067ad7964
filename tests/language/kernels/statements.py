"""One kernel for each family of statements. Each is launched as (x, out, n, BLOCK=16)."""

import triton
import triton.language as tl


@triton.jit
def tile(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    return tl.load(x + i, mask=i < n, other=1.0)


@triton.jit
def keep(out, slot, value):
    """Each program has 32 slots of 16 elements."""
    program = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    tl.store(out + (program * 32 + slot) * 16 + tl.arange(0, 16), value)


@triton.jit
def assignments(x, out, n, BLOCK: tl.constexpr):
    a = tile(x, n, BLOCK)
    HALF: tl.constexpr = BLOCK // 2
    b: tl.tensor = a * HALF
    a, b = b, a
    (c, d), e = (a + 1, 2), n
    a += b
    a *= 3
    a -= c
    a /= 4
    a %= 5
    e //= 2
    e <<= 3
    e |= 5
    e ^= d
    e &= 0xFF
    e >>= 1
    negative = -7
    keep(out, 0, a)
    keep(out, 1, e)
    keep(out, 2, negative // 2 + negative % 2)
    keep(out, 3, tl.sum(tl.arange(0, HALF)))
    assert n > 0, "n must be positive"


@triton.jit
def branches(x, out, n, BLOCK: tl.constexpr):
    a, pid = tile(x, n, BLOCK), tl.program_id(0)
    scale, pair, source = 1.0, (a, pid), x
    if pid == 0:
        fresh = a + 1
        scale = 2.0
    elif pid == 1 and n > 3:
        fresh = a * a
        if tl.max(a) > 4 or not pid > 0:
            pair = (-a, n)
    else:
        fresh = tl.zeros_like(a)
        source += 5
    if BLOCK == 16:
        shaped = a
    else:
        tl.this_is_never_compiled()
    if n % 2:
        keep(out, 0, fresh * scale)
    else:
        pass
    keep(out, 1, pair[0] + pair[1] + shaped + tl.load(source))
    keep(out, 2, a if pid > 1 else -a)
    keep(out, 3, 1 if pid == 1 else 2 if pid == 2 else n)
    keep(out, 4, a if BLOCK > 4 else None)
    keep(out, 5, tl.load(x + 100000000) if n < 0 else 0.5)


@triton.jit
def classify(a, pid):
    if pid == 0:
        return a, 10
    if pid < 3:
        a += 1
        if tl.program_id(1) == 1:
            if pid == 1:
                return a * 2, 20
            a += 100
        else:
            a -= 7
    else:
        return -a, pid
    return a * 3, 40


@triton.jit
def first_above(limit):
    for i in tl.static_range(4):
        if i * i > limit:
            return i
    return -1


@triton.jit
def early_returns(x, out, n, BLOCK: tl.constexpr):
    pid = tl.program_id(0)
    a, code = classify(tile(x, n, BLOCK), pid)
    keep(out, 0, a + code)
    keep(out, 1, first_above(pid * 3))
    if pid == 3:
        return
    keep(out, 2, a)
    if pid > 0:
        keep(out, 3, a)
        if tl.program_id(1) == 0:
            return
        a += 1
    keep(out, 4, a)
    if BLOCK == 16:
        return
    keep(out, 5, a)


@triton.jit
def for_loops(x, out, n, BLOCK: tl.constexpr):
    pid, lanes = tl.program_id(0), tl.arange(0, BLOCK)
    total, pointers, steps = tl.zeros([BLOCK], tl.float32), x + lanes, 0
    for start in range(0, n, BLOCK):
        total += tl.load(pointers, mask=start + lanes < n, other=0.0)
        pointers += BLOCK
    for i in range(n, pid, -7):
        steps = steps * 3 % 1000 + i
    for i in tl.range(pid, 3, num_stages=2, loop_unroll_factor=2):
        for j in tl.range(i + 1):
            steps += i * j + 1
    previous, current = total, total + 1
    for _ in range(pid):
        previous, current = current, previous + current
        if BLOCK == 3:
            lanes += 1
    for i in tl.static_range(3, 0, -1):
        keep(out, i, tl.sum(tl.arange(0, 1 << i)))
    for _ in range(5, 5):
        steps = -1
    wide = tl.full((), 0, tl.int64)
    for i in range(n.to(tl.int64) << 32, (n.to(tl.int64) << 32) + 3):
        wide += i
    keep(out, 4, total)
    keep(out, 5, steps)
    keep(out, 6, previous * 2 - current + lanes)
    keep(out, 7, wide >> 32)


@triton.jit
def while_loops(x, out, n, BLOCK: tl.constexpr):
    a, value, steps = tile(x, n, BLOCK), n + tl.program_id(0), 0
    while value != 1:
        if value % 2 == 0:
            value //= 2
        else:
            value = 3 * value + 1
        steps += 1
    state = (tl.abs(a) + 1, 0)
    while tl.max(state[0]) < 500 and state[1] < 20:
        inner = 0
        while inner < 2:
            state = (state[0] * 2, state[1] + 1)
            inner += 1
    keep(out, 0, steps)
    keep(out, 1, state[0] + state[1])
