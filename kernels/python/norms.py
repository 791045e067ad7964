"""A residual addition and the normalisation that follows it, over the last axis.

One program takes a row. It writes the sum first, and reads it back while it is still in the cache.
With HOLD, the last block stays in registers instead, so a GPU reads most rows just once.
"""

import edgekern
import edgekern.language as tl
from rows import require_contiguous, row_block

CPU_BLOCK = 1024


@edgekern.jit
def load(values, i, n):
    return tl.load(values + i, mask=i < n).to(tl.float32)


@edgekern.jit
def add_and_store(x, residual, summed, i, n):
    """Gives the sum as it was stored, so that the statistics describe what gets normalised."""
    a = tl.load(x + i, mask=i < n, other=0).to(tl.float32)
    b = tl.load(residual + i, mask=i < n, other=0).to(tl.float32)
    rounded = (a + b).to(summed.dtype.element_ty)
    tl.store(summed + i, rounded, mask=i < n)
    return rounded.to(tl.float32)


@edgekern.jit
def centred_squares(values, mean, in_range):
    centred = tl.where(in_range, values - mean, 0)
    return tl.sum(centred * centred)


@edgekern.jit
def add_rms_norm_kernel(
    x, residual, weight, out, summed, n, eps, BLOCK: tl.constexpr, HOLD: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64) * n
    end = (n - 1) // BLOCK * BLOCK if HOLD else n
    squares = 0.0
    for start in range(0, end, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = add_and_store(x + row, residual + row, summed + row, i, n)
        squares += tl.sum(values * values)
    if HOLD:
        last = end + tl.arange(0, BLOCK)
        # Before the reduction, so that all the loads wait for memory together.
        last_gain = load(weight, last, n)
        held = add_and_store(x + row, residual + row, summed + row, last, n)
        squares += tl.sum(held * held)
    scale = 1 / tl.sqrt(squares / n + eps)
    if HOLD:
        tl.store(out + row + last, held * scale * last_gain, mask=last < n)
    for start in range(0, end, BLOCK):
        i = start + tl.arange(0, BLOCK)
        tl.store(out + row + i, load(summed + row, i, n) * scale * load(weight, i, n), mask=i < n)


@edgekern.jit
def add_layer_norm_kernel(
    x, residual, weight, bias, out, summed, n, eps, BLOCK: tl.constexpr, HOLD: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64) * n
    end = (n - 1) // BLOCK * BLOCK if HOLD else n
    total = 0.0
    for start in range(0, end, BLOCK):
        i = start + tl.arange(0, BLOCK)
        total += tl.sum(add_and_store(x + row, residual + row, summed + row, i, n))
    if HOLD:
        last = end + tl.arange(0, BLOCK)
        last_gain, last_shift = load(weight, last, n), load(bias, last, n)
        held = add_and_store(x + row, residual + row, summed + row, last, n)
        total += tl.sum(held)
    mean = total / n
    # The mean of the squares less the square of the mean would save this pass, but cancels.
    squares = centred_squares(held, mean, last < n) if HOLD else 0.0
    for start in range(0, end, BLOCK):
        i = start + tl.arange(0, BLOCK)
        squares += centred_squares(load(summed + row, i, n), mean, i < n)
    scale = 1 / tl.sqrt(squares / n + eps)
    if HOLD:
        tl.store(out + row + last, (held - mean) * scale * last_gain + last_shift, mask=last < n)
    for start in range(0, end, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values, gain, shift = load(summed + row, i, n), load(weight, i, n), load(bias, i, n)
        tl.store(out + row + i, (values - mean) * scale * gain + shift, mask=i < n)


def prepare(x, residual, weight, out, summed):
    """Checks a call and shapes its outputs. Gives the grid and the length of a row."""
    assert x.dim() >= 1, "x must have at least one dimension"
    n = x.shape[-1]
    assert residual.shape == x.shape, "residual must have the shape of x"
    assert weight.shape == (n,), "weight must be as long as a row"
    out.resize_(x.shape)
    summed.resize_(x.shape)
    require_contiguous(x, residual, weight, out, summed)
    return (x.numel() // max(n, 1),), n


def add_rms_norm(x, residual, weight, eps, *, out, summed):
    grid, n = prepare(x, residual, weight, out, summed)
    block, warps = row_block(x, CPU_BLOCK)
    add_rms_norm_kernel[grid](
        x, residual, weight, out, summed, n, eps, block, x.is_cuda, num_warps=warps
    )
    return out, summed


def add_layer_norm(x, residual, weight, bias, eps, *, out, summed):
    assert bias.shape == weight.shape, "bias must have the shape of weight"
    require_contiguous(bias)
    grid, n = prepare(x, residual, weight, out, summed)
    block, warps = row_block(x, CPU_BLOCK)
    add_layer_norm_kernel[grid](
        x, residual, weight, bias, out, summed, n, eps, block, x.is_cuda, num_warps=warps
    )
    return out, summed
