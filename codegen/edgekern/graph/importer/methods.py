"""Cuts each method at its jumps, and joins the graphs between them through variables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate

from edgekern import program
from edgekern.errors import CoverageError, Diagnostic, Location, LoweringException
from edgekern.graph.faults import about_calls, blaming_node
from edgekern.graph.graph import Jump, Method, Model, Part, Result
from edgekern.graph.importer.accesses import Accesses, accesses
from edgekern.graph.importer.aliases import Aliases
from edgekern.graph.importer.builder import GraphBuilder, Scope
from edgekern.graph.importer.contents import Contents
from edgekern.graph.importer.number_kinds import with_number_kinds
from edgekern.graph.importer.shared_buffers import with_shared_buffers_named
from edgekern.graph.node import Origin
from edgekern.graph.setting import Setting
from edgekern.graph.values import Number, Value
from edgekern.model import FunctionSchema
from edgekern.resolve.calls import describe_arguments, misfit
from edgekern.resolve.decisions import Decision


def import_model(
    source: program.Program,
    data_files: Sequence[program.DataFile],
    decisions: Iterable[Decision],
    setting: Setting,
) -> Model:
    """Each operator must have a schema in `setting`, though not a kernel."""
    _refuse_delegates(source)
    contents = Contents(source, data_files)
    by_site = {(d.method, d.site.chain, d.site.index): d for d in decisions}
    methods = []
    for method in map(with_number_kinds, with_shared_buffers_named(source).methods):
        calls = {id(s): by_site[method.name, s.chain, s.index] for s in method.kernel_calls()}
        doing = f"reading method '{method.name}'"
        with blaming_node(LoweringException, doing, source.path, "export the model again"):
            methods.append(_MethodReader(method, calls, contents, setting).read())
    return Model(source.path, methods, contents.state)


def origin_of(decision: Decision, schema: FunctionSchema | None) -> Origin:
    site = decision.site
    return Origin(site.operator, describe_arguments(schema, site), decision.place)


def _refuse_delegates(source: program.Program) -> None:
    backends = sorted({d.backend for method in source.methods for d in method.delegates})
    if backends:
        raise LoweringException(
            Diagnostic(
                f"the model is delegated to {', '.join(backends)}, so its operators are hidden",
                Location(source.path),
                "export it without a partitioner; or run it in ExecuTorch, with a registry from\n"
                "`edgekern gen builtin --runtime executorch --model M.pte`",
            )
        )


class _MethodReader:
    def __init__(
        self,
        method: program.Method,
        calls: dict[int, Decision],
        contents: Contents,
        setting: Setting,
    ) -> None:
        self._method, self._calls, self._setting = method, calls, setting
        self._steps = [(s, accesses(method, s, self._schema(s))) for s in method.instructions()]
        self._aliases = Aliases(method, self._steps)
        self._variables: dict[int, Value] = {}
        self._origins: list[Origin] = []
        view = setting.schema("aten::view_copy.out")
        assert view is not None
        self._scope = Scope(method, self._aliases, contents, view, self._variable)

    def read(self) -> Method:
        method = self._method
        inputs = [self._port(index, f"input_{n}") for n, index in enumerate(method.inputs)]
        for index, port in zip(method.inputs, inputs, strict=True):
            if not isinstance(port, str | None):
                self._variables[index] = port
        parts, builders = self._parts()

        outputs = [self._port(index, f"output_{n}") for n, index in enumerate(method.outputs)]
        for index, port in zip(method.outputs, outputs, strict=True):
            if not isinstance(port, str | None):
                builders[-1].graph.results.append(Result(port, builders[-1].read(index)))
        for root in (r for b in builders for r in b.assigned if r in self._aliases.state):
            self._variable(root)
        for root, variable in self._variables.items():
            if isinstance(variable, Number) and root not in method.inputs:
                builders[0].assigned.setdefault(root, method.values[root])
        for builder in builders:
            kept = (root for root in builder.assigned if root in self._variables)
            builder.graph.results += [Result(self._variables[r], builder.assigned[r]) for r in kept]

        planned = sum(buffer.size for buffer in method.planned_buffers)
        return Method(
            method.name, inputs, outputs, parts, self._fixed_inputs(), planned, (*self._origins,)
        )

    def _parts(self) -> tuple[list[Part], list[GraphBuilder]]:
        """The first graph is never jumped to, and the last is always reached."""
        chains = self._method.chains
        starts = [0, *accumulate(len(chain.instructions) for chain in chains)]
        jumps = [step for step, _ in self._steps if isinstance(step, program.JumpIfFalse)]
        targets = {starts[jump.chain] + jump.destination for jump in jumps}
        parts: list[Part] = []
        builders: list[GraphBuilder] = []
        part_at: dict[int, int] = {}

        def begin() -> None:
            name = f"{self._method.name}.{len(builders)}" if jumps else self._method.name
            builders.append(GraphBuilder(name, self._scope))
            parts.append(builders[-1].graph)

        begin()
        for position in range(len(self._steps) + 1):
            if position in targets:
                part_at[position] = len(parts)
                begin()
            match self._steps[position][0] if position < len(self._steps) else None:
                case program.JumpIfFalse() as step:
                    target = starts[step.chain] + step.destination
                    parts.append(Jump(self._condition(step.condition, builders[-1]), target))
                    begin()
                case program.Move(source=source, target=target):
                    builders[-1].write(target, builders[-1].read(source))
                case program.KernelCall() as step:
                    self._add(step, builders[-1])
        for part in parts:
            if isinstance(part, Jump):
                part.target = part_at[part.target]
        return parts, builders

    def _add(self, step: program.KernelCall, builder: GraphBuilder) -> None:
        decision, schema = self._calls[id(step)], self._schema(step)
        origin = origin_of(decision, schema)
        self._origins.append(origin)
        if schema is None:
            builder.add_prim(step, origin)
        else:
            builder.add_call(
                step, schema, decision.match.binding if decision.match else None, origin
            )

    def _schema(self, step: program.Instruction) -> FunctionSchema | None:
        if not isinstance(step, program.KernelCall) or step.operator in program.PRIM_OPS:
            return None
        schema, decision = self._setting.schema(step.operator), self._calls[id(step)]
        assert schema is not None
        if reason := misfit(schema, step):
            message = f"the call of {step.operator} does not fit its schema: {reason}"
            raise CoverageError(about_calls(message, decision.model, [origin_of(decision, None)]))
        if not all(result.is_write for result in schema.returns):
            message = f"{step.operator} returns a new value, for which no memory is planned"
            origins, hint = [origin_of(decision, schema)], "declare and export an out variant"
            raise LoweringException(about_calls(message, decision.model, origins, hint))
        return schema

    def _condition(self, index: int, builder: GraphBuilder) -> Value | bool:
        if (root := self._aliases.roots.get(index)) is not None:
            return self._variable(root)
        constant = builder.read(index)
        return constant if isinstance(constant, bool) else bool(constant.data.all())

    def _variable(self, root: int) -> Value:
        if root not in self._variables:
            record = self._method.values[root]
            if root in self._aliases.state and isinstance(record, program.Tensor):
                self._variables[root] = self._scope.contents.buffer(self._method.name, record)
            else:
                self._variables[root] = self._scope.new_value(root, f"v{root}")
        return self._variables[root]

    def _port(self, index: int, name: str) -> Value | str | None:
        record = self._method.values[index]
        return record if isinstance(record, str | None) else self._scope.new_value(index, name)

    def _fixed_inputs(self) -> dict[Number, bool | int | float]:
        uses = [used for _, used in self._steps] + [Accesses(self._method.outputs)]
        read = {index for used in uses for index in used.reads}
        unread = ((self._variables.get(i), i) for i in self._method.inputs if i not in read)
        return {
            variable: value
            for variable, index in unread
            if isinstance(variable, Number)
            and isinstance(value := self._method.values[index], bool | int | float)
        }
