"""Pooling and resampling."""

import torch

from operator_suite.samples import samples


def _images(draw, special=True):
    """Wide or deep enough for whole vectors. The values have ties."""
    sizes = draw.choice([(draw.size(3), draw.size(7), draw.size(80)), (draw.size(70), 5, 6)])
    return (draw.tensor(draw.size(2), *sizes, special=special) * 2).round() / 2


def _windows(draw):
    kernel = [draw.randint(1, 4), draw.randint(1, 5)]
    return [kernel, draw.per_axis(2, 1, 3), [draw.randint(0, size // 2) for size in kernel]]


@samples("avg_pool2d.out")
def avg_pool2d(draw):
    x = draw.tensor(*draw.sizes(draw.rarely(draw.randint(3, 4), 2, 5), 10), special=True)
    stride = draw.per_axis(2, 1, 4) if draw.random() < 0.8 else []
    padding = draw.per_axis(2, 0, draw.randint(0, 2))
    divisor = draw.rarely(draw.choice([None, None, 3, -2]), 0)
    return [x, draw.per_axis(2, 1, 5), stride, padding, draw.flag(), draw.flag(), divisor]


@samples("avg_pool2d.out")
def wide_avg_pool2d(draw):
    return [_images(draw), *_windows(draw), draw.flag(), draw.flag(), draw.choice([None, None, -1])]


@samples("_adaptive_avg_pool2d.out")
def adaptive_avg_pool2d(draw):
    return [_images(draw), draw.choice([[1, 1], draw.sizes(2, 9)])]


@samples("max_pool2d_with_indices.out")
def max_pool2d(draw):
    x = _images(draw)
    x = x.masked_fill(x < 1, -torch.inf) if draw.random() < 0.2 else x
    return [x, *_windows(draw), draw.per_axis(2, 1, draw.choice([1, 3])), draw.flag()]


@samples("max_pool2d_with_indices_backward.grad_input")
def max_pool2d_backward(draw):
    x, windows = draw.tensor(2, draw.randint(1, 20), 6, 21), [[3, 2], [2, 1], [1, 0], [1, 2], True]
    pooled, indices = torch.ops.aten.max_pool2d_with_indices(x, *windows)
    return [draw.tensor(*pooled.shape), x, *windows, indices]


def _resized(draw):
    x = _images(draw, special=False)
    if draw.flag():
        return x, [draw.size(9), draw.size(100 if x.shape[1] < 4 else 12)], None
    return x, None, [draw.choice([0.5, 1, 1.5, 2]), draw.choice([0.25, 1, 2, 3])]


@samples("upsample_nearest2d.vec_out")
def nearest(draw):
    return _resized(draw)


@samples("upsample_bilinear2d.vec_out")
def bilinear(draw):
    x, sizes, factors = _resized(draw)
    return [x, sizes, draw.flag(), factors]


@samples("_upsample_bilinear2d_aa.out")
def antialiased(draw):
    return [_images(draw, special=False), draw.sizes(2, 12), draw.flag()]


@samples("grid_sampler_2d.out")
def grid_sampler(draw):
    x = draw.tensor(2, draw.choice([3, 11, 70]), *draw.sizes(2, 6))
    # Eighths meet ties and borders exactly.
    grid = (draw.tensor(2, draw.size(3), draw.size(40), 2) * 12).round() / 8
    return [x, grid, draw.randrange(3), draw.randrange(3), draw.flag()]
