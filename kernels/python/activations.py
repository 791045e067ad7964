"""The activations of a transformer's feed-forward block, each with the step before or after it."""

import edgekern
import edgekern.language as tl
from pointwise import gelu_erf, gelu_tanh, silu
from rows import GPU_BLOCK, require_contiguous, warps_for

CPU_BLOCK = 4096


@edgekern.jit
def bias_gelu_kernel(x, bias, out, n, TANH: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(1).to(tl.int64) * n
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    y = tl.load(x + row + i, mask=i < n).to(tl.float32)
    y += tl.load(bias + i, mask=i < n).to(tl.float32)
    tl.store(out + row + i, gelu_tanh(y) if TANH else gelu_erf(y), mask=i < n)


@edgekern.jit
def swiglu_kernel(gate, up, out, n: tl.int64, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    opened = silu(tl.load(gate + i, mask=i < n).to(tl.float32))
    tl.store(out + i, opened * tl.load(up + i, mask=i < n).to(tl.float32), mask=i < n)


def bias_gelu(x, bias, approximate, *, out):
    assert approximate in ("none", "tanh"), "approximate must be 'none' or 'tanh'"
    assert x.dim() >= 1, "x must have at least one dimension"
    n = x.shape[-1]
    assert bias.shape == (n,), "bias must be as long as a row"
    out.resize_(x.shape)
    require_contiguous(x, bias, out)
    block = GPU_BLOCK if x.is_cuda else CPU_BLOCK
    grid = edgekern.cdiv(n, block), x.numel() // max(n, 1)
    is_tanh = approximate == "tanh"
    bias_gelu_kernel[grid](x, bias, out, n, is_tanh, block, num_warps=warps_for(block))
    return out


def swiglu(gate, up, *, out):
    assert up.shape == gate.shape, "up must have the shape of gate"
    out.resize_(gate.shape)
    require_contiguous(gate, up, out)
    n, block = out.numel(), GPU_BLOCK if gate.is_cuda else CPU_BLOCK
    swiglu_kernel[(edgekern.cdiv(n, block),)](gate, up, out, n, block, num_warps=warps_for(block))
    return out
