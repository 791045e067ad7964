"""Turns 16-bit samples into the model's input. It is compiled to C++ with the firmware."""

import edgekern
import edgekern.language as tl


@edgekern.jit
def normalize_kernel(samples, out, n, gain, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(samples + i, mask=i < n).to(tl.float32) * gain, mask=i < n)


def normalize(samples, gain, *, out):
    out.resize_(samples.shape)
    n = samples.numel()
    normalize_kernel[(edgekern.cdiv(n, 64),)](samples, out, n, gain, BLOCK=64)
