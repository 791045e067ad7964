"""A fused loop as one kernel. Each nest has blocks of its own, and each row a team of threads."""

from __future__ import annotations

from dataclasses import replace

from edgekern.emit.model.cuda.launching import single_kernel
from edgekern.emit.model.cuda.source import CudaSource, cuda_source
from edgekern.emit.model.cuda.terms import Place, ThreadScope
from edgekern.emit.model.terms import Element
from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code, Names
from edgekern.graph.calls import Copy
from edgekern.graph.fused import terms
from edgekern.graph.fused.loop import Loop, copy_loop
from edgekern.graph.fused.plan import row_passes
from edgekern.graph.fused.terms import Checked, Load, Reduce
from edgekern.graph.gpu.access import WARP
from edgekern.graph.gpu.spread import Spread, spread
from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor
from edgekern.host.dtypes import ELEMENTS


@cuda_source.register
def _(copy: Copy, target: Target) -> CudaSource | None:
    if not copy.is_static or copy.output.dtype not in ELEMENTS:
        return None
    return cuda_source(copy_loop(copy.source, copy.output), target)


@cuda_source.register
def _(loop: Loop, target: Target) -> CudaSource:
    assert target.gpu
    nests = [nest for nest in loop.nests if nest.volume]
    if not nests:
        return CudaSource("loop", {}, "")
    values = terms.rebased(*(nest.value for nest in nests))
    spreads = [
        spread(replace(nest, value=value), loop.output, target.gpu)
        for nest, value in zip(nests, values, strict=True)
    ]
    everything = terms.walk(*values)
    sources = dict.fromkeys(term.tensor for term in everything if isinstance(term, Load))
    names = {tensor: f"in{i}" for i, tensor in enumerate(sources)}
    messages = dict.fromkeys(term.message for term in everything if isinstance(term, Checked))
    faults = {text: f"fault{i}" for i, text in enumerate(messages)}

    code, blocks = Code(Names()), 0
    threads = max(each.team.threads for each in spreads)
    for each in spreads:
        block = f"blockIdx.x - {blocks}" if blocks else "blockIdx.x"
        otherwise = "else " if blocks else ""
        blocks += parts_of(each.items * each.team.size, threads)
        head = otherwise + ("" if each is spreads[-1] else f"if (blockIdx.x < {blocks})")
        inside = code.open(head.strip()) if head else code
        scope = ThreadScope.at(inside, names, Place(each.lane_axis, each.lanes))
        _NestWriter(each, threads).write(replace(scope, faults=faults), block, loop.output)
    inputs = {name: tensor for tensor, name in names.items()}
    return single_kernel("loop", code, inputs, loop.output, faults, (blocks, threads))


class _NestWriter:
    def __init__(self, plan: Spread, threads: int) -> None:
        self._plan, self._threads = plan, threads
        # Then what a thread has read stays in its registers from pass to pass.
        self._is_one_round = plan.places <= plan.team.size
        self._has_idle_members = plan.places < plan.team.size

    def write(self, scope: ThreadScope, block: str, output: Tensor) -> None:
        plan, value = self._plan, self._plan.nest.value
        scope, is_row = self._enter(scope, block)
        passes = row_passes(value)
        if passes and self._is_one_round:
            # So that the reads of all passes are under way together.
            for load in terms.loads(value):
                if not load.picked:
                    scope.fetch(load)
        for reductions in passes:
            self._write_pass(scope, reductions)

        is_each_element = bool(plan.nest.reduced & plan.nest.stored_axes)
        is_first = "member == 0" if plan.team.size > 1 else ""
        if condition := scope.is_live if is_each_element else _both(is_row, is_first):
            scope = scope.moved(scope.code.open(f"if ({condition})"), scope.place)
        inside = self._along_row(scope) if is_each_element else scope
        inside.write("out", output, plan.target, value)

    def _enter(self, scope: ThreadScope, block: str) -> tuple[ThreadScope, str]:
        """Finds the thread's item. Also gives the condition that there is one, if it may fail."""
        plan, code, team = self._plan, scope.code, self._plan.team
        code.do(f"using Threads = Team<{self._threads}, {team.size}, {team.stride}>;")
        code.do(f"[[maybe_unused]] const unsigned item = Threads::item({block});")
        if plan.reduced:
            code.do("[[maybe_unused]] const unsigned member = Threads::member();")
        item, is_row = "item", ""
        if plan.items * team.size % self._threads:
            if team.size == 1:
                code.do(f"if (item >= {plan.items}) return;")
            else:
                if team.size * team.stride <= WARP:
                    # No barrier would keep its reads of the last row before the writes to that.
                    code.do(f"if (Threads::first_item_of_warp({block}) >= {plan.items}) return;")
                item, is_row = f"min(item, {plan.items - 1}u)", f"item < {plan.items}"
        place, is_live = scope.place.counted(code, item, plan.outer), is_row
        if self._has_idle_members:
            place = place.counted(code, f"min(member, {plan.places - 1}u)", plan.reduced)
            is_live = _both(is_row, f"member < {plan.places}")
        elif self._is_one_round:
            place = place.counted(code, "member", plan.reduced)
        return replace(scope.moved(code, place), is_live=is_live), is_row

    def _along_row(self, scope: ThreadScope) -> ThreadScope:
        plan = self._plan
        if self._is_one_round:
            return scope
        scope.code.do("#pragma unroll 4")
        head = f"for (unsigned at = member; at < {plan.places}; at += {plan.team.size})"
        code = scope.code.open(head)
        return scope.moved(code, scope.place.counted(code, "at", plan.reduced))

    def _write_pass(self, scope: ThreadScope, reductions: list[Reduce]) -> None:
        plan, code = self._plan, scope.code
        are_rows = plan.lane_axis is not None and plan.lane_axis not in plan.nest.reduced
        count, lane = (plan.lanes, "lane") if are_rows else (1, "0")
        totals = {reduction: code.names.fresh("total") for reduction in reductions}
        for reduction, name in totals.items():
            held = spelling.held_type(reduction.dtype)
            code.do(f"auto {name} = filled<{held}, {count}>({_identity(reduction)});")
        inside = self._along_row(scope).each_lane([each.operands[0] for each in reductions])
        for reduction, name in totals.items():
            value, total = inside.value(reduction.operands[0]).text, f"{name}[{lane}]"
            if self._has_idle_members:
                value = f"where(member < {plan.places}, {value}, {_identity(reduction)})"
            inside.code.do(f"{total} = {_combined(reduction, total, value)};")
        for reduction, name in totals.items():
            combine = f"[](auto a, auto b) {{ return {_combined(reduction, 'a', 'b')}; }}"
            code.do(f"Threads::fold({name}, {combine});")
            scope.known[reduction] = Element(f"{name}[{lane}]", is_vector=False)


def _identity(reduction: Reduce) -> str | None:
    return spelling.identity(reduction.opcode, reduction.dtype)


def _combined(reduction: Reduce, *operands: str) -> str:
    return spelling.combine(reduction.opcode, reduction.dtype, operands)


def _both(*conditions: str) -> str:
    return " && ".join(filter(None, conditions))
