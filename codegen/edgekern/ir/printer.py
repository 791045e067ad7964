"""The IR as text, for people to read. Nothing parses it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from enum import Enum

from edgekern.ir.ops import Block, Elementwise, Function, Module, Op, Value

_COMMON_FIELDS = {field.name for field in fields(Op)} | {"opcode"}


def to_text(module: Module) -> str:
    functions = [("kernel", module.kernel), *(("function", f) for f in module.functions.values())]
    return "\n".join(_Printer().function(kind, function) for kind, function in functions)


class _Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}
        self._uses_of_name: Counter[str] = Counter()

    def function(self, kind: str, function: Function) -> str:
        head = f"{kind} {function.name}({self._defined(function.body.params)}):"
        return "".join(f"{line}\n" for line in (head, *self._block(function.body, "  ")))

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        for op in block.ops:
            yield indent + self._op(op)
            for inner in op.blocks:
                yield f"{indent}  block({self._defined(inner.params)}):"
                yield from self._block(inner, indent + "    ")
        if block.yields:
            yield f"{indent}yield {self._used(block.yields)}"

    def _op(self, op: Op) -> str:
        words = [f"{self._defined(op.results)} =" if op.results else "", _mnemonic(op)]
        words += [self._used(op.operands), *_attributes(op)]
        if op.location:
            words.append(f" # line {op.location.line}")
        return " ".join(word for word in words if word)

    def _defined(self, values: list[Value]) -> str:
        return ", ".join(f"{self._name(value)}: {value.type}" for value in values)

    def _used(self, values: list[Value]) -> str:
        return ", ".join(map(self._name, values))

    def _name(self, value: Value) -> str:
        if value not in self._names:
            count = self._uses_of_name[value.name]
            self._uses_of_name[value.name] += 1
            suffix = str(count) if not value.name else f".{count}" if count else ""
            self._names[value] = f"%{value.name}{suffix}"
        return self._names[value]


def _mnemonic(op: Op) -> str:
    if isinstance(op, Elementwise):
        return op.opcode.value
    return re.sub(r"(?<=.)(?=[A-Z])", "_", type(op).__name__).lower()


def _attributes(op: Op) -> Iterator[str]:
    for field in fields(op):
        if (
            field.name not in _COMMON_FIELDS
            and (value := getattr(op, field.name)) is not field.default
        ):
            yield f"{field.name}={value.value if isinstance(value, Enum) else repr(value)}"
