"""What python_kernels.py compares: each fused kernel, the same thing in PyTorch, and the sizes.

An in-cache case touches 4 to 8 MB, and an out-of-cache case 128 MB or more.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.nn.functional as F

from edgekern.frontend.loader import load_module

KERNELS = Path(__file__).resolve().parents[1] / "kernels/python"
FILES = [
    KERNELS / f"{name}.py" for name in ("activations", "attention", "norms", "rope", "softmax")
]
EPS = 1e-5
SCALE = 0.125


def load_kernels(files=FILES, load=load_module):
    return SimpleNamespace(**{file.stem: load(file) for file in files})


@dataclass(frozen=True)
class Case:
    name: str
    # From a shape to the arguments of `ours` and `peer`.
    inputs: Callable
    # Takes the result of `load_kernels` first.
    ours: Callable
    peer: Callable
    shapes: dict[str, tuple[int, ...]]
    # Has next to no work, so it shows the cost of the call.
    tiny: tuple[int, ...]


def random(rows, n, matrices, vectors):
    return [torch.randn(shape) for shape in [(rows, n)] * matrices + [(n,)] * vectors]


def our_norm(name, kernels, x, *rest):
    launcher = getattr(kernels.norms, name)
    return launcher(x, *rest, EPS, out=torch.empty_like(x), summed=torch.empty_like(x))


def add_rms_norm(x, residual, weight):
    summed = x + residual
    return F.rms_norm(summed, weight.shape, weight, EPS), summed


def add_layer_norm(x, residual, weight, bias):
    summed = x + residual
    return F.layer_norm(summed, weight.shape, weight, bias, EPS), summed


def scores_and_mask(heads, queries, keys):
    mask = torch.rand(queries, keys) < 0.8
    mask[:, 0] = True
    return torch.randn(heads, queries, keys) * 8, mask


def rope_inputs(heads, positions, size):
    angles = torch.rand(positions, size // 2) * 6
    return torch.randn(1, heads, positions, size), angles.cos(), angles.sin()


def rotate(x, cos, sin):
    low, high = x.chunk(2, -1)
    return torch.cat((low * cos - high * sin, high * cos + low * sin), -1)


def sizes(in_cache, out_of_cache):
    return {"in cache": in_cache, "out of cache": out_of_cache}


MEMORY_BOUND = [
    Case(
        "add + RMS norm",
        partial(random, matrices=2, vectors=1),
        partial(our_norm, "add_rms_norm"),
        add_rms_norm,
        sizes((512, 768), (4096, 4096)),
        (2, 16),
    ),
    Case(
        "add + layer norm",
        partial(random, matrices=2, vectors=2),
        partial(our_norm, "add_layer_norm"),
        add_layer_norm,
        sizes((512, 768), (4096, 4096)),
        (2, 16),
    ),
    Case(
        "masked softmax",
        scores_and_mask,
        lambda k, x, mask: k.softmax.masked_softmax(x, mask, SCALE, out=torch.empty_like(x)),
        lambda x, mask: (x * SCALE).masked_fill(~mask, -torch.inf).softmax(-1),
        sizes((12, 256, 256), (16, 1024, 1024)),
        (2, 2, 16),
    ),
    Case(
        "softmax, long rows",
        partial(random, matrices=1, vectors=0),
        lambda k, x: k.softmax.masked_softmax(x, None, 1.0, out=torch.empty_like(x)),
        lambda x: x.softmax(-1),
        sizes((24, 32000), (128, 131072)),
        (2, 16),
    ),
    Case(
        "bias + GELU",
        partial(random, matrices=1, vectors=1),
        lambda k, x, bias: k.activations.bias_gelu(x, bias, "none", out=torch.empty_like(x)),
        lambda x, bias: F.gelu(x + bias),
        sizes((256, 3072), (4096, 4096)),
        (2, 16),
    ),
    Case(
        "SwiGLU",
        partial(random, matrices=2, vectors=0),
        lambda k, gate, up: k.activations.swiglu(gate, up, out=torch.empty_like(gate)),
        lambda gate, up: F.silu(gate) * up,
        sizes((256, 2048), (1024, 11008)),
        (2, 16),
    ),
    Case(
        "RoPE",
        rope_inputs,
        lambda k, x, cos, sin: k.rope.rope(x, cos, sin, False, out=torch.empty_like(x)),
        rotate,
        sizes((24, 512, 64), (32, 4096, 128)),
        (2, 2, 16),
    ),
]


def attention_case(name, shapes, causal=False, masked=False):
    def inputs(heads, key_heads, queries, keys, size):
        key, value = (torch.randn(1, key_heads, keys, size) for _ in range(2))
        mask = torch.rand(queries, keys) < 0.8 if masked else None
        return torch.randn(1, heads, queries, size), key, value, mask

    def ours(kernels, query, key, value, mask):
        out = torch.empty_like(query)
        return kernels.attention.attention(query, key, value, mask, causal, None, 0, out=out)

    def peer(query, key, value, mask):
        grouped = key.shape[1] != query.shape[1]
        return F.scaled_dot_product_attention(
            query, key, value, mask, is_causal=causal, enable_gqa=grouped
        )

    return Case(name, inputs, ours, peer, shapes, (1, 1, 1, 1, 16))


# A shape is (heads, key heads, queries, keys, head size).
ATTENTION = [
    attention_case("attention", {"short": (12, 12, 197, 197, 64), "long": (8, 8, 1024, 1024, 64)}),
    attention_case("masked attention", {"medium": (12, 12, 512, 512, 64)}, masked=True),
    attention_case(
        "causal attention",
        {"short": (8, 2, 128, 128, 32), "long": (8, 2, 2048, 2048, 128)},
        causal=True,
    ),
    attention_case("attention, one query", sizes((32, 8, 1, 1024, 64), (32, 8, 1, 16384, 128))),
]
