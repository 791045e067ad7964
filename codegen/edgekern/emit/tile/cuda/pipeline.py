"""Fetches the factors of a loop's products some rounds ahead, straight into shared memory.

A second copy of the loop's index arithmetic runs ahead of the first. Each round waits for its own
stage, meets the other threads, and starts to refill the stage that the last round has read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.barriers import BARRIER, SharedTouch
from edgekern.emit.tile.cuda.context import Context
from edgekern.emit.tile.cuda.dot import staging_buffer, staging_bytes
from edgekern.emit.tile.cuda.exchange import as_owner, each_access
from edgekern.emit.tile.cuda.memory import address_and_mask, pads_with_zeros
from edgekern.emit.tile.cuda.products import Staging
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.spelling import held_type
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import BARRIERS, PURE, WRITES, element_of

_SMALLEST_COPY = 4


class Pipeline:
    def __init__(
        self, context: Context, loop: ops.For, write_op: Callable[[Op, Code], object]
    ) -> None:
        """`loads` is empty if there is nothing to fetch ahead."""
        self._context, self._loop, self._write_op = context, loop, write_op
        self._body = body = loop.blocks[0]
        self._stages = context.stages
        self.loads = {op: staging for op in body.ops if (staging := self._staging(op))}
        self._ahead, self._carried = _slice(body, (v for op in self.loads for v in op.operands))

    def _staging(self, op: Op) -> Staging | None:
        context, plan = self._context, self._context.plan
        if not isinstance(op, ops.Load) or context.options.checked or self._stages < 2:
            return None
        if plan.wanted[op.result] or len(plan.staged[op.result]) != 1:
            return None
        (staging,) = plan.staged[op.result]
        vector = plan.accesses[op].vector_in(plan.homes[op])
        is_copy = staging.order[: len(vector)] == vector and pads_with_zeros(context, op)
        is_wide = element_of(op).itemsize << len(vector) >= _SMALLEST_COPY
        return staging if is_copy and is_wide and self._can_run_ahead(op) else None

    def _can_run_ahead(self, load: Op) -> bool:
        needed, carried = _slice(self._body, load.operands)
        if any(param.type.shape for param in carried):
            return False
        for op in needed:
            is_staged = any(self._context.plan.staged[value] for value in op.results)
            if is_staged or not isinstance(op, (*PURE, ops.Load)):
                return False
        loads = [op for op in (*needed, load) if isinstance(op, ops.Load)]
        may_overlap = self._context.aliasing.may_overlap
        return not any(
            isinstance(op, BARRIERS)
            or (isinstance(op, WRITES) and any(may_overlap(op, each) for each in loads))
            for op in self._body.walk()
        )

    def remaining_ops(self) -> list[Op]:
        """Those of the loop's body that do more than serve the fetches."""
        rest = [op for op in self._body.ops if op not in self.loads and op not in self._ahead]
        used = [*self._body.yields, *(value for op in rest for value in _inputs(op))]
        needed, _ = _slice(self._body, used, follows_rounds=False, ends=self.loads)
        return [op for op in self._body.ops if op in rest or op in needed]

    def start(self, code: Code) -> None:
        """Before the loop: fills all stages but one."""
        context, (index, *params) = self._context, self._body.params
        starts = {
            index: self._loop.operands[0],
            **dict(zip(params, self._loop.operands[3:], strict=True)),
        }
        self._variables = {
            param: code.variable(
                held_type(param.type.element), context.scalars[start].text, "ahead"
            )
            for param, start in starts.items()
            if param is index or param in self._carried
        }
        self._spans = {
            op: context.arena.take(self._stages * staging_bytes(staging))
            for op, staging in self.loads.items()
        }
        for op, span in self._spans.items():
            context.barriers.note(op, code)
            context.barriers.note(SharedTouch(span, writes=True), code)
        self._stage = code.variable("int32_t", str(self._stages - 1), "stage")
        stage, inside = code.count_up("stage", self._stages - 1)
        self._fetch(stage, inside)

    def advance(self, code: Code) -> None:
        """At the top of each round."""
        dots = [op for op in self._body.walk() if op in self._context.plan.by_warpgroups]
        code.do(f"wait_for_copies<{self._stages - 2}>();")
        if dots:
            code.do("show_to_warpgroups();")
        code.do(BARRIER)
        for op in self.loads:
            self._context.barriers.note(op, code)
        refill = partial(self._fetch, code.snapshot(self._stage, "free_stage"))
        if first := next((op for op in dots if op in self._body.ops), None):
            self._context.meanwhile[first] = refill
        else:
            refill(code)
        code.do(f"{self._stage} = {self._stage} == {self._stages - 1} ? 0 : {self._stage} + 1;")
        self._choose(self._stage)

    def finish(self) -> None:
        for span in self._spans.values():
            self._context.arena.release(span)

    def _choose(self, stage: str) -> None:
        for op, staging in self.loads.items():
            buffer = staging_buffer(staging, self._spans[op])
            start = f"{buffer.start} + {stage} * {staging_bytes(staging)}"
            self._context.buffers[staging] = replace(buffer, start=start)

    def _fetch(self, stage: str, code: Code) -> None:
        """Afterwards, values have the names again that they have in the current round."""
        context = self._context
        scalars, tiles, buffers = dict(context.scalars), dict(context.tiles), dict(context.buffers)
        self._run_ahead(stage, code)
        context.scalars.update(scalars)
        context.tiles.update(tiles)
        context.buffers.update(buffers)

    def _run_ahead(self, stage: str, code: Code) -> None:
        scalars, (index, *params) = self._context.scalars, self._body.params
        stop, step = (scalars[value].text for value in self._loop.operands[1:3])
        limits = f"({self._variables[index]}, {stop}, {step})"
        inside = code.open(f"if (in_range{limits})", self._loop.location)
        for param, name in self._variables.items():
            scalars[param] = Uniform(inside.snapshot(name, param.name))
        for op in self._ahead:
            self._write_op(op, inside)
        self._choose(stage)
        for op, staging in self.loads.items():
            self._copy(op, staging, inside)
        for param, value in zip(params, self._body.yields, strict=True):
            if param in self._variables:
                inside.do(f"{self._variables[param]} = {scalars[value].text};")
        inside.do(f"{self._variables[index]} = next_in_range{limits};")
        code.do("commit_copies();")

    def _copy(self, op: Op, staging: Staging, code: Code) -> None:
        context, layout = self._context, self._context.plan.homes[op]
        vector = context.plan.accesses[op].vector_in(layout)
        outer, inside = each_access(layout, vector, as_owner(layout, code))
        address, mask = address_and_mask(context, op, layout.index(outer), inside)
        target = context.buffers[staging].address(layout.index(outer))
        size = element_of(op).itemsize << len(vector)
        inside.do(f"copy_async<{size}>({target}, {address}, {mask});", op.location)


def _inputs(op: Op) -> list[Value]:
    inside = [each for block in op.blocks for each in block.ops]
    yields = (value for block in op.blocks for value in block.yields)
    return [*op.operands, *yields, *(value for each in inside for value in _inputs(each))]


def _slice(
    body: Block, values: Iterable[Value], follows_rounds: bool = True, ends: Iterable[Op] = ()
) -> tuple[Sequence[Op], set[Value]]:
    """The operations and the carried values of a loop's body that these values depend on."""
    defined_by = {result: op for op in body.ops if op not in ends for result in op.results}
    next_of = dict(zip(body.params[1:], body.yields, strict=True)) if follows_rounds else {}
    waiting, seen = list(values), set()
    while waiting:
        value = waiting.pop()
        if value not in seen:
            seen.add(value)
            waiting += _inputs(defined_by[value]) if value in defined_by else []
            waiting += [next_of[value]] if value in next_of else []
    needed = {defined_by[value] for value in seen if value in defined_by}
    return [op for op in body.ops if op in needed], seen.intersection(next_of)
