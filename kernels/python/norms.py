"""A residual addition and the normalisation that follows it, over the last axis.

One program takes a row. It writes the sum first, and reads it back while it is still in the cache.
"""

import edgekern
import edgekern.language as tl
from rows import require_contiguous

BLOCK = tl.constexpr(1024)


@edgekern.jit
def add_and_store(x, residual, summed, i, n):
    """Gives the sum as it was stored, so that the statistics describe what gets normalised."""
    a = tl.load(x + i, mask=i < n, other=0).to(tl.float32)
    b = tl.load(residual + i, mask=i < n, other=0).to(tl.float32)
    rounded = (a + b).to(summed.dtype.element_ty)
    tl.store(summed + i, rounded, mask=i < n)
    return rounded.to(tl.float32)


@edgekern.jit
def add_rms_norm_kernel(x, residual, weight, out, summed, n, eps):
    row = tl.program_id(0).to(tl.int64) * n
    squares = 0.0
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = add_and_store(x + row, residual + row, summed + row, i, n)
        squares += tl.sum(values * values)
    scale = 1 / tl.sqrt(squares / n + eps)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = tl.load(summed + row + i, mask=i < n).to(tl.float32)
        gain = tl.load(weight + i, mask=i < n).to(tl.float32)
        tl.store(out + row + i, values * scale * gain, mask=i < n)


@edgekern.jit
def add_layer_norm_kernel(x, residual, weight, bias, out, summed, n, eps):
    row = tl.program_id(0).to(tl.int64) * n
    total = 0.0
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        total += tl.sum(add_and_store(x + row, residual + row, summed + row, i, n))
    mean = total / n
    # The mean of the squares less the square of the mean would save this pass, but cancels.
    squares = 0.0
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = tl.load(summed + row + i, mask=i < n).to(tl.float32)
        centred = tl.where(i < n, values - mean, 0)
        squares += tl.sum(centred * centred)
    scale = 1 / tl.sqrt(squares / n + eps)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        values = tl.load(summed + row + i, mask=i < n).to(tl.float32)
        gain = tl.load(weight + i, mask=i < n).to(tl.float32)
        shift = tl.load(bias + i, mask=i < n).to(tl.float32)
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
    add_rms_norm_kernel[grid](x, residual, weight, out, summed, n, eps)
    return out, summed


def add_layer_norm(x, residual, weight, bias, eps, *, out, summed):
    assert bias.shape == weight.shape, "bias must have the shape of weight"
    require_contiguous(bias)
    grid, n = prepare(x, residual, weight, out, summed)
    add_layer_norm_kernel[grid](x, residual, weight, bias, out, summed, n, eps)
    return out, summed
