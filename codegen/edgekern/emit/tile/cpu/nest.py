"""Writes a loop nest: scalar loops over the outer axes, and vector loops along each row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cpu import access
from edgekern.emit.tile.cpu.context import LANES, Context, Index, Tail, locate, plus
from edgekern.emit.tile.cpu.elements import Elements
from edgekern.emit.tile.cpu.placement import Copy
from edgekern.emit.tile.cpu.row import Row, Stretch
from edgekern.emit.tile.cpu.schedule import Nest, simple_combiner
from edgekern.emit.tile.forms import FALSE, TRUE, Form, Linear, Uniform
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.passes.rewrite import element_of
from edgekern.ir.types import DType

# In lines. A longer loop is not worth a copy for where its masks fail, and gains nothing from
# unrolling.
_SHORT_LOOP = 8
_ACCUMULATORS = 4
# In elements. A whole row this short gets a loop of its own, which unrolls into straight code.
_SHORT_ROW = 128
_IDEMPOTENT = {Opcode.MIN, Opcode.MAX, Opcode.MIN_NAN, Opcode.MAX_NAN, Opcode.AND, Opcode.OR}


@dataclass(frozen=True)
class _Reduction:
    op: ops.Reduce
    opcode: Opcode
    dtype: DType
    # The C++ names of its function, and of its Accumulators if it runs along the lanes.
    combine: str
    accumulators: str | None

    @property
    def identity(self) -> str:
        return str(spelling.identity(self.opcode, self.dtype))


@dataclass(frozen=True)
class _Loop:
    row: Row
    # Run once, in place of a part of the body, if the loop runs at all.
    shortcuts: list[str]
    # For each store that is contiguous: its address at lane 0, and its elements' size.
    targets: list[tuple[str, int]]

    @property
    def has_effects(self) -> bool:
        return any(not line.name for line in self.row.body.lines)


def write_nest(context: Context, nest: Nest, code: Code) -> None:
    fills = [value for value in nest.fills if not _is_in_place_already(context, nest, value)]
    if nest.stores_may_clash:
        otherwise = _NestWriter(context, nest, [], code).write_if_apart()
        for store in nest.stores:
            _NestWriter(context, replace(nest, stores=[store]), [], otherwise).write()
    elif fills or nest.reductions or nest.stores:
        _NestWriter(context, nest, fills, code).write()


def _is_in_place_already(context: Context, nest: Nest, value: Value) -> bool:
    op, buffers = context.placement.defined_by[value], context.frame.buffers
    if not isinstance(op, Copy) or op.operands[0] in nest.fills:
        return False
    return buffers.get(op.operands[0]) is buffers[value]


class _NestWriter:
    def __init__(self, context: Context, nest: Nest, fills: list[Value], code: Code) -> None:
        self._context = context
        self._nest = nest
        self._fills = fills
        self._outside = code
        self._axis = max((axis for axis, size in enumerate(nest.shape) if size > 1), default=0)
        self._length = nest.shape[self._axis]
        self._lane = code.names.fresh("j")
        self._reductions: list[_Reduction] = []
        self._index: Index = ()

    def write(self) -> None:
        for op in self._nest.reductions:
            if not op.result.type.shape:
                type_ = spelling.held_type(op.result.type.element)
                name = self._outside.variable(type_, "{}", op.result.name)
                self._context.scalars[op.result] = Uniform(name)
        scope = Code(self._outside.names)
        self._declare_lanes(scope)
        self._reductions = [self._start_reduction(op, scope) for op in self._nest.reductions]
        code = scope
        for axis, size in enumerate(self._nest.shape):
            position, code = (LANES, code) if axis == self._axis else code.count_up("i", size)
            self._index += (position,)
        self._write_row(code)
        for reduction in self._reductions:
            self._round_in_place(reduction, scope)
        self._outside.open("", body=scope)

    def write_if_apart(self) -> Code:
        """One loop for a row's stores, if they are plain and apart. Gives the `else` of that."""
        if self._context.checked:
            return self._outside
        code, self._index = Code(self._outside.names), (LANES,)
        self._declare_lanes(code)
        inside, outside = (self._loop(code, s) for s in (Stretch.INSIDE, Stretch.OUTSIDE))
        if len(inside.targets) < len(self._nest.stores):
            return self._outside
        end = self._edge(code, inside.row)
        rest = str(self._length) if outside.has_effects else self._edge(code, outside.row)
        # Addresses are unsigned, so the difference that would be negative is huge.
        pairs = permutations(inside.targets, 2)
        apart = [f"sub({b}, {a}) >= Address({end}) * {size}" for (a, size), (b, _) in pairs]
        fused = code.open(f"if ({' && '.join([f'{end} == {rest}', *apart])})")
        fused.do(f"ptrdiff_t {self._lane} = 0;")
        self._run(fused, inside, end, 1)
        self._outside.open("", body=code)
        return code.open("else")

    def _declare_lanes(self, code: Code) -> None:
        code.do(f"[[maybe_unused]] constexpr int N = lanes_for({self._length});")

    def _start_reduction(self, op: ops.Reduce, code: Code) -> _Reduction:
        opcode, dtype = simple_combiner(op), op.result.type.element
        assert opcode is not None
        assert isinstance(dtype, DType)
        result = spelling.combine(opcode, dtype, ["a", "b"])
        function = f"[](auto a, auto b) EDGEKERN_INLINE_LAMBDA {{ return {result}; }}"
        sums = code.names.fresh("sums") if op.axis == self._axis else None
        reduction = _Reduction(op, opcode, dtype, code.define(function, opcode.value), sums)
        if sums is None:
            position, inside = code.count_up("i", op.result.type.numel)
            inside.do(f"{self._context.buffer(op.result)}[{position}] = {reduction.identity};")
        return reduction

    def _round_in_place(self, reduction: _Reduction, code: Code) -> None:
        if reduction.accumulators is None and spelling.rounded("", reduction.dtype):
            position, inside = code.count_up("i", reduction.op.result.type.numel)
            element = f"{self._context.buffer(reduction.op.result)}[{position}]"
            inside.do(f"{element} = {spelling.rounded(element, reduction.dtype)};")

    def _write_row(self, code: Code) -> None:
        general = self._loop(code, Stretch.GENERAL)
        inside = None if self._context.checked else self._loop(code, Stretch.INSIDE)
        is_short = len((inside or general).row.body.lines) <= _SHORT_LOOP
        unroll = _ACCUMULATORS if is_short else 1
        self._declare_accumulators(code, unroll)
        code.do(f"[[maybe_unused]] ptrdiff_t {self._lane} = 0;")
        if inside and (inside.row.guards or inside.row.limits):
            self._write_stretches(code, inside, general, unroll)
        else:
            self._run(code, inside or general, str(self._length), unroll)
        for reduction in self._reductions:
            self._finish(reduction, code)

    def _write_stretches(self, row: Code, inside: _Loop, general: _Loop, unroll: int) -> None:
        length, inside_end = str(self._length), self._edge(row, inside.row)
        outside = self._loop(row, Stretch.OUTSIDE) if inside.row.limits else None
        if outside and (not outside.row.limits or len(outside.row.body.lines) > _SHORT_LOOP):
            outside = None
        general_end = self._edge(row, outside.row) if outside else length
        code = row
        if unroll > 1 and self._length <= _SHORT_ROW:
            whole = self._loop(row, Stretch.INSIDE)
            head = f"if (__builtin_expect({inside_end} == {length}, 1))"
            self._run(row.open(head), whole, length, 2 * unroll)
            code, unroll = row.open("else"), 1
        self._run(code, inside, inside_end, unroll)
        self._run(code, general, general_end, 1)
        if outside:
            self._run(code, outside, length, 1)

    def _declare_accumulators(self, code: Code, count: int) -> None:
        count = min(count, max(self._length // 16, 1))
        for reduction in self._reductions:
            if reduction.accumulators:
                type_ = f"Accumulators<{spelling.held_type(reduction.dtype)}, N, {count}>"
                code.do(f"{type_} {reduction.accumulators}({reduction.identity});")

    def _edge(self, code: Code, row: Row) -> str:
        """Where the inside stretch ends, or the outside one starts."""
        is_inside = row.stretch is Stretch.INSIDE
        edge, *others = row.limits or [str(self._length)]
        for limit in others:
            edge = f"{'minimum' if is_inside else 'maximum'}({edge}, {limit})"
        if is_inside:
            edge += " & -N"
        if row.guards:
            edge = f"{' && '.join(row.guards)} ? {edge} : {0 if is_inside else self._length}"
        return code.define(edge, row.stretch.value, type_="ptrdiff_t")

    def _run(self, code: Code, loop: _Loop, end: str, unroll: int) -> None:
        for statement in loop.shortcuts:
            code.do(f"if ({self._lane} < {end}) {statement}")
        if loop.has_effects:
            code.do(f'_Pragma("GCC unroll {unroll}")')
            code.open(f"for (; {self._lane} < {end}; {self._lane} += N)", body=loop.row.body)

    def _loop(self, code: Code, stretch: Stretch) -> _Loop:
        row = Row(code, Code(code.names), self._lane, self._length, stretch)
        loop = _Loop(row, [], [])
        elements = Elements(self._context, row, self._nest.fills)
        effects = []
        for value in self._fills:
            form = row.settle(elements.at(value, self._index))
            if statement := self._fill(value, form, loop):
                effects.append((statement, row.location))
        for reduction in self._reductions:
            form = row.settle(elements.at(reduction.op.operands[0], self._index))
            if statement := self._accumulate(reduction, form, loop):
                effects.append((statement, reduction.op.location))
        for op in self._nest.stores:
            masks = [elements.at(mask, self._index) for mask in op.operands[2:]]
            mask = access.settled_mask(row, masks[0] if masks else TRUE)
            if mask != FALSE:
                pointer, values = (elements.at(v, self._index) for v in op.operands[:2])
                statement = access.store(self._context, row, op, pointer, values, mask)
                effects.append((statement, op.location))
                size = element_of(op).itemsize
                if isinstance(pointer, Linear) and pointer.step.constant == size:
                    loop.targets.append((pointer.base.text, size))
        for statement, location in effects:
            row.body.do(statement, location)
        return loop

    def _fill(self, value: Value, form: Form, loop: _Loop) -> str | None:
        is_tail = loop.row.stretch is Stretch.OUTSIDE and value in self._context.may_have_tail
        if not is_tail or not isinstance(form, Uniform):
            return f"{loop.row.lanes(form)}.store({self._place(value, self._index)});"
        start = self._outside.variable("int32_t", str(self._length), f"{value.name}_end")
        rest = self._outside.variable(spelling.held_type(value.type.element), "{}", "rest")
        self._context.tails[value] = Tail(start, rest)
        loop.shortcuts.append(f"{start} = int32_t({self._lane}), {rest} = {form.text};")
        return None

    def _place(self, value: Value, index: Index) -> str:
        offset, step = locate(value.type.shape, index)
        return plus(self._context.buffer(value), offset, self._lane if step else "0")

    def _result_index(self, reduction: _Reduction) -> Index:
        return tuple(i for axis, i in enumerate(self._index) if axis != reduction.op.axis)

    def _accumulate(self, reduction: _Reduction, form: Form, loop: _Loop) -> str | None:
        sums, combine, row = reduction.accumulators, reduction.combine, loop.row
        if sums is None:
            place = self._place(reduction.op.result, self._result_index(reduction))
            return f"{combine}(read_tile<N, 1>({place}), {row.lanes(form)}).store({place});"
        if row.stretch is Stretch.OUTSIDE and isinstance(form, Uniform):
            if reduction.opcode in _IDEMPOTENT:
                loop.shortcuts.append(f"{sums}.take({row.lanes(form)}, {combine});")
                return None
            if reduction.opcode is Opcode.ADD:
                type_ = spelling.held_type(reduction.dtype)
                times = f"convert<{type_}>(({self._length} - {self._lane}) / N)"
                total = spelling.combine(Opcode.MUL, reduction.dtype, [form.text, times])
                loop.shortcuts.append(f"{sums}.take(splat<N>({total}), {combine});")
                return None
        return f"{sums}.take({row.lanes(form)}, {combine});"

    def _finish(self, reduction: _Reduction, code: Code) -> None:
        if reduction.accumulators is None:
            return
        result = reduction.op.result
        total = f"{reduction.accumulators}.total({reduction.combine})"
        if result.type.shape:
            offset, _ = locate(result.type.shape, self._result_index(reduction))
            target = f"{self._context.buffer(result)}[{offset}]"
        else:
            target = self._context.scalars[result].text
        code.do(f"{target} = {spelling.rounded(total, reduction.dtype)};", reduction.op.location)
