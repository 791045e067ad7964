"""Turns `x + dot(a, b)` into `dot(a, b, x)`, which sums in registers, as Triton does too."""

from __future__ import annotations

from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block
from edgekern.ir.passes.rewrite import blocks_of, definitions, is_zero, use_counts


def fold_dot_accumulators(body: Block) -> None:
    defined_by, uses = definitions(body), use_counts(body)
    for block in blocks_of(body):
        products = {
            op.result: op
            for op in block.ops
            if isinstance(op, ops.Dot) and uses[op.result] == 1
            if is_zero(op.operands[2], defined_by)
        }
        for position, op in enumerate(block.ops):
            if not isinstance(op, ops.Elementwise) or op.opcode is not Opcode.ADD:
                continue
            addend, product = op.operands if op.operands[1] in products else op.operands[::-1]
            if dot := products.get(product):
                operands = [*dot.operands[:2], addend]
                block.ops[position] = ops.Dot(
                    operands=operands, results=op.results, location=dot.location
                )
