import edgekern
import edgekern.language as tl


@edgekern.jit
def reverse_kernel(x, out, n, POSITIVE: tl.constexpr):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    values = tl.load(x + i, mask=i < n, other=1)
    if POSITIVE:
        tl.device_assert(values > 0, "x must be positive")
    tl.store(out + (n - 1 - i), values, mask=i < n)


def reverse(x, positive, *, out):
    assert x.is_cuda
    assert not x.is_cpu
    assert x.numel() < 1000, "x is too long"
    out.resize_(x.shape)
    reverse_kernel[(edgekern.cdiv(x.numel(), 64),)](x, out, x.numel(), positive, num_warps=2)
