"""Writes a block's steps in order, and the control flow that holds other blocks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from edgekern.emit.tile import singles, spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.context import Context
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.nest import write_nest
from edgekern.emit.tile.placement import ON_DEMAND
from edgekern.emit.tile.schedule import Nest
from edgekern.emit.tile.shuffles import Interleave, Transpose
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import carried_block


def write_block(context: Context, block: Block, code: Code) -> None:
    for step in context.steps[block]:
        if isinstance(step, Nest):
            write_nest(context, step, code)
        elif isinstance(step.op, ON_DEMAND):
            singles.write_scalar(context, step.op, code)
            continue
        else:
            _write_op(context, step.op, code)
        code.forget()


def _write_op(context: Context, op: Op, code: Code) -> None:
    match op:
        case ops.If():
            _write_if(context, op, code)
        case ops.For():
            _write_for(context, op, code)
        case ops.While():
            _write_while(context, op, code)
        case ops.Reduce() | ops.Scan():
            singles.write_fold(context, op, code, partial(write_block, context))
        case ops.Dot():
            singles.write_dot(context, op, code)
        case Transpose():
            singles.write_transpose(context, op, code)
        case Interleave():
            singles.write_interleave(context, op, code)
        case ops.Sort():
            singles.write_sort(context, op, code)
        case ops.Assert():
            singles.write_assert(context, op, code)
        case ops.Print():
            singles.write_print(context, op, code)
        case ops.Store() | ops.Atomic() | ops.CompareAndSwap():
            singles.write_access(context, op, code)
        case ops.Fence():
            code.do("__atomic_thread_fence(__ATOMIC_ACQ_REL);", op.location)
        case _:
            raise AssertionError(f"no C++ for {type(op).__name__}")


def _write_if(context: Context, op: Op, code: Code) -> None:
    singles.declare_results(context, op, code)
    heads = (f"if ({context.scalars[op.operands[0]].text})", "else")
    for head, block, location in zip(heads, op.blocks, (op.location, None), strict=True):
        if head != "else" or block.ops or block.yields:
            inside = code.open(head, location)
            write_block(context, block, inside)
            _assign(context, op.results, block.yields, inside)


def _write_for(context: Context, op: ops.For, code: Code) -> None:
    _start_loop(context, op, code)
    block = op.blocks[0]
    start, stop, step = (context.scalars[value].text for value in op.operands[:3])
    index = code.names.fresh(block.params[0].name or "i")
    first = f"{spelling.held_type(block.params[0].type.element)} {index} = {start}"
    limits = f"({index}, {stop}, {step})"
    inside = code.open(
        f"for ({first}; in_range{limits}; {index} = next_in_range{limits})", op.location
    )
    context.scalars[block.params[0]] = Uniform(index)
    _enter(context, block.params[1:], op.results, inside)
    write_block(context, block, inside)
    _assign(context, op.results, block.yields, inside)


def _write_while(context: Context, op: ops.While, code: Code) -> None:
    _start_loop(context, op, code)
    test, body = op.blocks
    inside = code.open("while (true)", op.location)
    _enter(context, test.params, op.results, inside)
    write_block(context, test, inside)
    inside.do(f"if (!{context.scalars[test.yields[0]].text}) break;", op.location)
    _enter(context, body.params, op.results, inside)
    write_block(context, body, inside)
    _assign(context, op.results, body.yields, inside)


def _start_loop(context: Context, op: ops.For | ops.While, code: Code) -> None:
    """The variables that carry the scalars are also the results. Tiles are in place already."""
    for result, start in zip(op.results, op.operands[carried_block(op)[1] :], strict=True):
        if not result.type.shape:
            type_ = spelling.held_type(result.type.element)
            name = code.variable(type_, context.scalars[start].text, result.name)
            context.scalars[result] = Uniform(name)


def _enter(context: Context, params: Sequence[Value], results: list[Value], code: Code) -> None:
    """Each round works on copies, so that it can assign the variables in any order."""
    for param, result in zip(params, results, strict=True):
        if not param.type.shape:
            context.scalars[param] = Uniform(
                code.snapshot(context.scalars[result].text, param.name)
            )


def _assign(context: Context, results: list[Value], values: list[Value], code: Code) -> None:
    for result, value in zip(results, values, strict=True):
        if not result.type.shape:
            code.do(f"{context.scalars[result].text} = {context.scalars[value].text};")
        elif (target := context.buffer(result)) != (source := context.buffer(value)):
            code.do(
                f"__builtin_memcpy({target}, {source}, {result.type.numel} * sizeof *{target});"
            )
