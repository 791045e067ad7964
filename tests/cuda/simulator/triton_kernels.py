"""Run under real Triton, it prints the PTX and the launch settings of these kernels as JSON."""

import json

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def matmul(a, b, c, m, n, k, TRANSPOSED: tl.constexpr):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    total = tl.zeros((64, 32), c.dtype.element_ty)
    for start in range(0, k, 32):
        depth = start + tl.arange(0, 32)
        across, down = depth[None, :], depth[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), 0)
        offsets = columns * k + down if TRANSPOSED else down * n + columns
        right = tl.load(b + offsets, (down < k) & (columns < n), 0)
        total = tl.dot(left, right, total, out_dtype=c.dtype.element_ty)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def attention(q, k, v, out, length):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    features = tl.arange(0, 32)[None, :]
    queries = tl.load(q + rows * 32 + features)
    peak = tl.full((64,), -float("inf"), tl.float32)
    weight = tl.zeros((64,), tl.float32)
    total = tl.zeros((64, 32), tl.float32)
    for start in range(0, length, 32):
        offsets = (start + tl.arange(0, 32)[:, None]) * 32 + features
        scores = tl.dot(queries, tl.trans(tl.load(k + offsets)))
        higher = tl.maximum(peak, tl.max(scores, 1))
        shares, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        weight = weight * decay + tl.sum(shares, 1)
        total = tl.dot(shares.to(tl.float16), tl.load(v + offsets), total * decay[:, None])
        peak = higher
    tl.store(out + rows * 32 + features, total / weight[:, None])


@triton.jit
def row_statistics(x, softmax, running, peaks, total, n):
    columns = tl.arange(0, 1024)
    offsets, inside = tl.program_id(0) * n + columns, columns < n
    row = tl.load(x + offsets, inside, -float("inf")).to(tl.float32)
    shares = tl.exp(row - tl.max(row))
    tl.store(softmax + offsets, shares / tl.sum(shares), inside)
    tl.store(running + offsets, tl.cumsum(tl.where(inside, row, 0)), inside)
    tl.store(peaks + tl.program_id(0), tl.argmax(row, 0))
    tl.atomic_add(total + columns, row, inside)


@triton.jit
def square(a, b, c, SIDE: tl.constexpr, TURNED: tl.constexpr):
    """[128, SIDE] by [SIDE, SIDE]. The side decides which swizzle wgmma gets."""
    rows, down, across = tl.arange(0, 128)[:, None], tl.arange(0, SIDE)[:, None], tl.arange(0, SIDE)
    left = tl.load(a + (across * 128 + rows if TURNED else rows * SIDE + across))
    right = tl.load(b + (across * SIDE + down if TURNED else down * SIDE + across))
    tl.store(c + rows * SIDE + across, tl.dot(tl.dot(left, right).to(tl.float16), right))


def compiled(kernel, *types, arch=87, **constants):
    names = kernel.arg_names
    signature = dict(zip(names, [*types, *["constexpr"] * len(constants)], strict=True))
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types))}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    result = triton.compile(source, target=GPUTarget("cuda", arch, 32), options={"num_stages": 3})
    return {"ptx": result.asm["ptx"], "shared": result.metadata.shared}


def product(operands, sums, transposed):
    return compiled(matmul, operands, operands, sums, *["i32"] * 3, TRANSPOSED=transposed)


if __name__ == "__main__":
    kernels = {
        "float16": product("*fp16", "*fp32", False),
        "float16 sums": product("*fp16", "*fp16", True),
        "bfloat16": product("*bf16", "*fp32", True),
        "float32": product("*fp32", "*fp32", False),
        "int8": product("*i8", "*i32", True),
        "attention": compiled(attention, *["*fp16"] * 4, "i32"),
        "rows": compiled(row_statistics, "*bf16", "*fp32", "*fp32", "*i32", "*fp32", "i32"),
    }
    for side, turned in ((16, False), (32, False), (32, True), (128, False), (128, True)):
        kernels[f"square {side} {turned}"] = compiled(
            square, "*fp16", "*fp16", "*fp32", arch=90, SIDE=side, TURNED=turned
        )
    print(json.dumps(kernels))
