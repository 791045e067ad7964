"""Removes operations whose results nothing uses, and that do nothing else."""

from __future__ import annotations

from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import PURE

_WITHOUT_EFFECT = (*PURE, ops.Reduce, ops.Scan, ops.Sort, ops.Dot)


def remove_dead_code(body: Block, keep_loads: bool = False) -> None:
    _visit(body, set(), _WITHOUT_EFFECT if keep_loads else (*_WITHOUT_EFFECT, ops.Load))


def _visit(block: Block, used: set[Value], removable: tuple[type[Op], ...]) -> None:
    used.update(block.yields)
    kept: list[Op] = []
    for op in reversed(block.ops):
        if isinstance(op, removable) and used.isdisjoint(op.results):
            continue
        kept.append(op)
        used.update(op.operands)
        for inner in op.blocks:
            _visit(inner, used, removable)
    block.ops = kept[::-1]
