"""Writes a block's steps in order, for the CPU."""

from __future__ import annotations

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.control import Writer
from edgekern.emit.tile.cpu import singles
from edgekern.emit.tile.cpu.context import Context
from edgekern.emit.tile.cpu.nest import write_nest
from edgekern.emit.tile.cpu.placement import ON_DEMAND
from edgekern.emit.tile.cpu.schedule import Nest
from edgekern.emit.tile.cpu.shuffles import Interleave, Transpose
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value


class CpuWriter(Writer):
    def __init__(self, context: Context) -> None:
        super().__init__(context.scalars)
        self._context = context

    def write_block(self, block: Block, code: Code) -> None:
        for step in self._context.steps[block]:
            if isinstance(step, Nest):
                write_nest(self._context, step, code)
            elif isinstance(step.op, ON_DEMAND):
                singles.write_scalar(self._context, step.op, code)
                continue
            else:
                self._write_op(step.op, code)
            code.forget()

    def declare_tile(self, result: Value, start: Value | None, code: Code) -> None:
        """The frame has put the result where its start is."""

    def enter_tile(self, param: Value, result: Value, code: Code) -> None:
        """The two share a buffer."""

    def assign_tile(self, result: Value, value: Value, code: Code) -> None:
        target, source = self._context.buffer(result), self._context.buffer(value)
        if target != source:
            size = f"{result.type.numel} * sizeof *{target}"
            code.do(f"__builtin_memcpy({target}, {source}, {size});")

    def _write_op(self, op: Op, code: Code) -> None:
        context = self._context
        match op:
            case ops.If() | ops.For() | ops.While():
                self.write_control_flow(op, code)
            case ops.Reduce() | ops.Scan():
                singles.write_fold(context, op, code, self.write_block)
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
