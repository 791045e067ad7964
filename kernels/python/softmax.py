"""Softmax over the last axis, of scaled and masked scores. A row with nothing left gives zeros."""

import edgekern
import edgekern.language as tl
from rows import broadcast_strides, offset, require_contiguous, row_block, row_grid

CPU_BLOCK = 4096
LEFT_OUT = tl.constexpr(float("-inf"))


@edgekern.jit
def apply_mask(scores, mask, in_range):
    """As in PyTorch's attention, a bool says whether to keep a score, and a float is added."""
    if mask.dtype.element_ty.is_floating():
        return scores + tl.load(mask, mask=in_range, other=0).to(tl.float32)
    return tl.where(tl.load(mask, mask=in_range, other=0) != 0, scores, LEFT_OUT)


@edgekern.jit
def finite_peak(peak):
    """What to subtract from the scores. If all are left out, the peak itself would give NaN."""
    return tl.where(peak == LEFT_OUT, 0, peak)


@edgekern.jit
def reciprocal_or_zero(total):
    return tl.where(total == 0, 0, 1 / total)


@edgekern.jit
def load_scores(x, mask, i, n, scale):
    scores = tl.load(x + i, mask=i < n).to(tl.float32) * scale
    if mask is not None:
        scores = apply_mask(scores, mask + i, i < n)
    return tl.where(i < n, scores, LEFT_OUT)


@edgekern.jit
def softmax_kernel(x, mask, out, n, scale, mask_strides, BLOCK: tl.constexpr):
    """Online: the total is kept relative to the highest score so far, and rescaled as that rises.

    The last block's exponentials are still at hand at the end, so a short row computes each once.
    """
    inner, middle, outer = [tl.program_id(axis).to(tl.int64) for axis in (0, 1, 2)]
    row = (outer * tl.num_programs(1) + middle) * tl.num_programs(0) + inner
    x += row * n
    out += row * n
    if mask is not None:
        mask += offset(mask_strides, inner, middle, outer)

    last = (n - 1) // BLOCK * BLOCK
    peak, total = LEFT_OUT, 0.0
    for start in range(0, last, BLOCK):
        i = start + tl.arange(0, BLOCK)
        _, peak, total = absorb(load_scores(x, mask, i, n, scale), peak, total)
    i = last + tl.arange(0, BLOCK)
    weights, peak, total = absorb(load_scores(x, mask, i, n, scale), peak, total)

    factor = reciprocal_or_zero(total)
    tl.store(out + i, weights * factor, mask=i < n)
    for start in range(0, last, BLOCK):
        i = start + tl.arange(0, BLOCK)
        scores = load_scores(x, mask, i, n, scale)
        tl.store(out + i, tl.exp(scores - finite_peak(peak)) * factor, mask=i < n)


@edgekern.jit
def absorb(scores, peak, total):
    new_peak = tl.maximum(peak, tl.max(scores))
    weights = tl.exp(scores - finite_peak(new_peak))
    return weights, new_peak, total * tl.exp(peak - finite_peak(new_peak)) + tl.sum(weights)


def masked_softmax(x, mask, scale, *, out):
    assert x.dim() >= 1, "x must have at least one dimension"
    n = x.shape[-1]
    strides = (0, 0, 0)
    if mask is not None:
        strides = broadcast_strides(mask, x.shape)
        assert mask.shape[-1] == n, "the rows of mask must be as long as those of x"
    out.resize_(x.shape)
    require_contiguous(x, out)
    if n > 0:
        block, warps = row_block(x, CPU_BLOCK)
        softmax_kernel[row_grid(x)](x, mask, out, n, scale, strides, block, num_warps=warps)
    return out
