"""Attention, as the constants of kernels/model/cuda/attention.h."""

from __future__ import annotations

from edgekern.emit.model.cuda.source import CudaSource, cuda_source
from edgekern.emit.model.cuda.sources import source_member
from edgekern.emit.model.cuda.terms import USING, format_of
from edgekern.emit.model.matrices import constants
from edgekern.emit.tile.spelling import literal
from edgekern.graph.attention import Attention
from edgekern.graph.gpu.operands import Stack
from edgekern.graph.target import Target
from edgekern.ir.types import DType


@cuda_source.register
def _(node: Attention, target: Target) -> CudaSource:
    mask, tiles, out = node.mask, node.tiles, node.output
    assert tiles
    inputs = {"queries": node.queries, "keys": node.keys, "values": node.values}
    stacks = {name: Stack.by_rows(tensor) for name, tensor in {**inputs, "out": out}.items()}
    masking = "kNone" if node.diagonal is None else "kCausal"
    if mask:
        masking = "kReplaces" if mask.replaces else "kAdds"
        strides = mask.strides(mask.tensor.strides)
        stacks["mask"] = Stack.of(mask.tensor, mask.shape, strides, mask.shape[-2])
        inputs["mask"] = mask.tensor
    sizes = {
        "kHeads": node.heads,
        "kDiagonal": node.diagonal or 0,
        "kTileQueries": tiles.queries,
        "kTileKeys": tiles.keys,
        "kSplits": tiles.splits,
        "kAhead": tiles.ahead,
    }
    problem = (
        f"  using Format = {format_of(out)};\n"
        f"  using MaskFormat = {format_of(mask.tensor if mask else out)};\n"
        + constants("int", sizes)
        + constants("float", {"kScale": literal(node.scale, DType.FLOAT32)})
        + constants("Masking", {"kMasking": f"Masking::{masking}"})
        + constants("bool", {"kZeroesHiddenRows": node.zeroes_hidden_rows})
        + "".join(source_member(name.title(), stack) for name, stack in stacks.items())
    )
    rows = node.heads * out.shape[-2]
    pointers = f"queries, keys, values, {'mask' if mask else 'nullptr'}, out"
    return CudaSource(
        "attention",
        {**inputs, "out": out},
        f"attention<Problem>(step, {{{pointers}}});",
        f"{USING}\nstruct Problem {{\n{problem}}};\n",
        ("model/cuda/attention.h",),
        set_up="EDGEKERN_TRY_CUDA(set_up_attention<Problem>());",
        scratch_bytes=4 * tiles.splits * rows * (2 + out.shape[-1]) if tiles.splits > 1 else 0,
    )
