"""Subtracts each row's mean from it."""

import edgekern
import edgekern.language as tl


@edgekern.jit
def center_kernel(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * n
    i = tl.arange(0, BLOCK)
    values = tl.load(x + row + i, mask=i < n, other=0)
    tl.store(out + row + i, values - tl.sum(values) / n, mask=i < n)


def center(x, *, out):
    n = x.shape[-1]
    assert 0 < n <= 1024, "a row must have 1 to 1,024 elements"
    out.resize_(x.shape)
    center_kernel[(x.numel() // n,)](x, out, n, BLOCK=1024, num_warps=4)
    return out
