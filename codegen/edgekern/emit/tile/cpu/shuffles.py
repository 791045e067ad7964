"""Rearranges floats a whole tile at a time, where reading them on demand would go lane by lane."""

from __future__ import annotations

from edgekern.ir import ops
from edgekern.ir.ops import Block, Op
from edgekern.ir.passes.rewrite import blocks_of, use_counts
from edgekern.ir.types import DType

SWAPS_LAST_AXES = ((1, 0), (0, 2, 1))
_SMALLEST = 4


class Transpose(Op):
    """A Permute of the last two axes, between held tiles."""


class Interleave(Op):
    """A Join of held tiles."""


def use_shuffles(body: Block) -> None:
    # `dot` reads its first operand through any strides, so that needs no transpose.
    uses = use_counts(body)
    uses.subtract(op.operands[0] for op in body.walk() if isinstance(op, ops.Dot))
    for block in blocks_of(body):
        for position, op in enumerate(block.ops):
            if (kind := _shuffle_for(op)) and uses[op.result]:
                block.ops[position] = kind(
                    operands=op.operands, results=op.results, location=op.location
                )


def _shuffle_for(op: Op) -> type[Op] | None:
    if not isinstance(op, ops.Permute | ops.Join):
        return None
    source = op.operands[0].type
    # Indices and masks stay in the open, to become loop limits.
    if not isinstance(source.element, DType) or not source.element.is_float:
        return None
    if isinstance(op, ops.Join):
        return Interleave if source.numel >= _SMALLEST else None
    is_large = op.order in SWAPS_LAST_AXES and min(source.shape[-2:]) >= _SMALLEST
    return Transpose if is_large else None
