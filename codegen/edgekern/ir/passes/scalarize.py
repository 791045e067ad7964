"""Computes once what is the same in every element: op(splat(a), splat(b)) is splat(op(a, b))."""

from __future__ import annotations

from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import Appender, scalar_behind


def scalarize(body: Block) -> None:
    _visit(body, {})


def _visit(block: Block, defined_by: dict[Value, Op]) -> None:
    rewritten: list[Op] = []
    for op in block.ops:
        for inner in op.blocks:
            _visit(inner, defined_by)
        scalars = [found for v in op.operands if (found := scalar_behind(v, defined_by))]
        is_tile = isinstance(op, ops.Elementwise) and op.result.type.shape
        if isinstance(op, ops.Elementwise) and is_tile and len(scalars) == len(op.operands):
            build = Appender(rewritten, op.location)
            scalar = build.apply(op.opcode, op.result.type.element, *scalars)
            build.add(ops.Broadcast(operands=[scalar]), op.result)
        else:
            rewritten.append(op)
        defined_by.update(dict.fromkeys(op.results, rewritten[-1]))
    block.ops = rewritten
