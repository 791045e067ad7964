"""What the kernels that work row by row share.

They see a tensor of any rank as [outer, middle, inner, row], with the leading axes merged into the
first, and give one program to each row.
"""

import math

import edgekern
import edgekern.language as tl


def require_contiguous(*tensors):
    for tensor in tensors:
        assert tensor.is_contiguous(), "the tensors must be contiguous"


def size_from_end(tensor, distance):
    return tensor.shape[-distance] if tensor.dim() >= distance else 1


def row_grid(x):
    """(inner, middle, outer), so that neighbouring programs take neighbouring rows."""
    return size_from_end(x, 2), size_from_end(x, 3), math.prod(x.shape[:-3])


def broadcast_strides(table, shape):
    """For each axis of a row grid over `shape`, the distance between the rows of `table`."""
    require_contiguous(table)
    assert 1 <= table.dim() <= len(shape), "a mask or table has too few or too many dimensions"
    inner, middle, outer = row_grid(table)
    assert (
        (inner == 1 or inner == shape[-2])
        and (middle == 1 or middle == shape[-3])
        and (outer == 1 or table.shape[:-3] == shape[:-3])
    ), "a mask or table does not broadcast to the rows"
    n = table.shape[-1]
    return (
        0 if inner == 1 else n,
        0 if middle == 1 else n * inner,
        0 if outer == 1 else n * inner * middle,
    )


@edgekern.jit
def row_number():
    plane = tl.program_id(2).to(tl.int64) * tl.num_programs(1) + tl.program_id(1)
    return plane * tl.num_programs(0) + tl.program_id(0)


@edgekern.jit
def broadcast_row(inner_stride, middle_stride, outer_stride):
    """The offset of this program's row, from the results of broadcast_strides."""
    return (
        tl.program_id(0).to(tl.int64) * inner_stride
        + tl.program_id(1).to(tl.int64) * middle_stride
        + tl.program_id(2).to(tl.int64) * outer_stride
    )
