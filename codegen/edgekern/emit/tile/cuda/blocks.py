"""Writes a block's operations in order, for CUDA."""

from __future__ import annotations

from collections.abc import Sequence

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.control import Writer
from edgekern.emit.tile.cuda import dot, folds, memory, reports
from edgekern.emit.tile.cuda.combiner import Combiner
from edgekern.emit.tile.cuda.context import Context, Registers
from edgekern.emit.tile.cuda.elements import Elements, copy_of, narrowing_reader, reader
from edgekern.emit.tile.cuda.exchange import exchange, write_buffer
from edgekern.emit.tile.cuda.pipeline import Pipeline
from edgekern.emit.tile.cuda.products import Staging
from edgekern.emit.tile.forms import Uniform
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import PURE


class CudaWriter(Writer):
    def __init__(self, context: Context) -> None:
        super().__init__(context.scalars)
        self._context, self._plan = context, context.plan
        self._pipelines: dict[Block, Pipeline] = {}
        self._written: set[Op] = set()

    def write_block(self, block: Block, code: Code) -> None:
        remaining: Sequence[Op] = block.ops
        if pipeline := self._pipelines.get(block):
            pipeline.advance(code)
            remaining = pipeline.remaining_ops()
        staged = [each for param in block.params for each in self._distribute(param, code)]
        for op in remaining:
            staged += self._write_and_distribute(op, code)
            for staging in list(staged):
                if self._written.issuperset(self._plan.staged[staging.source][staging]):
                    self._context.arena.release(self._context.buffers[staging].span)
                    staged.remove(staging)

    def declare_tile(self, result: Value, start: Value | None, code: Code) -> None:
        tile = Registers.declare(result.type.element, self._plan.homes[result], code, result.name)
        self._context.define(result, tile, code)
        if start:
            self.assign_tile(result, start, code)

    def enter_tile(self, param: Value, result: Value, code: Code) -> None:
        tile = copy_of(self._context, result, self._plan.homes[result], code, param.name)
        self._context.define(param, tile, code)

    def assign_tile(self, result: Value, value: Value, code: Code) -> None:
        target = self._context.tiles[result, self._plan.homes[result]]
        target.fill(reader(self._context, value), code)

    def _write_and_distribute(self, op: Op, code: Code) -> list[Staging]:
        self._write_op(op, code)
        self._written.add(op)
        return [each for value in op.results for each in self._distribute(value, code)]

    def _write_op(self, op: Op, code: Code) -> None:
        context = self._context
        match op:
            case _ if isinstance(op, PURE):
                for value in op.results:
                    self._write_pure(value, code)
            case ops.For():
                self._write_pipelined(op, code)
            case ops.If() | ops.While():
                self.write_control_flow(op, code)
            case ops.Load():
                memory.write_load(context, op, code)
            case ops.Store():
                memory.write_store(context, op, code)
            case ops.Atomic() | ops.CompareAndSwap():
                memory.write_atomic(context, op, code)
            case ops.Fence():
                context.barriers.note(op, code)
                code.do("fence();", op.location)
            case ops.Reduce():
                folds.write_reduce(context, op, Combiner(context, op, code, self.write_block), code)
            case ops.Scan():
                folds.write_scan(context, op, Combiner(context, op, code, self.write_block), code)
            case ops.Sort():
                folds.write_sort(context, op, code)
            case ops.Dot():
                dot.write_dot(context, op, code)
            case ops.Assert():
                reports.write_assert(context, op, code)
            case ops.Print():
                reports.write_print(context, op, code)
            case _:
                raise AssertionError(f"no CUDA for {type(op).__name__}")

    def _write_pure(self, value: Value, code: Code) -> None:
        context = self._context
        if not value.type.shape:
            context.scalars[value] = Uniform(Elements(context, code).compute(value))
        elif value in self._plan.held:
            for layout in self._plan.computed_in(value):
                tile = Registers.declare(value.type.element, layout, code, value.name)
                tile.fill(lambda i, inside: Elements(context, inside).compute(value, i), code)
                context.define(value, tile, code)

    def _write_pipelined(self, op: ops.For, code: Code) -> None:
        pipeline = Pipeline(self._context, op, self._write_and_distribute)
        if pipeline.loads:
            self._pipelines[op.blocks[0]] = pipeline
            pipeline.start(code)
        self.write_control_flow(op, code)
        if pipeline.loads:
            pipeline.finish()

    def _distribute(self, value: Value, code: Code) -> list[Staging]:
        """Takes a new tile to all places where it is wanted. Gives those in shared memory."""
        context, plan = self._context, self._plan
        if not value.type.shape:
            return []
        home, read = plan.homes[value], narrowing_reader(context, value)
        for layout in plan.wanted[value] if plan.has_one_home(value) else ():
            if layout != home:
                target = Registers.declare(value.type.element, layout, code, value.name)
                context.define(value, exchange(context, home, read, target, code), code)
        for staging in plan.staged[value]:
            span = context.arena.take(dot.staging_bytes(staging))
            context.buffers[staging] = dot.staging_buffer(staging, span)
            write_buffer(context, context.buffers[staging], home, read, code, {})
            if not plan.by_warpgroups.isdisjoint(plan.staged[value][staging]):
                code.do("show_to_warpgroups();")
        return list(plan.staged[value])
