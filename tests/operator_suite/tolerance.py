"""How near to PyTorch's a result must be."""

import re

import torch

from operator_suite.calls import PYTORCH_ERRORS, Unspecified, map_tensors

# The relative error allowed in one element's arithmetic, and in that of sums.
_RTOL = {
    torch.float64: (1e-13, 1e-11),
    torch.float32: (2e-6, 1e-5),
    torch.float16: (2e-3, 2e-3),
    torch.bfloat16: (1.6e-2, 1.6e-2),
}
_NARROW = (torch.float32, torch.float16, torch.bfloat16)
# Either zero may come of these.
_TIES = re.compile("max|min|clamp|relu|hardtanh|topk|remainder|floor_divide|sum|quantize")


def in_double(call):
    """The results of the same call on wider numbers, or None."""
    if call.out_dtype is not None or not any(x.dtype in _NARROW for x in call.operands):
        return None
    wide = call.with_operands("", lambda x: x.double() if x.dtype in _NARROW else x)
    if call.arguments.get("dtype") in _NARROW:
        wide = wide.varied("", dtype=torch.float64)
    try:
        return wide.evaluate()
    except PYTORCH_ERRORS:
        return None


def in_float(call):
    """For a 16-bit dtype that PyTorch lacks on the CPU: its results in Float, rounded."""
    dtype = call.dtype
    wide = call.with_operands("", lambda x: x.float() if x.dtype == dtype else x)
    return {
        name: map_tensors(lambda x: x.to(dtype) if x.dtype == torch.float32 else x, value)
        for name, value in wide.evaluate().items()
    }


def rounds(results, precise):
    """Whether Float results show that the operator does arithmetic that rounds."""
    for name, result in results.items():
        if isinstance(result, torch.Tensor) and result.dtype == torch.float32:
            other = precise and precise[name]
            if other is None or isinstance(other, Unspecified) or other.shape != result.shape:
                return True
            if not torch.equal(result.double().nan_to_num(0, 1, -1), other.nan_to_num(0, 1, -1)):
                return True
    return False


def _largest(tensor):
    return tensor.abs().nan_to_num(0, 0, 0).max().item() if tensor.numel() else 0


def allow(slot, call, precise, is_exact):
    """Sets the bounds of an output's slot."""
    dtype = slot.expected.dtype.to_real() if slot.expected.is_complex() else slot.expected.dtype
    if dtype == torch.uint8 and "bilinear" in call.target.base:
        slot.atol = 1  # A known difference.
    if dtype not in _RTOL:
        return
    if is_exact and not any(x.is_complex() for x in (slot.expected, *call.operands)):
        slot.has_signed_zeros = not _TIES.search(call.target.base)
        return
    dtypes = [dtype]
    if call.target.name.startswith("quantized_decomposed::"):
        dtypes += [torch.float32]
    if call.out_dtype is not None:  # The arithmetic is that of the inputs.
        dtypes += [x.dtype for x in call.operands if x.dtype in _RTOL] or [torch.float32]
    slot.rtol = max(_RTOL[each][not call.target.is_pointwise] for each in dtypes)
    if call.target.is_pointwise and not slot.expected.is_complex():
        slot.atol = slot.rtol / 2
    else:  # Terms cancel, so the error is in proportion to the largest.
        terms = [_largest(x) / 8 for x in call.operands if x.dtype in _RTOL]
        slot.atol = slot.rtol / 2 * max([_largest(slot.expected), *terms])
    if isinstance(precise, torch.Tensor) and precise.shape == slot.expected.shape:
        rounded = precise.to(slot.expected.dtype)
        is_near = torch.allclose(rounded, slot.expected, slot.rtol / 4, slot.atol / 4, True)
        slot.precise = None if is_near else rounded
