"""The pointwise table's functions as terms. The front end compiles each one once for each dtype."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from edgekern._resources import DATA_DIR
from edgekern.frontend import Argument, Constexpr, compile_kernel
from edgekern.frontend.function import Decorated
from edgekern.frontend.loader import load_module
from edgekern.graph.fused.arithmetic import literal, select, simplified
from edgekern.graph.fused.terms import Apply, Literal, Term
from edgekern.host.line import map_one
from edgekern.ir import ops
from edgekern.ir.inline import inline_calls
from edgekern.ir.ops import Block, Value
from edgekern.ir.types import DType, Pointer, Tile

# Of a `while`, as in an integer's power.
_MOST_ROUNDS = 16


class NotATerm(Exception):
    """The function may fail, or loops for a time that depends on its operands."""


def call(function: Decorated, arguments: Sequence[Term | str | None], result: DType) -> Term:
    types = (each.dtype if isinstance(each, Term) else each for each in arguments)
    body = _compiled(function, (*types,), result)
    operands = [each for each in arguments if isinstance(each, Term)]
    values = dict(zip(body.params[1:], operands, strict=True))
    *work, store = body.ops
    _run(work, values)
    return values[store.operands[1]]


def entry(name: str, *operands: Term) -> Term:
    """A function of the built-in table, for operands of the dtype that it gives."""
    return call(_builtin()[name], operands, operands[0].dtype)


@cache
def _builtin() -> dict[str, Decorated]:
    return vars(load_module(DATA_DIR / "kernels" / "python" / "pointwise.py"))


@cache
def _compiled(function: Decorated, types: tuple[DType | str | None, ...], result: DType) -> Block:
    arguments: dict[str, Argument] = {
        "out": Tile(Pointer(result)),
        "operands": tuple(Tile(t) if isinstance(t, DType) else Constexpr(t) for t in types),
        "FUNCTION": Constexpr(function),
    }
    return inline_calls(compile_kernel(map_one.function, arguments)).kernel.body


def _run(work: Sequence[ops.Op], values: dict[Value, Term]) -> None:
    for op in work:
        results = _results(op, [values[operand] for operand in op.operands], values)
        values.update(zip(op.results, results, strict=True))


def _yields(block: Block, params: Sequence[Term], values: dict[Value, Term]) -> list[Term]:
    values.update(zip(block.params, params, strict=True))
    _run(block.ops, values)
    return [values[value] for value in block.yields]


def _results(op: ops.Op, operands: list[Term], values: dict[Value, Term]) -> list[Term]:
    match op:
        case ops.Constant(results=[Value(type=Tile(DType() as dtype))]):
            return [literal(op.value, dtype)]
        case ops.Elementwise(results=[Value(type=Tile(DType() as dtype))]):
            return [simplified(Apply(dtype, (*operands,), op.opcode))]
        case ops.Assert() if _is_true(operands[0]):
            return []
        case ops.If():
            sides = zip(*(_yields(block, (), values) for block in op.blocks), strict=True)
            return [select(operands[0], yes, no) for yes, no in sides]
        case ops.While():
            for _ in range(_MOST_ROUNDS):
                if not _is_true(_yields(op.blocks[0], operands, values)[0]):
                    return operands
                operands = _yields(op.blocks[1], operands, values)
    raise NotATerm


def _is_true(condition: Term) -> bool:
    if not isinstance(condition, Literal):
        raise NotATerm
    return bool(condition.value)
