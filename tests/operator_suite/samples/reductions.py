"""Reductions, normalisations and sorting."""

import torch

from operator_suite.samples import call, reference, samples


def _block(draw, special=True):
    """One dimension is longer than a band or a block. The values have ties."""
    sizes = draw.sizes(draw.randint(1, 4), 4)
    sizes[draw.randrange(len(sizes))] = draw.randint(15, 150 if len(sizes) > 2 else 2500)
    return (draw.tensor(*sizes, special=special) * 4).round() / 4


def _dims(draw, x):
    dims = draw.sample(range(-x.dim(), 0), draw.randint(1, x.dim()))
    return draw.rarely(dims, [], [*dims, dims[0] + x.dim()])


@samples("amax.out", "amin.out", "sum.IntList_out", "mean.out")
def over_dims(draw):
    x = _block(draw)
    return [x, _dims(draw, x), draw.flag()]


@samples("argmax.out", "argmin.out", "max.dim_max", "min.dim_min")
def along_dim(draw):
    x = _block(draw)
    return [x, draw.randrange(x.dim()), draw.flag()]


@samples("argmax.out", "argmin.out", "max.unary_out", "min.unary_out", "mean.dtype_out")
def over_all(draw):
    return [_block(draw)]


@samples("any.dims_out")
def sparse_any(draw):
    x = _block(draw, special=False)
    return [draw.choice([x > 2, x * (x > 2)]), _dims(draw, x), draw.flag()]


@samples("sum.IntList_out", "mean.out", "prod.int_out", "cumsum.out")
def casting(draw):
    """Each element is cast first, which a cast of the total would not match."""
    dtypes = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
    for source in (*dtypes, torch.float32, torch.complex64):
        for dtype in (torch.bool, torch.int16, torch.float16, torch.float64, torch.complex64):
            yield call((draw.tensor(3, 4).abs() * 1.5).to(source), 1, dtype=dtype)


@samples("mean.dtype_out")
def mean_of_integers(draw):
    for dtype in (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64):
        yield call((draw.tensor(3, 40).abs() * 9).to(dtype), dtype=torch.float32)


@samples("sum.IntList_out", "mean.out", "var.correction_out", "var_mean.correction_out")
def far_from_zero(draw):
    """A running float sum drifts on these, and a sum of squares cancels."""
    yield [torch.full((300_000,), 0.1), [0]]
    yield [torch.full((30_000, 3), 0.1), [0]]
    yield [draw.tensor(3, 5000) * 10 + 10_000, [1]]
    yield [draw.tensor(700, 19) * 10 + 10_000, [0]]


@samples("var.correction_out", "var_mean.correction_out")
def variance(draw):
    x = _block(draw, special=False)
    correction = draw.choice([None, 0, 0.5, 3])
    return call(x, _dims(draw, x), correction=correction, keepdim=draw.flag())


@samples("cumsum.out")
def cumsum(draw):
    x = _block(draw)
    return [x, draw.randrange(x.dim())]


@samples("topk.values")
def topk(draw):
    x = _block(draw)
    dim = draw.randrange(x.dim())
    return [x, draw.rarely(draw.randint(0, x.shape[dim]), -1, 3000), dim, draw.flag(), True]


@samples("_pdist_forward.out")
def pdist(draw):
    return [draw.tensor(*draw.sizes(2, 70)), draw.choice([0, 0.5, 1, 2, 3, torch.inf])]


@samples("_cdist_forward.out")
def cdist(draw):
    length = draw.size(70)
    x1, x2 = draw.tensor(2, 1, draw.size(4), length), draw.tensor(3, draw.size(70), length)
    return [x1, x2, draw.choice([0, 0.5, 1, 2, 3, torch.inf]), 2]


@samples("native_layer_norm.out")
def layer_norm(draw):
    x = _block(draw, special=False)
    shape = list(x.shape[draw.randrange(x.dim()) :])
    weight, bias = (draw.tensor(*shape) if draw.flag() else None for _ in range(2))
    return [x, shape, weight, bias, 1e-2]


@samples("native_group_norm.out")
def group_norm(draw):
    batch, groups, height, width = draw.size(2), draw.randint(1, 5), 3, draw.randint(1, 12)
    channels = groups * draw.choice([1, 2, 19])
    weight, bias = (draw.tensor(channels) if draw.flag() else None for _ in range(2))
    x = draw.tensor(batch, channels, height, width)
    return [x, weight, bias, batch, channels, height * width, groups, 1e-2]


@samples("_native_batch_norm_legit.out")
def training_batch_norm(draw):
    channels = draw.choice([3, 70])
    x = draw.tensor(2, channels, 2, draw.randint(1, 20))
    weight, bias = (draw.tensor(channels) if draw.flag() else None for _ in range(2))
    return [x, weight, bias, draw.tensor(channels), torch.rand(channels), draw.flag(), 0.1, 1e-2]


@samples("_softmax.out", "_log_softmax.out")
def long_softmax(draw):
    x = _block(draw)
    return [x, draw.randrange(x.dim()), False]


@samples("_softmax.out", "_log_softmax.out")
def softmax(draw):
    rank = draw.randint(0, 4)
    x = draw.tensor(*draw.sizes(rank, 11), special=True) * draw.choice([1, 100])
    dims = max(rank, 1)
    return [x, draw.randrange(-dims, dims) if x.numel() == 0 else draw.randint(-dims, dims), False]


@samples("_native_batch_norm_legit_no_training.out")
def batch_norm(draw):
    channels = draw.size(70)
    rest = [draw.randint(1, 5) for _ in range(draw.randint(0, 3))]
    x = draw.tensor(draw.size(3), channels, *rest)
    weight, bias = (draw.tensor(channels) if draw.flag() else None for _ in range(2))
    return [x, weight, bias, draw.tensor(channels), torch.rand(channels) + 0.01, 0.1, 1e-3]


@reference("topk.values")
def stable_topk(x, k, dim, largest, is_sorted):
    """PyTorch leaves open the order of ties, and any order if unsorted. We keep the input's."""
    shape = torch.topk(x, k, dim, largest, is_sorted).values.shape
    ranked = torch.sort(x, dim=dim, descending=largest, stable=True)
    return [result.narrow(dim, 0, k) if shape else result for result in ranked]
