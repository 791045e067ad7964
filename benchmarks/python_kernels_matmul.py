"""A tiled matmul as a Triton user first writes it."""

import edgekern
import edgekern.language as tl

# (m, n, k). The last one's three matrices take 48 MB.
SHAPES = [(256, 256, 256), (512, 512, 512), (1000, 1000, 1000), (1024, 1024, 1024), (2048,) * 3]


@edgekern.jit
def matmul_kernel(
    a, b, c, M, N, K,
    a_row_stride, a_depth_stride, b_depth_stride, b_column_stride, c_row_stride, c_column_stride,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    # Programs go down a few rows of blocks before they go across, so neighbours share operands.
    per_group = GROUP * tl.cdiv(N, BLOCK_N)
    top = tl.program_id(0) // per_group * GROUP
    height = min(tl.cdiv(M, BLOCK_M) - top, GROUP)
    place = tl.program_id(0) % per_group
    rows = (top + place % height) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = place // height * BLOCK_N + tl.arange(0, BLOCK_N)

    # Rows and columns past the edge wrap round, so that only the depth needs a mask.
    depth = tl.arange(0, BLOCK_K)
    a_block = a + (rows % M)[:, None] * a_row_stride + depth[None, :] * a_depth_stride
    b_block = b + depth[:, None] * b_depth_stride + (columns % N)[None, :] * b_column_stride
    sums = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for step in range(tl.cdiv(K, BLOCK_K)):
        left = K - step * BLOCK_K
        a_values = tl.load(a_block, mask=depth[None, :] < left, other=0.0)
        b_values = tl.load(b_block, mask=depth[:, None] < left, other=0.0)
        sums = tl.dot(a_values, b_values, sums)
        a_block += BLOCK_K * a_depth_stride
        b_block += BLOCK_K * b_depth_stride

    c_block = c + rows[:, None] * c_row_stride + columns[None, :] * c_column_stride
    tl.store(c_block, sums, mask=(rows[:, None] < M) & (columns[None, :] < N))


def matmul(a, b, c, block_m=256, block_n=128, block_k=64, **options):
    (m, k), n = a.shape, b.shape[1]
    grid = (edgekern.cdiv(m, block_m) * edgekern.cdiv(n, block_n),)
    strides = (*a.stride(), *b.stride(), *c.stride())
    matmul_kernel[grid](a, b, c, m, n, k, *strides, block_m, block_n, block_k, GROUP=8, **options)
