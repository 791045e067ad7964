"""A method's C function: its parameters, their checks, and the same call on boxed values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edgekern.emit import names
from edgekern.emit.choice import dtype_literal
from edgekern.emit.model import literals
from edgekern.emit.model.frame import Frame
from edgekern.emit.tile.spelling import string_literal
from edgekern.graph.graph import Method
from edgekern.graph.values import Number, Tensor, Value

_BOXES = {bool: ("BOOL", "boolean"), int: ("INT", "integer"), float: ("DOUBLE", "real")}


def function_names(model: str, methods: Iterable[Method], taken: Iterable[str]) -> list[str]:
    used, found = set(taken), []
    for method in methods:
        name = re.sub(r"[\W_]+", "_", method.name, flags=re.ASCII).strip("_") or "method"
        while name in used or not names.is_usable_globally(f"{model}_{name}"):
            name += "_method"
        used.add(name)
        found.append(f"{model}_{name}")
    return found


@dataclass(frozen=True)
class Port:
    name: str
    value: Value | str | None
    # Where NAME_call() has it, as in "inputs[0]".
    box: str
    is_output: bool
    # An input that the method changes in place.
    is_written: bool = False
    fixed: bool | int | float | None = None

    @property
    def requirement(self) -> str:
        value = self.value
        if isinstance(value, Tensor):
            is_plain = list(value.order) == sorted(value.order)
            layout = "contiguous" if is_plain else f"in dim order {list(value.order)}"
            bound = " at most" if value.is_dynamic else ""
            if value.is_dynamic and self.is_output:
                bound = " with room for"
            return f"{value.dtype.name}{bound} {list(value.shape)}, {layout}"
        if isinstance(value, Number):
            exported = "" if self.fixed is None else f" {self.fixed}, as it was exported"
            return f"{'the' if exported else 'any'} {value.kind.__name__}{exported}"
        return "None" if value is None else "text"

    @property
    def refusal(self) -> str:
        return literals.message(f"{self.name} must be {self.requirement}")

    def parameters(self) -> Iterator[tuple[str, str]]:
        """Each one's declaration, and what NAME_call() passes for it."""
        value, box = self.value, self.box
        if isinstance(value, Tensor):
            const = "" if self.is_output or self.is_written else "const "
            pointer = f"{const}{literals.c_type(value.dtype)}*"
            yield f"{pointer} {self.name}", f"static_cast<{pointer}>({box}.as.tensor->data)"
            if value.is_dynamic and value.rank and self.is_output:
                yield f"int32_t* {self.name}_sizes", f"const_cast<int32_t*>({box}.as.tensor->sizes)"
            elif value.is_dynamic and value.rank:
                yield f"const int32_t* {self.name}_sizes", f"{box}.as.tensor->sizes"
        elif isinstance(value, Number):
            star, take = ("*", "&") if self.is_output else ("", "")
            kind = literals.NUMBER_TYPES[value.kind]
            yield f"{kind}{star} {self.name}", f"{take}{box}.as.{_BOXES[value.kind][1]}"
        elif isinstance(value, str) and self.is_output:
            yield f"const char** {self.name}", "nullptr"

    @property
    def tag(self) -> str:
        if isinstance(self.value, Number):
            return f"EDGEKERN_TAG_{_BOXES[self.value.kind][0]}"
        kinds = {Tensor: "TENSOR", str: "STRING"}
        return f"EDGEKERN_TAG_{kinds.get(type(self.value), 'NONE')}"

    def record(self, frame: Frame) -> str:
        """A Port of kernels/model/ports.h."""
        value = self.value
        if not isinstance(value, Tensor):
            return f"{{{self.tag}, {{}}, {{}}, nullptr, false, {self.refusal}}}"
        layout = f"{frame.lists.sizes(value.shape)}, {frame.lists.order(value.order)}"
        tensor = f"{dtype_literal(value.dtype)}, {layout}, {literals.number(value.is_dynamic)}"
        return f"{{{self.tag}, {tensor},\n {self.refusal}}}"

    def boxing(self) -> Iterator[str]:
        """What NAME_call() does for an output that is not a tensor."""
        if self.is_output and not isinstance(self.value, Tensor):
            yield f"{self.box}.tag = {self.tag};"
            if isinstance(text := self.value, str):
                yield f"{self.box}.as.list = {{{string_literal(text)}, {len(text.encode())}}};"

    def entry(self, frame: Frame, position: int, where: str) -> Iterator[str]:
        value, name = self.value, self.name
        refuse = f"return refuse({where}, Error::InvalidArgument, {self.refusal}, {position});"
        if isinstance(value, Tensor) and value.is_dynamic and value.rank and not self.is_output:
            sizes = frame.sizes(value)
            yield f"if (!are_within({name}_sizes, {frame.lists.sizes(value.shape)})) {refuse}"
            yield f"__builtin_memcpy({sizes}, {name}_sizes, sizeof {sizes});"
        elif isinstance(value, Number) and self.fixed is not None:
            yield f"if ({name} != {literals.number(self.fixed)}) {refuse}"
        elif isinstance(value, Number) and not self.is_output:
            yield f"{frame.number(value)} = {name};"

    def exit(self, frame: Frame) -> Iterator[str]:
        value, name = self.value, self.name
        if not self.is_output:
            return
        if isinstance(value, Tensor) and value.is_dynamic and value.rank:
            sizes = frame.sizes(value)
            yield f"__builtin_memcpy({name}_sizes, {sizes}, sizeof {sizes});"
        elif isinstance(value, Number):
            yield f"*{name} = {frame.number(value)};"
        elif isinstance(value, str):
            yield f"if ({name}) *{name} = {string_literal(value)};"


def ports_of(method: Method) -> list[Port]:
    """The inputs, then the outputs."""
    written = {result.variable for graph in method.graphs() for result in graph.results}
    inputs = (
        Port(
            f"input_{i}",
            value,
            f"inputs[{i}]",
            is_output=False,
            is_written=value in written,
            fixed=method.fixed.get(value) if isinstance(value, Number) else None,
        )
        for i, value in enumerate(method.inputs)
    )
    outputs = (Port(f"output_{i}", v, f"outputs[{i}]", True) for i, v in enumerate(method.outputs))
    return [*inputs, *outputs]
