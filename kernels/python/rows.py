"""What the kernels that work row by row share.

They see a tensor of any rank as [outer, middle, inner, row], with the leading axes merged into the
first.
"""

import math

import edgekern
import edgekern.language as tl

# On a GPU a thread takes eight elements: 16 bytes of the narrowest dtype.
_ELEMENTS_PER_WARP = 32 * 8
# For work in which no element depends on another. Even one long row then fills several processors.
GPU_BLOCK = 1024


def warps_for(block):
    return block // _ELEMENTS_PER_WARP


def row_block(x, on_cpu):
    """The block and the warps of a program that reduces a row. A GPU holds a block in registers."""
    if not x.is_cuda:
        return on_cpu, None
    if x.shape[-1] <= 256:
        return 256, warps_for(256)
    if x.shape[-1] <= 1024:
        return 1024, warps_for(1024)
    # Twice the elements for each thread, since a reduction costs more the more warps it joins.
    return 4096, warps_for(2048)


def require_contiguous(*tensors):
    for tensor in tensors:
        assert tensor.is_contiguous(), "the tensors must be contiguous"


def size_from_end(tensor, distance):
    return tensor.shape[-distance] if tensor.dim() >= distance else 1


def row_grid(x):
    """(inner, middle, outer), so that neighbouring programs take neighbouring rows."""
    return size_from_end(x, 2), size_from_end(x, 3), math.prod(x.shape[:-3])


@edgekern.jit
def offset(strides, inner, middle, outer):
    return inner.to(tl.int64) * strides[0] + middle * strides[1] + outer * strides[2]


def broadcast_strides(table, shape):
    """For each axis of a row grid over `shape`, the distance between the rows of `table`."""
    require_contiguous(table)
    assert 1 <= table.dim() <= len(shape), "a mask or table has too few or too many dimensions"
    inner, middle, outer = row_grid(table)
    fits = (
        (inner == 1 or inner == shape[-2])
        and (middle == 1 or middle == shape[-3])
        and (outer == 1 or table.shape[:-3] == shape[:-3])
    )
    assert fits, "a mask or table does not broadcast to the rows"
    n = table.shape[-1]
    return (
        0 if inner == 1 else n,
        0 if middle == 1 else n * inner,
        0 if outer == 1 else n * inner * middle,
    )
