"""Products and attention, in sizes that reach every kernel and every edge of a tile."""

import math

import torch
import torch.nn.functional as F

from support.compiled import Function


def _case(function, *inputs, **constants):
    """`function` takes the inputs, and then the constants. A tuple stands for random floats."""

    def made(value):
        return torch.randn(value) if isinstance(value, tuple) else value

    module = Function(lambda *given: function(*given, *module.buffers()))
    for name, value in constants.items():
        module.register_buffer(name, made(value))
    return module, tuple(map(made, inputs))


def products():
    return {
        "one_row": _case(
            lambda x, w, b: F.linear(x, w, b).relu(), (1, 301), w=(275, 301), b=(275,)
        ),
        "residual": _case(
            lambda x, y, w, b: F.gelu(F.linear(x, w, b)) + y,
            *((3, 47, 203), (3, 47, 101)),
            w=(101, 203),
            b=(101,),
        ),
        "scaled": _case(
            lambda c, a, b: torch.addmm(c, a.T, b.T, beta=0.5, alpha=-2), (9, 1), (35, 9), (21, 35)
        ),
        "unread_bias": _case(
            lambda a, b, c: torch.addmm(c, a, b, beta=0),
            (2, 3),
            (3, 5),
            c=torch.full((5,), math.nan),
        ),
        "one_column": _case(lambda x, w: x @ w, (19, 18), w=(18, 1)),
        "broadcast": _case(lambda a, b: a @ b, (2, 1, 27, 170), (3, 170, 53)),
        "batched_weights": _case(
            lambda a, w: (a[:, 1:, 2:] @ w).transpose(0, 1).contiguous(), (3, 6, 9), w=(3, 7, 17)
        ),
        "chained": _case(lambda a: a @ a @ a, (1, 2, 7, 7)),
        "repeated": _case(lambda x, w: F.linear(x.transpose(0, 1), w), (2, 3, 4), w=(5, 4)),
    }


def _heads(x, count):
    return x.unflatten(-1, (count, -1)).transpose(1, 2)


def _grouped(q, k, v):
    heads = F.scaled_dot_product_attention(
        _heads(q, 4), _heads(k, 2), _heads(v, 2), is_causal=True, enable_gqa=True
    )
    return heads.transpose(1, 2).flatten(2)


def _filled(q, k, v, keep):
    scores = q @ k.transpose(-1, -2) / 3
    return scores.masked_fill(~keep, -1e4).softmax(-1) @ v


def _two_masks(q, k, v, bias, causal):
    scores = torch.where(causal, q @ k * 0.25, torch.finfo(torch.float32).min)
    return (bias + scores).softmax(-1) @ v


def _plain(x):
    return (x @ x.mT).softmax(-1) @ x


def _with_weights(q, k, v):
    weights = (q @ k.mT).softmax(-1)
    return weights @ v, weights


def _padding(*shape):
    """Hides keys at both ends and between, and in the first row all of them."""
    keep = torch.rand(shape) > 0.2
    keep[..., :20] = keep[..., -18:] = False
    keep.view(-1, shape[-1])[0] = False
    return keep


def attention():
    sdpa = F.scaled_dot_product_attention
    hidden = torch.zeros(1, 45).masked_fill(torch.arange(45) > 40, -math.inf)
    return {
        "grouped_causal": _case(_grouped, (2, 45, 36), (2, 45, 18), (2, 45, 38)),
        "padded": _case(
            sdpa, (2, 3, 13, 20), (2, 3, 211, 20), (2, 3, 211, 20), _padding(2, 1, 13, 211)
        ),
        "decoding": _case(
            sdpa, (3, 4, 1, 37), (3, 4, 531, 37), (3, 4, 531, 21), _padding(3, 1, 1, 531)
        ),
        "filled": _case(_filled, (2, 9, 5), (2, 43, 5), (2, 43, 3), _padding(2, 1, 43)),
        "two_masks": _case(
            _two_masks,
            *((2, 7, 8), (2, 8, 45), (2, 45, 8)),
            torch.randn(2, 7, 45) + hidden,
            causal=torch.ones(7, 45, dtype=torch.bool).tril(30),
        ),
        "long_causal": _case(lambda x: sdpa(x, x, x, is_causal=True), (1, 1, 259, 2)),
        "two_new_tokens": _case(
            lambda q, k, m: (q @ k.T + m).softmax(1) @ k,
            *((2, 3), (35, 3)),
            m=torch.full((2, 35), torch.finfo(torch.float32).min).triu(18),
        ),
        "twice": _case(lambda x: _plain(_plain(x)), (1, 2, 5, 3)),
        "unguarded": _case(
            lambda q, k, v, m: (q @ k.T + m).softmax(1) @ v,
            *((6, 4), (3, 4), (3, 2)),
            torch.tensor([[-math.inf], *[[0.0]] * 5]),
        ),
    }


def not_attention():
    return {
        "weights_are_read": _case(_with_weights, (1, 2, 3), (1, 2, 3), (1, 2, 3)),
        "other_softmax": _case(lambda q, k: (q @ k).softmax(1) @ q, (1, 2, 2), (1, 2, 2)),
    }
