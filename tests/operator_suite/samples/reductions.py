"""Reductions, normalisations and sorting."""

import torch

from operator_suite.samples import reference, samples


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
