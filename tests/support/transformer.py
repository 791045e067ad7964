"""Calls of the operators in yaml/builtin/transformer.yaml, and their results in float64."""

import torch
import torch.nn.functional as F

DTYPES = (torch.float32, torch.float16, torch.bfloat16)
# Shorter than a vector, odd, whole blocks, several blocks and a tail, and empty.
ROWS = [(1,), (3, 7), (2, 256), (2, 3, 1024), (777,), (4096,), (8208,), (2, 9001), (0, 5), (2, 0)]


def _random(dtype, *shapes, spread=1):
    return [(torch.randn(shape) * spread).to(dtype) for shape in shapes]


def _masks(dtype, shape):
    """Each leaves out the whole of its first row, if it has several."""
    keep = torch.rand(shape) < 0.7
    if keep.numel() > shape[-1]:
        keep.view(-1, shape[-1])[0] = False
    return [keep, torch.randn(shape).masked_fill(~keep, -torch.inf).to(dtype)]


def _norm_calls(vectors):
    return lambda dtype: [
        (*_random(dtype, shape, shape, *[shape[-1:]] * vectors), 1e-5) for shape in ROWS
    ]


def _softmax_calls(dtype):
    for shape in ROWS:
        yield *_random(dtype, shape, spread=30), None, 0.5
    # A rising row has a new peak in each block.
    yield torch.linspace(-300, 300, 30_001).to(dtype), None, 1.0
    for shape, mask_shape in [
        ((3, 9001), (3, 9001)),
        *(((2, n), (2, n)) for n in (64, 768, 777, 4112)),
        ((2, 3, 5, 13), (5, 13)),
        ((2, 3, 5, 13), (2, 1, 1, 13)),
        ((2, 2, 3, 2, 33), (2, 2, 3, 1, 33)),
    ]:
        for mask in _masks(dtype, mask_shape):
            yield *_random(dtype, shape), mask, -2.0


def _gelu_calls(dtype):
    for shape in ROWS:
        for approximate in ("none", "tanh"):
            yield *_random(dtype, shape, shape[-1:], spread=3), approximate


def _swiglu_calls(dtype):
    return [tuple(_random(dtype, shape, shape, spread=5)) for shape in [(), *ROWS]]


def _rope_calls(dtype):
    for shape, table in [
        ((2,), (1,)),
        ((2, 3, 131, 64), (131, 32)),
        ((2, 5, 3, 22), (5, 1, 11)),
        ((2, 3, 5, 600), (2, 1, 5, 300)),
        ((0, 4), (0, 2)),
    ]:
        angles = torch.rand(table) * 7
        for interleaved in (False, True):
            yield (
                *_random(dtype, shape),
                angles.cos().to(dtype),
                angles.sin().to(dtype),
                interleaved,
            )


def _attention_calls(dtype):
    def heads(batch, query_heads, key_heads, queries, keys, key_size, value_size):
        shapes = [(query_heads, queries, key_size), (key_heads, keys, key_size)]
        return _random(dtype, *((batch, *s) for s in [*shapes, (key_heads, keys, value_size)]))

    for sizes in [
        (1, 1, 1, 1, 1, 1, 1),
        (2, 2, 2, 64, 128, 64, 64),
        (2, 6, 2, 71, 133, 40, 24),
        (1, 2, 1, 67, 35, 161, 270),
        (1, 1, 1, 5, 37, 99, 7),
        (1, 1, 1, 5, 37, 136, 72),
        (2, 4, 2, 3, 200, 128, 128),
        (1, 2, 2, 3, 0, 8, 8),
        (1, 1, 1, 40, 0, 8, 8),
        (1, 1, 1, 40, 11, 8, 8),
    ]:
        yield *heads(*sizes), None, False, None, 0
        yield *heads(*sizes), None, True, 0.1, 0
    yield *heads(1, 4, 1, 2, 150, 32, 32), None, True, None, 100
    masked = [(70, (70, 90)), (70, (2, 1, 1, 90)), (70, (2, 1, 1, 77)), (2, (2, 4, 2, 90))]
    for queries, shape in masked:
        for mask in _masks(dtype, shape):
            yield *heads(2, 4, 2, queries, shape[-1], 20, 20), mask, len(shape) == 2, None, 0
    # As a projection leaves them: [batch, positions, heads, size] in memory.
    tensors = (t.transpose(1, 2) for t in _random(dtype, *[(2, 19, 3, 16)] * 3))
    yield *tensors, None, False, None, 0


# From a dtype to the operator's inputs, for each of several calls.
CASES = {
    "add_rms_norm": _norm_calls(1),
    "add_layer_norm": _norm_calls(2),
    "masked_softmax": _softmax_calls,
    "bias_gelu": _gelu_calls,
    "swiglu": _swiglu_calls,
    "rope": _rope_calls,
    "attention": _attention_calls,
}
OPERATORS = [f"edgekern::{name}.out" for name in CASES]


def _softmax(x, mask, scale):
    x = x * scale
    if mask is not None:
        x = x.masked_fill(~mask, -torch.inf) if mask.dtype == torch.bool else x + mask
    return x.softmax(-1).masked_fill((x == -torch.inf).all(-1, keepdim=True), 0)


def _rope(x, cos, sin, interleaved):
    parts = (x[..., 0::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    turned = torch.complex(*parts) * torch.complex(cos, sin)
    return torch.stack((turned.real, turned.imag), -1 if interleaved else -2).flatten(-2)


def _attention(query, key, value, mask, causal, scale, start):
    if causal:
        seen = torch.ones(query.shape[2], key.shape[2], dtype=torch.bool).tril(start)
        if mask is None or mask.dtype == torch.bool:
            mask = seen if mask is None else seen & mask
        else:
            mask = mask.masked_fill(~seen, -torch.inf)
    return F.scaled_dot_product_attention(query, key, value, mask, scale=scale, enable_gqa=True)


_REFERENCES = {
    "add_rms_norm": lambda s, w, eps: (F.rms_norm(s, w.shape, w, eps), s),
    "add_layer_norm": lambda s, w, b, eps: (F.layer_norm(s, w.shape, w, b, eps), s),
    "masked_softmax": _softmax,
    "bias_gelu": lambda x, bias, approximate: F.gelu(x + bias, approximate=approximate),
    "swiglu": lambda gate, up: F.silu(gate) * up,
    "rope": _rope,
    "attention": _attention,
}


def expected(name, arguments):
    if name.endswith("norm"):
        # The norms are defined on the sum as it is stored.
        x, residual, *rest = arguments
        arguments = (x + residual, *rest)
    wide = (a.double() if torch.is_tensor(a) and a.is_floating_point() else a for a in arguments)
    return _REFERENCES[name](*wide)


def assert_matches(name, arguments, results, on_cuda=False):
    """Allows for float32 arithmetic, and for one rounding to the output's dtype."""
    wanted = expected(name, arguments)
    dtype = arguments[0].dtype
    atol = 1e-7 if name == "masked_softmax" else 5e-6
    if name == "attention" and on_cuda and arguments[2].numel():
        # Tensor cores take the weights rounded to the values' dtype.
        atol += torch.finfo(dtype).eps / 2 * arguments[2].abs().max().item()
    call = f"{name}{[tuple(a.shape) if torch.is_tensor(a) else a for a in arguments]}"
    pairs = [(results, wanted)] if torch.is_tensor(wanted) else zip(results, wanted, strict=True)
    for result, reference in pairs:
        assert result.dtype == dtype
        torch.testing.assert_close(
            result.double(),
            reference,
            rtol=torch.finfo(dtype).eps / 2 + 1e-5,
            atol=atol,
            msg=lambda text: f"{call}\n{text}",
        )
