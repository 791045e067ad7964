"""Operators that work on each element by itself."""

import torch

from operator_suite.samples import samples


@samples("relu.out")
def unary(draw):
    return [draw.tensor(*draw.sizes(draw.randint(0, 5)), special=True)]


@samples("add.out", "lt.Tensor_out")
def broadcasts(draw):
    """Rows that are shorter and longer than the driver's buffers, and than what it copies."""
    shape = [draw.size(4), draw.size(5), draw.choice([1, 3, 16, 49, 96, 100, 700])]
    draw.shuffle(shape)
    return [draw.tensor(*[draw.choice([size, size, 1]) for size in shape]) for _ in range(2)]


@samples("floor_divide.out")
def mask_over_numbers(draw):
    return [draw.tensor(7) > 0, torch.arange(1, 8)]
