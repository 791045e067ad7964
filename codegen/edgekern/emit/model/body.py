"""The statements of one method: a step for each node, in order."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from edgekern.emit import names
from edgekern.emit.model import literals
from edgekern.emit.model.frame import Frame
from edgekern.emit.model.functions import Function
from edgekern.emit.model.kernel import KernelSource
from edgekern.emit.model.library_calls import library_call
from edgekern.emit.model.prims import prim_statement
from edgekern.emit.model.transfers import transfer_statements
from edgekern.emit.views import OperatorView
from edgekern.graph.calls import Call, Copy, CopyToRow, Prim, Resize
from edgekern.graph.graph import Graph, Jump, Method
from edgekern.graph.lifetimes import lie_alike
from edgekern.graph.node import Node
from edgekern.graph.streaming.nodes import Start, Wait
from edgekern.graph.values import Number, Tensor
from edgekern.graph.view import View

_MOST_ORIGINS_SHOWN = 6


@dataclass(frozen=True)
class Linkage:
    """What does the work of each node of a model."""

    registry: str
    kernels: Mapping[Node, tuple[Function, KernelSource]]
    operators: Mapping[str, OperatorView]
    # Numbers for the hooks of `edgekern run`. Both are empty in a model that is not observed.
    observed_steps: Mapping[Node, int]
    observed_tensors: Mapping[Tensor, int]


class Body:
    def __init__(self, method: Method, frame: Frame, linkage: Linkage) -> None:
        self._frame, self._linkage = frame, linkage
        # Whether it calls anything that takes a KernelContext.
        self.uses_library = False
        # Whether it calls anything in kernels/cpu/ that is slow to build.
        self.uses_engines = False
        self.lines = list(self._parts(method))

    def _parts(self, method: Method) -> Iterator[str]:
        targets = {part.target for part in method.parts if isinstance(part, Jump)}
        for position, part in enumerate(method.parts):
            if position in targets:
                yield f"part_{position}:;"
            if isinstance(part, Jump):
                yield from self._jump(part)
                continue
            yield from self._steps(part)
            yield from self._results(part)

    def _steps(self, graph: Graph) -> Iterator[str]:
        for node in graph.nodes:
            yield from self._step(node)

    def _jump(self, jump: Jump) -> Iterator[str]:
        condition, go = jump.condition, f"goto part_{jump.target};"
        if isinstance(condition, Tensor):
            self.uses_library = True
            yield f"if (!are_all_true({self._frame.tensor(condition)})) {go}"
        elif isinstance(condition, Number):
            yield f"if (!{self._frame.number(condition)}) {go}"
        elif not condition:
            yield go

    def _step(self, node: Node) -> Iterator[str]:
        if work := self._statements(node):
            yield ""
            yield from (f"// {names.comment(line)}" for line in _description(node))
            yield from work
        if node in self._linkage.observed_steps:
            yield f"edgekern_observe_step({self._linkage.observed_steps[node]});"
        for tensor in node.outputs:
            if isinstance(tensor, Tensor) and tensor in self._linkage.observed_tensors:
                yield self._observation(tensor)

    def _statements(self, node: Node) -> list[str]:
        return [*(line for pair in node.updated() for line in self._copy(*pair)), *self._work(node)]

    def _work(self, node: Node) -> list[str]:
        frame = self._frame
        if node in self._linkage.kernels:
            function, source = self._linkage.kernels[node]
            operands = "".join(f",\n        {frame.pointer(t)}" for t in source.operands.values())
            return [
                f"if (const char* fault = {function.name}::run(step{operands})) {{",
                f"  return refuse({where_is(node)}, Error::InvalidArgument, fault);",
                "}",
            ]
        match node:
            case Call():
                self.uses_engines |= bool(node.binding and node.binding.kernel.source)
                operator = self._linkage.operators[node.operator]
                return self._checked(library_call(node, operator, self._linkage.registry, frame))
            case Prim():
                return self._checked([prim_statement(node, frame)], node)
            case Start() | Wait():
                return transfer_statements(node, frame)
            case Copy():
                return self._copy(node.source, node.output)
            case Resize():
                sizes = ", ".join(frame.number(size) for size in node.sizes)
                source_, view = frame.tensor(node.source), frame.tensor(node.output, True)
                call = f"resize_view(context, {source_}, sizes, {view});"
                return self._checked([f"const int64_t sizes[] = {{{sizes}}};", call], node)
            case CopyToRow():
                self.uses_engines = True
                row, rows = frame.tensor(node.row), frame.tensor(node.output, is_written=True)
                call = f"copy_to_row(context, {row}, {frame.number(node.index)}, {rows});"
                return self._checked([call], node)
        if not isinstance(node, View):
            raise TypeError(f"a {type(node).__name__} has no kernel")
        return []

    def _copy(self, source: Tensor, to: Tensor) -> list[str]:
        frame = self._frame
        is_dynamic = source.is_dynamic or to.is_dynamic
        if frame.is_same_place(source, to) and lie_alike(source, to):
            return self._sizes(source, to)
        if not is_dynamic and lie_alike(source, to):
            pointers = f"{frame.pointer(to)}, {frame.pointer(source)}"
            return [f"__builtin_memcpy({pointers}, {to.nbytes});"] if to.nbytes else []
        self.uses_engines = True
        tensors = f"{frame.tensor(source)}, {frame.tensor(to, is_written=True)}"
        return self._checked([f"cpu::copy_to_output(context, {tensors});"])

    def _sizes(self, source: Tensor, to: Tensor) -> list[str]:
        if source is to or not to.is_dynamic or not to.rank:
            return []
        sizes = self._frame.sizes(to)
        return [f"__builtin_memcpy({sizes}, {self._frame.sizes(source)}, sizeof {sizes});"]

    def _results(self, graph: Graph) -> Iterator[str]:
        """All are read before any is assigned."""
        reads: list[str] = []
        writes: list[str] = []
        for result in graph.results:
            variable, value = result.variable, result.value
            if isinstance(variable, Tensor) and isinstance(value, Tensor):
                writes += self._sizes(value, variable)
            elif isinstance(variable, Number) and not isinstance(value, Tensor):
                kind = literals.NUMBER_TYPES[variable.kind]
                reads.append(f"const {kind} next_{len(reads)} = {self._frame.number(value)};")
                writes.append(f"{self._frame.number(variable)} = next_{len(reads) - 1};")
        yield from ["{", *(f"  {line}" for line in (*reads, *writes)), "}"] if reads else writes

    def _checked(self, statements: list[str], node: Node | None = None) -> list[str]:
        """A typed call logs its own failure. With a node, this code does."""
        self.uses_library = True
        failure = "context.status()"
        if node:
            failure = f"refuse({where_is(node)}, context.failure_state(), context.message())"
        inside = textwrap.indent("\n".join(statements), "      ")
        return ["if (!succeeds(context, [&] {", inside, "    })) {", f"  return {failure};", "}"]

    def _observation(self, tensor: Tensor) -> str:
        base, frame = tensor.base, self._frame
        sizes = frame.sizes(tensor) if tensor.rank else "nullptr"
        number = self._linkage.observed_tensors[tensor]
        arguments = f"{number}, {frame.pointer(base)}, {base.nbytes}, {sizes}, {tensor.rank}"
        return f"edgekern_observe_tensor({arguments});"


def _description(node: Node) -> Iterator[str]:
    yield node.kernel
    yield from (f"  {o.operator}, from {o.place}" for o in node.origins[:_MOST_ORIGINS_SHOWN])
    if len(node.origins) > _MOST_ORIGINS_SHOWN:
        yield f"  and {len(node.origins) - _MOST_ORIGINS_SHOWN} more"


def where_is(node: Node) -> str:
    return literals.message(node.origins[0].operator if node.origins else node.kernel)
