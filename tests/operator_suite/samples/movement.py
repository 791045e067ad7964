"""Operators that make, copy, rearrange and index tensors."""

import torch

from operator_suite.calls import Unspecified
from operator_suite.samples import call, reference, samples


@samples("permute_copy.out")
def permute(draw):
    rank = draw.randint(0, 5)
    dims = [draw.rarely(dim - rank * draw.flag(), 0, rank) for dim in draw.order(rank)]
    return [draw.tensor(*draw.sizes(rank)), dims]


@samples("et_copy::_h2d_copy.out", "et_copy::_d2h_copy.out", "lift_fresh_copy.out")
def any_tensor(draw):
    return [draw.tensor(*draw.sizes(draw.randint(0, 5)))]


@samples("dim_order_ops::_clone_dim_order.out")
def reordered(draw):
    (x,) = any_tensor(draw)
    return call(x, dim_order=draw.order(x.dim()) if draw.flag() else None)


@samples("dim_order_ops::_to_dim_order_copy.out")
def reordered_and_converted(draw):
    dtype = draw.choice([None, torch.float16, torch.float64, torch.int32, torch.bool])
    return reordered(draw) | {"dtype": dtype}


@reference("et_copy::_h2d_copy.out", "et_copy::_d2h_copy.out")
@reference("dim_order_ops::_clone_dim_order.out", "dim_order_ops::_to_dim_order_copy.out")
def copied(x, _non_blocking=False, _dim_order=None, dtype=None):
    return x.to(dtype or x.dtype, copy=True)


@samples("dim_order_ops::_empty_dim_order.out")
def sizes_and_order(draw):
    rank = draw.randint(0, 5)
    return call(draw.sizes(rank), dim_order=draw.order(rank), dtype=torch.float32)


@reference("dim_order_ops::_empty_dim_order.out", "empty.out")
def uninitialised(size, _layout, dtype=None):
    return Unspecified(torch.empty(size, dtype=dtype))
