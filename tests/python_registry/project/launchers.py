"""Written as for Triton, which is not installed."""

import triton
import triton.language as tl
from sizes import BLOCK


@triton.jit
def scale_kernel(x, bias, out, n, factor, BLOCK: tl.constexpr):
    row = tl.program_id(1) * n
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    y = tl.load(x + row + i, mask=i < n).to(tl.float32) * factor
    if bias is not None:
        y += tl.load(bias + i, mask=i < n)
    tl.store(out + row + i, y, mask=i < n)


def scale_rows(x, bias, factor, *, out):
    n = x.shape[-1]
    assert bias is None or bias.shape == (n,), "bias must be as long as a row"
    out.resize_(x.shape)
    if x.numel() > 0:
        scale_kernel[(triton.cdiv(n, BLOCK), x.numel() // n)](x, bias, out, n, factor, BLOCK=BLOCK)
    return out


@triton.autotune([triton.Config({"SIDE": 32}, num_warps=8), triton.Config({"SIDE": 3})], key=["m"])
@triton.heuristics({"DEPTH": lambda _: 16, "EVEN": lambda args: args["k"] % args["DEPTH"] == 0})
@triton.jit
def matmul_kernel(
    a, b, out, m, n, k, a_strides, b_row, b_column,
    SIDE: tl.constexpr, DEPTH: tl.constexpr, EVEN: tl.constexpr,
):  # fmt: skip
    i = (tl.program_id(0) * SIDE + tl.arange(0, SIDE))[:, None]
    j = (tl.program_id(1) * SIDE + tl.arange(0, SIDE))[None, :]
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, k, DEPTH):
        d = start + tl.arange(0, DEPTH)
        a_mask = i < m if EVEN else (i < m) & (d[None, :] < k)
        b_mask = j < n if EVEN else (j < n) & (d[:, None] < k)
        left = tl.load(a + i * a_strides[0] + d[None, :] * a_strides[1], a_mask, other=0)
        right = tl.load(b + d[:, None] * b_row + j * b_column, b_mask, other=0)
        total = tl.dot(left, right, total)
    tl.store(out + i * n + j, total, (i < m) & (j < n))


def matmul(a, b, out):
    m, k = a.shape
    if b.dim() != 2 or b.size(0) != k:
        raise ValueError(f'"b" needs {k} rows of {out.element_size()}-byte values')
    n = b.shape[1]
    out.resize_(m, n)

    def grid(meta):
        return triton.cdiv(m, meta["SIDE"]), triton.cdiv(n, meta["SIDE"])

    a_strides = a.stride(0), a.stride(1)
    matmul_kernel[grid](a, b, out, m, n, k, a_strides, b.stride(0), b.stride(1), num_stages=2)


@triton.jit
def copy_kernel(x, out, n, BACKWARDS: tl.constexpr):
    i = tl.program_id(0)
    tl.store(out + (n - 1 - i if BACKWARDS else i), tl.load(x + i))


def both_ways(x, reversed_, copy):
    (n,) = x.shape
    for out, backwards in ((reversed_, True), (copy, False)):
        copy_kernel[(n,)](x, out.resize_as_(x), n, backwards)


@triton.jit
def take_kernel(x, index, out, n):
    i = tl.load(index + tl.program_id(0))
    tl.device_assert((i >= 0) & (i < n), 'an index is outside "x"')
    tl.store(out + tl.program_id(0), tl.load(x + i))


def take(x, index, *, out):
    out.resize_(index.shape)
    take_kernel[lambda meta: (meta["out"].numel(),)](x, index, out, x.numel())


@triton.jit
def shift_kernel(source, target, n):
    i = tl.arange(0, 128)
    tl.store(target + i + 1, tl.load(source + i, mask=i < n - 1), mask=i < n - 1)


def shift_(x):
    assert x.numel() <= 128
    shift_kernel[(1,)](x, x, x.numel())
