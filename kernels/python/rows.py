"""What the kernels that work row by row share.

They see a tensor of any rank as [outer, middle, inner, row], with the leading axes merged into the
first.
"""

import math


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
