"""ExecuTorch's quantized operators. The references are its and PyTorch's Python definitions."""

import functools
from operator import attrgetter

import torch
import torch.ao.quantization.fx._decomposed

from operator_suite.calls import FLOATS, Either
from operator_suite.samples import call, reference, samples

ops = torch.ops.quantized_decomposed
CODES = (torch.int8, torch.int8, torch.uint8, torch.int16, torch.uint16, torch.int32)
EMBEDDINGS = {"embedding_byte": 8, "embedding_4bit": 4, "embedding_2bit": 2}


def _named(*names):
    return [f"quantized_decomposed::{name}" for name in names]


def _range(draw):
    """quant_min, quant_max and dtype."""
    dtype = draw.choice(CODES)
    limits = torch.iinfo(dtype)
    return [limits.min + draw.flag(), draw.rarely(limits.max, limits.max + 1, 15), dtype]


def _shape(draw, least_rank=0):
    sizes = draw.sizes(draw.randint(least_rank, 4), 4)
    if sizes:
        sizes[draw.randrange(len(sizes))] = draw.size(draw.choice([9, 40, 300]))
    return sizes


def _values(draw, sizes):
    """Half of the time full of ties, for the scales that are powers of two."""
    values = draw.tensor(*sizes)
    return (values * 128).round() / 128 if draw.flag() else values


def _codes(sizes, dtype):
    limits = torch.iinfo(dtype)
    return torch.randint(max(limits.min, -(10**6)), min(limits.max, 10**6) + 1, sizes).to(dtype)


def _params(draw, sizes):
    scales = torch.rand(sizes) / 20 + 0.005 if draw.flag() else torch.full(sizes, 1 / 64)
    zeros = torch.randint(0, 100, sizes, dtype=draw.choice([torch.int64, torch.int32]))
    return [scales.to(draw.choice([torch.float32, torch.float64])), zeros]


def _per_tensor(draw, _sizes):
    return [value.item() for value in _params(draw, [])]


def _per_tensor_tensor(draw, _sizes):
    return _params(draw, draw.rarely(draw.choice([[], [1]]), [2]))


def _per_channel(draw, sizes):
    axis = draw.randrange(-len(sizes), len(sizes))
    return [*_params(draw, [sizes[axis]]), draw.rarely(axis, len(sizes))]


def _per_token(draw, sizes):
    return _params(draw, [*sizes[:-1], 1])


def _in_float(value):
    """We do all arithmetic in Float, whatever the dtypes."""
    return value.float() if torch.is_tensor(value) and value.dtype in FLOATS else value


def _require_floats(*tensors):
    if not all(tensor.is_floating_point() for tensor in tensors):
        raise TypeError("not a float")


def _define(name, params_of, least_rank, operator):
    """Samples and references for one way to quantize, and for its inverse."""
    forward, inverse = (
        attrgetter(f"{verb}_{operator}")(ops) for verb in ("quantize", "dequantize")
    )

    @samples(*_named(f"quantize_{name}"))
    def quantize(draw):
        sizes = _shape(draw, least_rank)
        return [_values(draw, sizes), *params_of(draw, sizes), *_range(draw)]

    @reference(*_named(f"quantize_{name}"))
    def quantized(x, scale, *rest):
        _require_floats(x)
        x, rest = x.float(), [_in_float(value) for value in rest]
        scale = _in_float(scale) if least_rank else scale  # One scale is inverted in Double.
        codes = _require_shape(forward(x, scale, *rest), x)
        if params_of is not _per_token:
            return codes
        # What a fused multiply-add gives, since Double holds the product exactly.
        fused = (x.double() * (1 / scale).double() + rest[0]).float()
        return Either(codes, fused.round().clamp(*rest[1:3]).to(codes.dtype))

    @samples(*_named(f"dequantize_{name}"))
    def dequantize(draw):
        sizes, limits = _shape(draw, least_rank), _range(draw)
        params, out_dtype = params_of(draw, sizes), draw.choice([torch.float32, *FLOATS])
        if params_of is _per_channel and draw.flag():
            params[1] = None
        if params_of is _per_token:
            return [_codes(sizes, limits[2]), *params, *limits, out_dtype]
        dtype = out_dtype if draw.flag() else None
        return call(_codes(sizes, limits[2]), *params, *limits, out_dtype=dtype)

    @reference(*_named(f"dequantize_{name}"))
    def dequantized(codes, scale, zero, *rest):
        *rest, dtype, out_dtype = rest
        if codes.dtype == torch.uint16 == dtype:  # PyTorch has little arithmetic for it.
            codes, dtype = codes.int(), torch.int32
        arguments = (codes, _in_float(scale), zero.double() if torch.is_tensor(zero) else zero)
        keyword = "output_dtype" if params_of is _per_token else "out_dtype"
        values = inverse(*arguments, *rest, dtype, **{keyword: torch.float32})
        return _require_shape(values, codes).to(out_dtype or torch.float32)


def _require_shape(result, x):
    """PyTorch's definitions would broadcast the input to the scales."""
    if result.shape != x.shape:
        raise ValueError("too many scales")
    return result


_define("per_tensor.out", _per_tensor, 0, "per_tensor.default")
_define("per_tensor.Tensor_out", _per_tensor_tensor, 0, "per_tensor.tensor")
_define("per_channel.out", _per_channel, 1, "per_channel.default")
_define("per_token.out", _per_token, 1, "per_token.default")


@samples(*_named("add.out"))
def add(draw):
    sizes, (least, greatest, dtype) = _shape(draw), _range(draw)
    other = sizes if draw.flag() else [draw.choice([size, 1]) for size in sizes[1:]]
    a, b = ([_codes(s, dtype), *_per_tensor(draw, s), least, greatest] for s in (sizes, other))
    return [*a, *b, *_per_tensor(draw, sizes), least, greatest]


@reference(*_named("add.out"))
def added(*arguments):
    dtype = arguments[0].dtype
    a, b = (ops.dequantize_per_tensor(*arguments[i : i + 5], dtype) for i in (0, 5))
    total = a + b
    if total.numel() and total.abs().max() / arguments[10] > 2**30:
        raise ValueError("PyTorch would overflow")
    return ops.quantize_per_tensor(total, *arguments[10:], dtype)


def _off_centre(draw):
    return _values(draw, _shape(draw)) * draw.choice([1, 1, 50, 0]) + draw.choice([0, 0, 9, -9])


@samples(*_named("choose_qparams.Tensor_out"))
def choose(draw):
    dtype = draw.choice(CODES[:-1])
    limits = torch.iinfo(dtype)
    return [_off_centre(draw), draw.rarely(limits.min, 1), limits.max, 2.0**-12, dtype]


@reference(*_named("choose_qparams.Tensor_out"))
def chosen(x, *rest):
    return ops.choose_qparams.tensor(_in_float(x), *rest)


@samples(*_named("choose_qparams_per_token_asymmetric.out"))
def choose_per_token(draw):
    return [_off_centre(draw), torch.int8]


@reference(*_named("choose_qparams_per_token_asymmetric.out"))
def chosen_per_token(x, dtype):
    return ops.choose_qparams_per_token_asymmetric(_in_float(x), dtype)


def _group_params(draw, rows, groups):
    sizes = [rows] if groups == 1 and draw.flag() else [rows, groups]
    return [torch.rand(sizes) / 10, torch.randint(-3, 4, sizes).float() if draw.flag() else None]


def _embedding(bits, takes_dtype, draw):
    rows, groups = draw.randint(1, 9), draw.choice([1, 1, 2, 4, 6])
    columns = groups * draw.choice([3, 4, 32, 150]) * (1 if groups % (8 // bits) == 0 else 4)
    weight = _codes(
        [rows, columns * bits // 8], draw.choice(CODES[1:3]) if bits == 8 else torch.uint8
    )
    indices = torch.randint(rows, draw.sizes(draw.randint(0, 3), 4))
    half = 2 ** (bits - 1)
    arguments = [weight, *_group_params(draw, rows, groups), -half, half - 1, indices]
    return [*arguments, draw.choice(FLOATS)] if takes_dtype else arguments


def _embedded(name, *arguments):
    import executorch.exir.passes._quant_patterns_and_replacements  # noqa: F401

    weight, scales, zeros, *rest = arguments[:6]
    dtype = arguments[6] if len(arguments) > 6 else scales.dtype
    _require_floats(scales)
    if zeros is not None and zeros.numel() != scales.numel():
        raise ValueError("PyTorch would broadcast them")
    floats = [x if x is None else x.float() for x in (scales, zeros)]
    return getattr(ops, name).default(weight, *floats, *rest).to(dtype)


for _name, _bits in EMBEDDINGS.items():
    for _overload in ("out", "dtype_out"):
        _sampler = functools.partial(_embedding, _bits, _overload == "dtype_out")
        samples(*_named(f"{_name}.{_overload}"))(functools.update_wrapper(_sampler, _embedding))
        reference(*_named(f"{_name}.{_overload}"))(functools.partial(_embedded, _name))


def _mixed(draw, is_transposed):
    m, (n, k) = draw.size(draw.choice([2, 70])), draw.sizes(2, draw.choice([9, 70, 70, 600]))
    rows, columns = (n, k) if is_transposed else (k, n)
    params = _group_params(draw, rows, draw.choice([1, 1, 3]) if is_transposed else 1)
    return [draw.tensor(m, k), _codes([rows, columns], torch.int8), *params]


@samples(*_named("mixed_mm.out"))
def mixed_mm(draw):
    return _mixed(draw, is_transposed=False)


@samples(*_named("mixed_linear.out"))
def mixed_linear(draw):
    return [*_mixed(draw, is_transposed=True), draw.choice([None, *FLOATS])]


def _weight(codes, scales, zeros):
    """These two have no definition in Python. A row's last group may be the shorter one."""
    if len(scales) != len(codes) or (zeros is not None and zeros.shape != scales.shape):
        raise ValueError("the scales do not fit")

    def spread(x):
        x = x.double() if x.dim() == 2 else x.double()[:, None]
        return x.repeat_interleave(-(-codes.shape[1] // x.shape[1]), 1)[:, : codes.shape[1]]

    return (codes.double() - (0 if zeros is None else spread(zeros))) * spread(scales)


@reference(*_named("mixed_mm.out"))
def multiplied(x, *weight):
    return (x.double() @ _weight(*weight)).to(x.dtype)


@reference(*_named("mixed_linear.out"))
def multiplied_by_transpose(x, codes, scales, zeros, dtype):
    return (x.double() @ _weight(codes, scales, zeros).T).to(dtype or x.dtype)
