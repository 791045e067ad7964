"""Turns straight-line instructions into a pure graph: each write makes a new value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from edgekern import program
from edgekern.graph.calls import Call, CopyToRow, Prim
from edgekern.graph.graph import Graph
from edgekern.graph.importer.accesses import COPY_TO_ROW, OVERWRITE, VIEW, elements, items_of
from edgekern.graph.importer.aliases import Aliases
from edgekern.graph.importer.contents import Contents
from edgekern.graph.node import Origin
from edgekern.graph.values import Number, Tensor, Value
from edgekern.model import FunctionSchema
from edgekern.resolve.routes import Binding


@dataclass(frozen=True)
class Scope:
    """What the graphs of one method share."""

    method: program.Method
    aliases: Aliases
    contents: Contents
    view_schema: FunctionSchema
    # Gives the variable of a root, and so makes it one.
    variable: Callable[[int], Value]

    def new_value(self, index: int, name: str = "") -> Value:
        record = self.method.values[index]
        if isinstance(record, program.Tensor):
            return self.contents.tensor(name or f"t{index}", record)
        if isinstance(record, bool | int | float):
            return Number(name or f"n{index}", type(record))
        raise TypeError(f"value {index} changes, but is neither a tensor nor a number")


class GraphBuilder:
    def __init__(self, name: str, scope: Scope) -> None:
        self.graph = Graph(name)
        # What each root that was written holds now.
        self.assigned: dict[int, Any] = {}
        self._scope, self._values = scope, scope.method.values
        self._constants: dict[int, Tensor] = {}

    def read(self, index: int) -> Any:
        record = self._values[index]
        if (items := items_of(record)) is not None:
            return tuple(None if item is None else self.read(item) for item in items)
        if isinstance(record, program.DoubleList | program.BoolList):
            return record.items
        root = self._scope.aliases.roots.get(index)
        if root is None and isinstance(record, program.Tensor):
            if index not in self._constants:
                self._constants[index] = self._scope.contents.constant(record)
            return self._constants[index]
        if root is None or record is None or isinstance(record, str):
            return record
        if root in self.assigned:
            return self._seen_as(index, self.assigned[root], root)
        variable = self._scope.variable(root)
        if variable not in self.graph.inputs:
            self.graph.inputs.append(variable)
        return self._seen_as(index, variable, root)

    def write(self, index: int, value: Any) -> None:
        root = self._scope.aliases.roots[index]
        self.assigned[root] = self._seen_as(root, value, index)

    def add_prim(self, step: program.KernelCall, origin: Origin) -> None:
        if step.operator == COPY_TO_ROW:
            rows, row, index = (self.read(i) for i in step.stack)
            written, output = step.stack[0], self._scope.new_value(step.stack[0])
            self.graph.nodes.append(
                CopyToRow(outputs=[output], origins=(origin,), rows=rows, row=row, index=index)
            )
        else:
            operands = tuple(self.read(i) for i in step.stack[:-1])
            written, output = step.stack[-1], self._scope.new_value(step.stack[-1])
            if step.operator == VIEW:
                self._add_view(operands[0], operands[1], output, origin)
            else:
                function = origin.short_name
                self.graph.nodes.append(
                    Prim(outputs=[output], origins=(origin,), function=function, operands=operands)
                )
        self.write(written, output)

    def add_call(
        self,
        step: program.KernelCall,
        schema: FunctionSchema,
        binding: Binding | None,
        origin: Origin,
    ) -> None:
        call = Call(outputs=[], origins=(origin,), schema=schema, arguments={}, binding=binding)
        if step.operator == OVERWRITE and call.is_standard and self._assign(step):
            return
        targets: list[int] = []
        call.written = {}
        for argument, index in zip(schema.arguments, step.stack, strict=False):
            if not argument.is_out or self._values[index] is None:
                call.arguments[argument.name] = self.read(index)
            if argument.is_write and self._values[index] is not None:
                first = len(targets)
                targets += elements(self._scope.method, index)
                positions = tuple(range(first, len(targets)))
                call.written[argument.name] = positions if argument.is_list else first
        call.outputs = [self._scope.new_value(index) for index in targets]
        self.graph.nodes.append(call)
        for index, output in zip(targets, call.outputs, strict=True):
            self.write(index, output)

    def _assign(self, step: program.KernelCall) -> bool:
        """A `copy_` that neither converts nor broadcasts only gives a value another name."""
        to, source = step.arguments[:2]
        assert isinstance(to, program.Tensor)
        assert isinstance(source, program.Tensor)
        if (to.dtype, to.sizes, to.is_dynamic) != (source.dtype, source.sizes, source.is_dynamic):
            return False
        self.write(to.index, self.read(source.index))
        return True

    def _seen_as(self, index: int, value: Any, held_by: int) -> Any:
        """`value`, which the alias `held_by` holds, in the shape of the alias `index`."""
        record = self._values[index]
        if index == held_by or not isinstance(record, program.Tensor):
            return value
        if record.nbytes != value.nbytes or record.dtype != value.dtype:
            raise ValueError(f"value {index} is read, but nothing of its size was written there")
        if record.sizes == value.shape:
            return value
        view = self._scope.new_value(index)
        self._add_view(value, record.sizes, view, None)
        return view

    def _add_view(self, source: Tensor, sizes: Any, view: Value, origin: Origin | None) -> None:
        self.graph.nodes.append(
            Call(
                outputs=[view],
                origins=(origin,) if origin else (),
                schema=self._scope.view_schema,
                arguments={"self": source, "size": sizes},
            )
        )
