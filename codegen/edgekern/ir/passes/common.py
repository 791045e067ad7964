"""Computes each common subexpression once."""

from __future__ import annotations

from collections import ChainMap

from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import PURE

_STRUCTURE = ("operands", "results", "blocks", "location")


def merge_common(body: Block) -> None:
    _visit(body, ChainMap(), {})


def _visit(block: Block, seen: ChainMap[object, Op], replaced: dict[Value, Value]) -> None:
    kept: list[Op] = []
    for op in block.ops:
        op.operands = [replaced.get(value, value) for value in op.operands]
        for inner in op.blocks:
            _visit(inner, seen.new_child(), replaced)
        first = seen.setdefault(_identity(op), op) if isinstance(op, PURE) else op
        if first is op:
            kept.append(op)
        else:
            for old, new in zip(op.results, first.results, strict=True):
                replaced[old], new.hints = new, new.hints or old.hints
    block.ops = kept
    block.yields = [replaced.get(value, value) for value in block.yields]


def _identity(op: Op) -> object:
    # By repr, since 0.0 equals -0.0.
    attributes = [repr(value) for name, value in vars(op).items() if name not in _STRUCTURE]
    return type(op), op.results[0].type, *op.operands, *attributes
