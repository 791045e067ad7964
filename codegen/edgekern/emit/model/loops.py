"""A fused loop as C++: scalar loops, vectors along one axis, and passes over each row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil, prod

from edgekern.emit.model.kernel import KernelSource, kernel_source
from edgekern.emit.model.terms import INCLUDES, Element, Scope, digit, sum_text
from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code, Names
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.plan import Plan, Run, padded
from edgekern.graph.fused.terms import Checked, Reduce, Term
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor

# In instructions: the least work that is worth a thread.
_LEAST_SHARE = 16_000
# Threads share the outermost loops that together have this many rounds.
_ENOUGH_ITEMS = 16
# A pass that costs no more is bound by its sum's latency, so it takes turns among several sums.
_SHORT_PASS = 8
_ACCUMULATORS = 4


@kernel_source.register
def _(loop: Loop, target: Target) -> KernelSource:
    plans = loop.plans()
    sources = dict.fromkeys(load.tensor for p in plans for load in terms.loads(p.nest.value))
    names = {tensor: f"in{i}" for i, tensor in enumerate(sources)}
    can_fail = any(isinstance(t, Checked) for nest in loop.nests for t in terms.walk(nest.value))
    code = Code(Names())
    code.do("using namespace ::edgekern::tile;")
    if can_fail:
        code.do("const char* message = nullptr;")
        code.do("const char** const failure = &message;")
    for plan in plans:
        _NestWriter(plan, target.lanes).write(code, names)
    if can_fail:
        code.do("if (message) return message;")
    code.tidy()
    operands = {name: tensor for tensor, name in names.items()} | {"out": loop.output}
    includes = (*INCLUDES, "model/transpose.h") if any(p.crossed for p in plans) else INCLUDES
    return KernelSource("loop", operands, code.render(str), includes=includes)


class _NestWriter:
    def __init__(self, plan: Plan, lanes: int) -> None:
        self._plan, self._lanes = plan, lanes
        self._varying = terms.varying_axes(plan.nest.value, plan.nest.reduced)
        # For each axis, the C++ name of the present position.
        self._positions: dict[int, str] = {}
        self._output = ""
        self._outer = list(plan.outer)
        if plan.crossed:
            axis, size = plan.outer[-2]
            self._outer[-2] = (axis, ceil(size / lanes))
        # The kept values that the row's passes so far have put in scratch memory.
        self._stored: set[Term] = set()

    def write(self, code: Code, names: dict[Tensor, str]) -> None:
        plan = self._plan
        shared = self._shared_runs()
        inner = self._outer[len(shared) :]
        splits_lanes = not shared and bool(inner)
        items = ceil(inner[0][1] / self._lanes) if splits_lanes else prod(n for _, n in shared)
        lanes = 1 if plan.lane_axis is None else self._lanes
        work = plan.nest.volume * (terms.cost(plan.nest.value) + 2) / lanes
        grain = max(ceil(_LEAST_SHARE * items / work), 1)

        part = code.names.fresh("part")
        unused = "[[maybe_unused]]"
        parameters = f"{unused} ptrdiff_t first, ptrdiff_t last, {unused} char* scratch"
        body = code.open(f"const auto {part} = [=]({parameters})")
        code.do(";")
        if items >= 2 * grain:
            code.do(f"share(step, {items}, {grain}, {part});")
        else:
            code.do(f"{part}(0, {items}, step.thread_scratch);")
        # Stores may alias the closure, so its pointers would be read again after each.
        local = {tensor: body.snapshot(name, name) for tensor, name in names.items()}
        self._output = body.snapshot("out", "out")
        scope = Scope(body, local, self._locate)
        if splits_lanes:
            rows = self._vectors(scope, inner[0], "first * kLanes", "last * kLanes")
        else:
            item = code.names.fresh("item")
            head = f"for (ptrdiff_t {item} = first; {item} < last; ++{item})"
            scope = scope.inside(body.open(head))
            for i, (axis, size) in enumerate(shared):
                position = digit(
                    item, prod(n for _, n in shared[i + 1 :]), size, is_outermost=not i
                )
                self._positions[axis] = scope.code.define(position, "i")
            rows = self._loops(scope, inner)
        for row in rows:
            (self._write_square if plan.crossed else self._write_row)(row)

    def _shared_runs(self) -> list[Run]:
        shared: list[Run] = []
        for run in self._outer:
            if run[0] != self._plan.lane_axis and prod(n for _, n in shared) < _ENOUGH_ITEMS:
                shared.append(run)
        return shared

    def _locate(self, address: Affine) -> tuple[str, int]:
        parts = [(name, address.step(axis)) for axis, name in self._positions.items()]
        axis = self._plan.lane_axis
        return sum_text(address.offset, parts), 0 if axis is None else address.step(axis)

    def _loops(self, scope: Scope, runs: Sequence[Run], unroll: int = 1) -> Iterator[Scope]:
        """Opens the loops, and gives the inside of the innermost: twice, if it has a tail."""
        for axis, size in runs:
            if axis == self._plan.lane_axis:
                yield from self._vectors(scope, (axis, size), unroll=unroll)
                break
            name = self._positions[axis] = scope.code.names.fresh("i")
            head = f"for (ptrdiff_t {name} = 0; {name} < {size}; ++{name})"
            scope = scope.inside(scope.code.open(head))
        else:
            yield scope
        for axis, _ in runs:
            del self._positions[axis]

    def _vectors(
        self, scope: Scope, run: Run, first: str = "0", stop: str = "", unroll: int = 1
    ) -> Iterator[Scope]:
        axis, size = run
        self._hoist(scope)
        whole, code = size - size % self._lanes, scope.code
        if whole:
            name = self._positions[axis] = code.names.fresh("j")
            end = code.define(f"{stop} < {whole} ? {stop} : {whole}", "end") if stop else whole
            code.do(f'_Pragma("GCC unroll {unroll}")')
            head = f"for (ptrdiff_t {name} = {first}; {name} < {end}; {name} += kLanes)"
            yield scope.inside(code.open(head), "kLanes")
        if whole < size:
            self._positions[axis] = str(whole)
            head = f"if ({stop} > {whole})" if stop else ""
            yield scope.inside(code.open(head), str(size - whole))

    def _hoist(self, scope: Scope) -> None:
        """Before the lanes of a nest without reductions: all that is the same along them."""
        if not (self._plan.passes or self._plan.crossed):
            for term, axes in self._varying.items():
                if self._plan.lane_axis not in axes:
                    scope.value(term)

    def _write_square(self, scope: Scope) -> None:
        """The position along the crossed axis counts squares, until this goes through one."""
        (axis, size), code = self._plan.outer[-2], scope.code
        square = self._positions[axis]
        first = self._positions[axis] = code.define(f"{square} * kLanes", "first")
        lines = code.define(f"lesser(kLanes, {size} - {first})", "lines")
        line, panels = code.names.fresh("line"), {}
        for load in self._plan.crossed:
            panel = panels[load] = code.names.fresh("panel")
            position, step = self._locate(load.address)
            source = f"static_cast<const float*>({scope.names[load.tensor]}) + {position}"
            code.do(f"alignas(64) float {panel}[kLanes * kLanes];")
            code.do(f"copy_to_panel<1, {step}, kLanes>({source}, {lines}, {scope.count}, {panel});")
        inside = scope.inside(code.open(f"for (ptrdiff_t {line} = 0; {line} < {lines}; ++{line})"))
        for load, panel in panels.items():
            inside.known[load] = Element(f"Floats::load({panel} + {line} * kLanes)", is_vector=True)
        self._positions[axis] = f"({first} + {line})"
        self._write_row(inside)
        self._positions[axis] = square

    def _write_row(self, scope: Scope) -> None:
        plan = self._plan
        self._stored = set()
        for reductions in plan.passes:
            self._write_pass(scope, reductions)
        is_each_element = bool(plan.nest.reduced & plan.nest.stored_axes)
        for inside in self._pass(scope, [plan.nest.value]) if is_each_element else [scope]:
            value = inside.value(plan.nest.value)
            format_, (position, step) = (
                spelling.format_of(plan.nest.value.dtype),
                self._locate(plan.target),
            )
            if step:
                arguments = f"{self._output}, {position}, {inside.count}, {value.lanes}"
                inside.code.do(f"write_lanes<{format_}, {step}>({arguments});")
            else:
                inside.code.do(f"write_one<{format_}>({self._output}, {position}, {value.text});")

    def _write_pass(self, scope: Scope, reductions: list[Reduce]) -> None:
        plan, code = self._plan, scope.code
        roots = [reduction.operands[0] for reduction in reductions]
        folds_lanes = plan.lane_axis in plan.nest.reduced
        is_short = sum(term.cost for term in self._along_row(roots)) <= _SHORT_PASS
        count = (
            min(_ACCUMULATORS, ceil(plan.reduced[-1][1] / self._lanes))
            if folds_lanes and is_short
            else 1
        )
        width = "1" if plan.lane_axis is None else "kLanes"
        sums = {}
        for reduction in reductions:
            result = spelling.combine(reduction.opcode, reduction.dtype, ["a", "b"])
            combine = code.define(
                f"[](auto a, auto b) EDGEKERN_INLINE_LAMBDA {{ return {result}; }}", "combine"
            )
            name, start = (
                code.names.fresh("sums"),
                spelling.identity(reduction.opcode, reduction.dtype),
            )
            held = spelling.held_type(reduction.dtype)
            code.do(f"Accumulators<{held}, {width}, {count}> {name}({start});")
            sums[reduction] = (name, combine, start)
        for inside in self._pass(scope, roots, count):
            for reduction, (name, combine, start) in sums.items():
                value = inside.value(reduction.operands[0])
                lanes = value.text if plan.lane_axis is None else value.lanes
                if folds_lanes and inside.count != "kLanes":
                    lanes = f"where(first_lanes({inside.count}), {lanes}, splat<kLanes>({start}))"
                inside.code.do(f"{name}.take({lanes}, {combine});")
        is_vector = plan.lane_axis is not None and not folds_lanes
        for reduction, (name, combine, _) in sums.items():
            total = f"{name}.sums[0]" if is_vector else f"{name}.total({combine})"
            scope.known[reduction] = Element(code.snapshot(total, "total"), is_vector)

    def _pass(self, scope: Scope, roots: list[Term], unroll: int = 1) -> Iterator[Scope]:
        """One walk along the row. It reads the kept values of earlier ones, and keeps its own."""
        needed = self._along_row(roots)
        for term in chain(roots, *(term.operands for term in needed if term not in self._stored)):
            if not self._is_along_row(term):
                scope.value(term)
        kept = [term for term in needed if term in self._plan.kept]
        for inside in self._loops(scope, self._plan.reduced, unroll):
            for term in kept:
                self._keep(term, inside)
            yield inside
        self._stored.update(kept)

    def _keep(self, term: Term, scope: Scope) -> None:
        """Whole vectors go there and back, since the rows in scratch memory are padded."""
        *outer, (axis, length) = self._plan.reduced
        parts, stride = [(self._positions[axis], 1)], padded(length)
        for axis, size in reversed(outer):
            parts.append((self._positions[axis], stride))
            stride *= size
        format_ = spelling.format_of(term.dtype)
        place = f"scratch + {self._plan.kept[term]}, {sum_text(0, parts)}, kLanes"
        if term in self._stored:
            scope.known[term] = Element(
                scope.code.snapshot(f"read_lanes<{format_}, 1>({place})"), True
            )
        else:
            scope.code.do(f"write_lanes<{format_}, 1>({place}, {scope.value(term).lanes});")

    def _is_along_row(self, term: Term) -> bool:
        return bool(self._varying[term] & self._plan.nest.reduced)

    def _along_row(self, roots: list[Term]) -> list[Term]:
        """What a pass computes or reads for each element."""
        needed = terms.walk(*roots, stop=lambda t: t in self._stored or not self._is_along_row(t))
        return [term for term in needed if self._is_along_row(term)]
