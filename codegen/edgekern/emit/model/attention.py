"""Attention, as the constants of kernels/model/attention.h."""

from __future__ import annotations

from edgekern.emit.model.kernel import KernelSource, kernel_source
from edgekern.emit.model.matrices import constants, offset_function
from edgekern.emit.tile.spelling import literal
from edgekern.graph.attention import Attention
from edgekern.graph.target import Target
from edgekern.ir.types import DType


@kernel_source.register
def _(node: Attention, target: Target) -> KernelSource:
    mask, blocking = node.mask, node.blocking
    assert blocking
    operands = {"queries": node.queries, "keys": node.keys, "values": node.values}
    layouts = {name: (tensor.shape, tensor.strides) for name, tensor in operands.items()}
    layouts["mask"] = (mask.shape, mask.strides(mask.tensor.strides)) if mask else ((1, 1), (0, 0))
    layouts["out"] = node.output.shape, node.output.strides
    sizes = {
        "kHeads": node.heads,
        "kQueryCount": node.queries.shape[-2],
        "kKeyCount": node.keys.shape[-2],
        "kDepth": node.keys.shape[-1],
        "kValueDepth": node.values.shape[-1],
        "kDiagonal": node.diagonal or 0,
        "kKeyBlock": blocking.key_block,
        "kGrain": blocking.grain,
    }
    tiles = {
        "kQueryBlock": blocking.queries,
        "kKeyRows": blocking.key_rows,
        "kValueRows": blocking.value_rows,
        "kValueVectors": blocking.value_vectors,
    }
    masking = "kNone" if node.diagonal is None else "kCausal"
    if mask:
        masking = "kReplaces" if mask.replaces else "kAdds"
    problem = (
        constants("ptrdiff_t", sizes)
        + constants("int", tiles)
        + constants("float", {"kScale": literal(node.scale, DType.FLOAT32)})
        + constants("Masking", {"kMasking": f"Masking::{masking}"})
        + constants("bool", {"kZeroesHiddenRows": node.zeroes_hidden_rows})
        + constants("Strides", {f"k{name.title()}": s[-2:] for name, (_, s) in layouts.items()})
        + "".join(offset_function(name, n[:-2], s[:-2]) for name, (n, s) in layouts.items())
    )
    pointers = f"queries, keys, values, {'mask' if mask else 'nullptr'}, out"
    return KernelSource(
        "attention",
        {**operands, **({"mask": mask.tensor} if mask else {}), "out": node.output},
        f"attention<Problem>(step, {{{pointers}}});",
        f"struct Problem {{\n{problem}}};\n",
        ("model/attention.h",),
    )
