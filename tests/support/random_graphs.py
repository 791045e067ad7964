"""Seeded random functions of tensors with odd sizes, made of views, arithmetic and reductions."""

import math
import random

import torch
import torch.nn.functional as F

from support.recorded import record

SIZES = (1, 2, 3, 4, 5, 6, 7, 12, 17, 35)
_MOST_ELEMENTS = 6000


def random_graph(seed, steps=10, layers=False):
    """With `layers`, it has matrix products and convolutions too."""
    generator = torch.Generator().manual_seed(seed)
    chance = random.Random(seed)
    shape = [chance.choice(SIZES)]
    for _ in range(3 if layers else chance.randrange(1, 4)):
        shape.insert(0, chance.choice([n for n in SIZES if n * math.prod(shape) <= 1500]))
    # Made here, so that they are constants of the model.
    numbers = torch.randn(40_000, generator=generator).numpy()
    inputs = [torch.randn(shape, generator=generator) for _ in range(2)]
    return record(_Walk(chance, numbers, steps, layers).run, *inputs)


class _Walk:
    def __init__(self, chance, numbers, steps, layers):
        self.chance, self.numbers, self.steps = chance, numbers, steps
        self.moves = [
            *(self.unary, self.binary, self.binary, self.binary, self.permute, self.reshape),
            *(self.reshape, self.slice, self.cat, self.rotate, self.interleave, self.pad),
            *(self.expand, self.reduce, self.normalise, self.gather, self.masked),
            *([self.linear, self.linear, self.convolve, self.convolve] if layers else []),
        ]

    def run(self, *inputs):
        self.values = [*inputs]
        while len(self.values) < self.steps + len(inputs):
            x = self.chance.choice(self.values[-self.chance.choice([1, 1, 1, 3]) :])
            if x.numel() > _MOST_ELEMENTS or x.dim() > 5:
                x = x[..., 0] if x.dim() > 1 else x[::5]
            result = self.chance.choice(self.moves)(x, self.chance.randrange(x.dim()))
            self.values.append(result if result.dim() else result[None])
        return self.values[-1], self.chance.choice(self.values[2:-1])

    def constant(self, *shape):
        start = self.chance.randrange(1000)
        return _unrecorded(self.numbers[start : start + math.prod(shape)].reshape(shape))

    def partner(self, x):
        """An earlier value or a constant that broadcasts to `x`."""
        fitting = [
            v for v in self.values if v.dim() <= x.dim()
            and all(n in (1, m) for n, m in zip(v.shape[::-1], x.shape[::-1], strict=False))
        ]  # fmt: skip
        if fitting and self.chance.random() < 0.75:
            return self.chance.choice(fitting)
        return self.constant(*(self.chance.choice([1, n]) for n in x.shape))

    def unary(self, x, dim):
        functions = (torch.relu, torch.tanh, torch.sigmoid, F.gelu, F.relu6, F.silu, torch.neg)
        return self.chance.choice(functions)(x)

    def binary(self, x, dim):
        functions = (torch.add, torch.add, torch.sub, torch.mul, torch.maximum)
        return self.chance.choice(functions)(x, self.partner(x))

    def masked(self, x, dim):
        return torch.where(self.constant(x.shape[-1]) > 0, x, self.partner(x))

    def permute(self, x, dim):
        return x.permute(self.chance.sample(range(x.dim()), x.dim()))

    def reshape(self, x, dim):
        stop = min(dim + self.chance.randrange(1, 4), x.dim())
        size = math.prod(x.shape[dim:stop])
        inner = self.chance.choice([n for n in range(1, size + 1) if size % n == 0])
        sizes = self.chance.choice([[size], [size // inner, inner]])
        return x.reshape(*x.shape[:dim], *sizes, *x.shape[stop:])

    def slice(self, x, dim):
        if self.chance.random() < 0.2:
            return x.flip(dim)
        start, step = self.chance.randrange(x.shape[dim] // 2 + 1), self.chance.choice([1, 1, 2, 3])
        return torch.ops.aten.slice(x, dim, start, None, step)

    def cat(self, x, dim):
        parts = [x, self.binary(x, dim), self.unary(x.narrow(dim, 0, (x.shape[dim] + 1) // 2), dim)]
        return torch.cat(self.chance.sample(parts, self.chance.choice([2, 3])), dim)

    def rotate(self, x, dim):
        low, high = x.tensor_split(2, dim)
        return torch.cat((-high, low), dim) * self.partner(x)

    def interleave(self, x, dim):
        return torch.stack((x, self.unary(x, dim)), dim + 1).flatten(dim, dim + 1)

    def pad(self, x, dim):
        amounts = [self.chance.randrange(3) for _ in range(2 * min(x.dim(), 2))]
        return F.pad(x, amounts, value=0.5)

    def expand(self, x, dim):
        wider = x.unsqueeze(dim).expand(*x.shape[:dim], 3, *x.shape[dim:])
        return self.chance.choice([wider, wider.flatten(dim, dim + 1)])

    def reduce(self, x, dim):
        dims = sorted({dim, self.chance.randrange(x.dim())})
        function = self.chance.choice([torch.mean, torch.mean, torch.amax, torch.amin])
        reduced = function(x, dims, keepdim=(keeps := self.chance.random() < 0.7))
        return x + reduced if keeps and self.chance.random() < 0.7 else reduced

    def normalise(self, x, dim):
        if self.chance.random() < 0.5:
            return x.softmax(dim)
        shape = x.shape[max(dim, x.dim() - 2) :]
        return F.layer_norm(x, shape, self.constant(*shape), self.constant(*shape), eps=0.1)

    def gather(self, x, dim):
        picks = (abs(self.numbers[: self.chance.choice(SIZES[:7])]) * 1000).astype("int64")
        return x.index_select(dim, _unrecorded(picks % x.shape[dim]))

    def linear(self, x, dim):
        x, width = x[..., :40], self.chance.choice(SIZES)
        weight = self.constant(width, x.shape[-1]) / math.sqrt(x.shape[-1])
        return self.binary(F.linear(x, weight, self.constant(width)), dim)

    def convolve(self, x, dim):
        x = x.reshape(*[1] * (4 - x.dim()), *x.shape) if x.dim() <= 4 else x.flatten(0, -4)
        x, side = x[:, :40], self.chance.choice([1, 3])
        channels = self.chance.choice([x.shape[1], self.chance.choice(SIZES)])
        weight = self.constant(channels, x.shape[1], side, side) / (side * math.sqrt(x.shape[1]))
        return self.binary(F.conv2d(x, weight, self.constant(channels), padding=side // 2), dim)


def _unrecorded(array):
    with torch.utils._python_dispatch._disable_current_modes():
        return torch.from_numpy(array.copy())
