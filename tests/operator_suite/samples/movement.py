"""Operators that make, copy, rearrange and index tensors."""

import itertools

import torch

from operator_suite.calls import Unspecified
from operator_suite.samples import call, reference, samples


@samples("permute_copy.out")
def permute(draw):
    rank = draw.randint(0, 5)
    dims = [draw.rarely(dim - rank * draw.flag(), 0, rank) for dim in draw.order(rank)]
    return [draw.tensor(*draw.sizes(rank)), dims]


@samples("et_copy::_h2d_copy.out", "et_copy::_d2h_copy.out")
@samples("detach_copy.out", "lift_fresh_copy.out")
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


@samples("rand.out", "randn.out")
def sizes_of_floats(draw):
    return call(draw.sizes(draw.randint(0, 4)), dtype=torch.float32)


# The C++ tests check the distributions.
@reference("rand.out", "randn.out")
def random_values(size, dtype=None):
    return Unspecified(torch.rand(size, dtype=dtype))


@samples("native_dropout.out")
def dropout(draw):
    chance = draw.rarely(draw.choice([0.0, 0.3, 1.0]), -0.1, 1.5)
    return [draw.tensor(*draw.sizes(draw.randint(0, 4))), chance, draw.choice([None, True, False])]


@reference("native_dropout.out")
def dropped(x, chance, train):
    if not x.is_floating_point() or x.numel() == 0:  # PyTorch's empty mask is not Bool.
        raise RuntimeError("not implemented for such inputs")
    results = torch.native_dropout(x, chance, train)
    return results if train is False or chance in (0, 1) else list(map(Unspecified, results))


def shaped(draw, least_rank=1, most_rank=4):
    return draw.tensor(*draw.sizes(draw.randint(least_rank, most_rank)))


def dim_of(draw, x):
    rank = max(x.dim(), 1)
    return draw.randrange(-rank, rank)


def places(draw, size, *shape, least=0):
    index = torch.randint(least, max(size, 1), shape)
    return index.int() if draw.random() < 0.3 else index


@samples("transpose_copy.int_out")
def matrices_around_vector_widths(_draw):
    for dtype in (torch.uint8, torch.int16, torch.float32, torch.float64):
        for rows, columns in itertools.product((3, 4, 9, 16, 35), (2, 8, 17, 64, 70)):
            yield [torch.randint(256, (2, rows, columns)).to(dtype), 1, 2]


@samples("view_copy.out")
def regrouped(draw):
    x = shaped(draw, 0, 5)
    sizes = draw.sample(list(x.shape), x.dim())
    if len(sizes) > 1 and draw.flag():
        sizes[:2] = [draw.choice([-1, sizes[0] * sizes[1]])]
    return [x, draw.rarely(sizes, [*sizes, 2], [-1, -1], [*sizes, -2])]


@samples("slice_copy.Tensor_out")
def bounded(draw):
    x = shaped(draw)
    start, end = (draw.choice([None, -(2**63), 2**63 - 1, *range(-7, 8)]) for _ in range(2))
    return [x, dim_of(draw, x), start, end, draw.rarely(draw.choice([1, 2, 3, 2**40]), 0, -1)]


@samples("slice_scatter.out")
def replaced_slice(draw):
    x, dim, start, end, step = bounded(draw)
    part = torch.ops.aten.slice(x, dim, start, end, max(step, 1))
    return [x, draw.tensor(*part.shape), dim, start, end, step]


@samples("copy.out", "copy_")
def broadcast_source(draw):
    x = shaped(draw, 0)
    sizes = [draw.choice([size, size, 1]) for size in x.shape[draw.randint(0, 1) :]]
    return [x, draw.tensor(*sizes)]


@samples("cat.out")
def blocks(draw):
    x = shaped(draw)
    dim = dim_of(draw, x)
    tensors = []
    for _ in range(draw.randint(1, 5)):
        sizes = list(x.shape)
        sizes[dim] = draw.size(5)
        tensors.append(draw.tensor(*sizes) if draw.random() < 0.9 else draw.tensor(0))
    return [tensors, dim]


@samples("split_copy.Tensor_out")
def even_parts(draw):
    x = shaped(draw)
    return [x, draw.rarely(draw.choice([1, 2, 3, 2**40]), 0, -1), dim_of(draw, x)]


@samples("roll.out")
def rolled(draw):
    x = shaped(draw)
    dims = [dim_of(draw, x) for _ in range(draw.randint(0, 3))]
    return [x, [draw.choice([2**40, *range(-8, 9)]) for _ in dims or [0]], dims]


@samples("tril.out")
def triangle(draw):
    return [shaped(draw, 2), draw.choice([2**40, -(2**40), *range(-6, 7)])]


@samples("pixel_shuffle.out")
def deep_pixels(draw):
    factor = draw.randint(1, 3)
    channels = draw.randint(1, 3) * factor**2 + draw.rarely(0, 1)
    return [draw.tensor(*draw.sizes(draw.randint(0, 2), 3), channels, *draw.sizes(2)), factor]


@samples("pixel_unshuffle.out")
def wide_pixels(draw):
    factor = draw.randint(1, 3)
    sides = [draw.randint(1, 5) * factor + draw.rarely(0, 1) for _ in range(2)]
    return [draw.tensor(*(draw.randint(1, 3) for _ in range(draw.randint(1, 3))), *sides), factor]


def padded(axes):
    def crops_and_borders(draw):
        sizes = [draw.randint(3, 6) for _ in range(axes + draw.randint(1, 2))]
        sides = [draw.rarely(draw.randint(-1, 2), 6) for _ in range(2 * axes)]
        return [draw.tensor(*sizes), sides]

    return crops_and_borders


for _axes in (1, 2, 3):
    samples(f"reflection_pad{_axes}d.out", f"replication_pad{_axes}d.out")(padded(_axes))


@samples("index_select.out")
def selected(draw):
    x = shaped(draw)
    dim = dim_of(draw, x)
    return [x, dim, places(draw, x.size(dim), draw.choice([0, 1, 4, 300]))]


def subscripts(draw, x):
    """Any mix of gaps, indices that broadcast, and one mask."""
    covered = draw.randint(1, min(2, x.dim()))
    mask_dim = draw.randint(0, x.dim() - covered) if draw.flag() else None
    mask = torch.rand(x.shape[mask_dim or 0 :][:covered]) < 0.6
    last = draw.choice([1, 3, 50]) if mask_dim is None else int(mask.sum())
    indices, dim = [], 0
    while dim < x.dim():
        shape = draw.choice([(), (1,), (last,), (7, 1), (7, last)])
        index = places(draw, x.size(dim), *shape, least=-x.size(dim))
        indices.append(mask if dim == mask_dim else index if draw.flag() else None)
        dim += covered if dim == mask_dim else 1
    if all(index is None for index in indices):
        indices[0] = places(draw, x.size(0), last)
    return indices


@samples("index.Tensor_out")
def indexed(draw):
    x = draw.tensor(*(draw.randint(1, 6) for _ in range(draw.randint(1, 4))))
    return [x, subscripts(draw, x)]


@samples("index_put.out", "index_put_")
def indexed_with_values(draw):
    x, indices = indexed(draw)
    shape = torch.ops.aten.index(x, indices).shape
    # Without sums, which of several writes to one place stays is not defined.
    return [x, indices, draw.tensor(*shape), True] if draw.flag() else [x, indices, draw.tensor()]


@samples("gather.out")
def gathered(draw):
    x = draw.tensor(*(draw.randint(1, 6) for _ in range(draw.randint(1, 4))))
    dim = dim_of(draw, x)
    shape = [draw.randint(1, size) for size in x.shape]
    shape[dim] = draw.randint(1, 40)
    return [x, dim, places(draw, x.size(dim), *shape)]


@samples("scatter_add.out")
def scattered(draw):
    x, dim, index = gathered(draw)
    return [x, dim, index, draw.tensor(*(size + draw.flag() for size in index.shape))]


@samples("scatter.value_out")
def scattered_value(draw):
    return [*gathered(draw), draw.choice([2, -1.5, True])]


@samples("masked_select.out")
def masked(draw):
    x, like = broadcast_source(draw)
    x, like = draw.sample([x, like], 2)
    return [x, like > draw.choice([-9, 0, 1])]


@samples("masked_scatter.out")
def masked_with_source(draw):
    x, mask = masked(draw)
    needed = int(mask.expand(torch.broadcast_shapes(x.shape, mask.shape)).sum())
    return [x, mask, draw.tensor(1, 2, draw.rarely(needed // 6 + 1, needed // 12), 3)]


@samples("repeat_interleave.Tensor_out")
def counts(draw):
    repeats = places(draw, 5, draw.size(), least=draw.rarely(0, -3))
    return call(repeats, output_size=draw.choice([None, int(repeats.sum())]))


@samples("view_as_real_copy.out")
def complex_numbers(draw):
    x = shaped(draw, 0)
    return [torch.complex(x, x + 1).to(draw.choice([torch.complex64, torch.complex128]))]
