"""Replaces calls with copies of the functions that they call."""

from __future__ import annotations

from dataclasses import replace

from edgekern.ir.ops import Block, Call, Function, Module, Op, Value


def inline_calls(module: Module) -> Module:
    """A module that shares nothing with the one given, and has no Call."""
    kernel = module.kernel
    return Module(Function(kernel.name, _copy_block(module, kernel.body, {}), kernel.location))


def _copy_block(module: Module, block: Block, copies: dict[Value, Value]) -> Block:
    copy = Block(params=_copy_values(block.params, copies))
    copy.yields = _copy_ops(module, block, copies, copy.ops)
    return copy


def _copy_ops(
    module: Module, block: Block, copies: dict[Value, Value], into: list[Op]
) -> list[Value]:
    """Appends copies of the block's operations, and returns the copies of what it yields."""
    for op in block.ops:
        operands = [copies[value] for value in op.operands]
        if isinstance(op, Call):
            body = module.functions[op.callee].body
            arguments = dict(zip(body.params, operands, strict=True))
            for param, operand in arguments.items():
                operand.hints = operand.hints or param.hints
            returned = _copy_ops(module, body, arguments, into)
            for result, value in zip(op.results, returned, strict=True):
                value.name = value.name or result.name
                value.hints = value.hints or result.hints
                copies[result] = value
        else:
            blocks = [_copy_block(module, inner, copies) for inner in op.blocks]
            results = _copy_values(op.results, copies)
            into.append(replace(op, operands=operands, results=results, blocks=blocks))
    return [copies[value] for value in block.yields]


def _copy_values(values: list[Value], copies: dict[Value, Value]) -> list[Value]:
    copies.update((value, replace(value)) for value in values)
    return [copies[value] for value in values]
