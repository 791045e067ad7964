"""Branches, loops and the scalars that they carry, which every back end writes alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.forms import Uniform
from edgekern.ir import ops
from edgekern.ir.ops import Block, Value
from edgekern.ir.passes.rewrite import carried_block


def declare_scalar(scalars: dict[Value, Uniform], value: Value, code: Code, start: str) -> None:
    type_ = spelling.held_type(value.type.element)
    scalars[value] = Uniform(code.variable(type_, start, value.name))


class Writer(ABC):
    """A back end says how a block's operations are written, and where tiles live."""

    def __init__(self, scalars: dict[Value, Uniform]) -> None:
        self._scalars = scalars

    @abstractmethod
    def write_block(self, block: Block, code: Code) -> None: ...

    @abstractmethod
    def declare_tile(self, result: Value, start: Value | None, code: Code) -> None:
        """Makes the place of a branch's result, or of a loop's, which has a start."""

    @abstractmethod
    def enter_tile(self, param: Value, result: Value, code: Code) -> None: ...

    @abstractmethod
    def assign_tile(self, result: Value, value: Value, code: Code) -> None: ...

    def write_control_flow(self, op: ops.If | ops.For | ops.While, code: Code) -> None:
        if isinstance(op, ops.If):
            self._declare(op.results, [None] * len(op.results), code)
            self._write_if(op, code)
            return
        # The variables that a loop carries are also its results.
        self._declare(op.results, op.operands[carried_block(op)[1] :], code)
        if isinstance(op, ops.For):
            self._write_for(op, code)
        else:
            self._write_while(op, code)

    def _write_if(self, op: ops.If, code: Code) -> None:
        heads = (f"if ({self._scalars[op.operands[0]].text})", "else")
        for head, block, location in zip(heads, op.blocks, (op.location, None), strict=True):
            if head != "else" or block.ops or block.yields:
                self._write_and_assign(block, op.results, code.open(head, location))

    def _write_for(self, op: ops.For, code: Code) -> None:
        block = op.blocks[0]
        start, stop, step = (self._scalars[value].text for value in op.operands[:3])
        index = code.names.fresh(block.params[0].name or "i")
        first = f"{spelling.held_type(block.params[0].type.element)} {index} = {start}"
        limits = f"({index}, {stop}, {step})"
        inside = code.open(
            f"for ({first}; in_range{limits}; {index} = next_in_range{limits})", op.location
        )
        self._scalars[block.params[0]] = Uniform(index)
        self._enter(block.params[1:], op.results, inside)
        self._write_and_assign(block, op.results, inside)

    def _write_while(self, op: ops.While, code: Code) -> None:
        test, body = op.blocks
        inside = code.open("while (true)", op.location)
        self._enter(test.params, op.results, inside)
        self.write_block(test, inside)
        inside.do(f"if (!{self._scalars[test.yields[0]].text}) break;", op.location)
        self._enter(body.params, op.results, inside)
        self._write_and_assign(body, op.results, inside)

    def _declare(self, results: list[Value], starts: Sequence[Value | None], code: Code) -> None:
        for result, start in zip(results, starts, strict=True):
            if result.type.shape:
                self.declare_tile(result, start, code)
            else:
                text = self._scalars[start].text if start else "{}"
                declare_scalar(self._scalars, result, code, text)

    def _enter(self, params: Sequence[Value], results: list[Value], code: Code) -> None:
        """Each round works on copies, so that it can assign the variables in any order."""
        for param, result in zip(params, results, strict=True):
            if param.type.shape:
                self.enter_tile(param, result, code)
            else:
                name = code.snapshot(self._scalars[result].text, param.name)
                self._scalars[param] = Uniform(name)

    def _write_and_assign(self, block: Block, results: list[Value], code: Code) -> None:
        self.write_block(block, code)
        for result, value in zip(results, block.yields, strict=True):
            if result.type.shape:
                self.assign_tile(result, value, code)
            else:
                code.do(f"{self._scalars[result].text} = {self._scalars[value].text};")
