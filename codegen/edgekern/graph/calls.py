"""The nodes that a `.pte` is read into."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from edgekern.declarations.library import BUILTIN
from edgekern.graph.node import Node
from edgekern.graph.values import Number, Tensor, Window
from edgekern.model import FunctionSchema
from edgekern.resolve.routes import Binding

_RANDOM = frozenset({"rand", "randn", "native_dropout"})
# An operator with such an argument does not treat all dim orders alike.
_ABOUT_MEMORY = frozenset({"dim_order", "memory_format", "storage_offset"})


@dataclass(eq=False, kw_only=True)
class Call(Node):
    """An operator's out variant. One that no pass replaces runs its library kernel.

    Its tensors must be dense. Unless it `takes_any_order`, they keep those of the `.pte`.
    """

    schema: FunctionSchema
    # By the schema's names, without the out arguments. A list is a tuple.
    arguments: dict[str, Any]
    # For each written argument, its positions in `outputs`. One that is not an out argument is in
    # `arguments` too: its output starts as a copy of that tensor, or takes over its memory.
    written: dict[str, int | tuple[int, ...]] = field(default_factory=dict)
    # The kernel that the model's own call resolves to, if there is one.
    binding: Binding | None = None

    def __post_init__(self) -> None:
        if not self.written:
            self.written = {a.name: i for i, a in enumerate(self.schema.out_arguments)}

    @property
    def operator(self) -> str:
        """As in "aten::add.out"."""
        return str(self.schema.name)

    @property
    def is_standard(self) -> bool:
        """Whether passes may rely on what the operator means. A user's kernel is never bypassed."""
        return self.binding is None or self.binding.library == BUILTIN

    @property
    def takes_any_order(self) -> bool:
        is_declared = self.binding and self.binding.kernel.pattern.orders
        return self.is_standard and not is_declared and _ABOUT_MEMORY.isdisjoint(self.arguments)

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        if self.takes_any_order and self.is_static and not self.updated():
            return replace(tensor, window=Window(tensor, 0, strides)).dense_order is not None
        return super().accepts(tensor, strides)

    @property
    def kernel(self) -> str:
        return self.binding.kernel.name if self.binding else self.operator

    @property
    def has_effects(self) -> bool:
        return not self.is_standard or self.schema.name.name in _RANDOM

    def value_of(self, argument: str) -> Any:
        """What the kernel gets. For a written argument, that is the output."""
        positions = self.written.get(argument)
        if positions is None:
            return self.arguments[argument]
        if isinstance(positions, int):
            return self.outputs[positions]
        return tuple(self.outputs[position] for position in positions)

    def updated(self) -> list[tuple[Tensor, Tensor]]:
        pairs: list[tuple[Any, Any]] = []
        for name, positions in self.written.items():
            before = self.arguments.get(name)
            if isinstance(positions, int):
                before, positions = (before,), (positions,)
            pairs += zip(before or (), (self.outputs[i] for i in positions), strict=False)
        return [(old, new) for old, new in pairs if old and isinstance(new, Tensor)]


@dataclass(eq=False, kw_only=True)
class Prim(Node):
    """Gives one number: by arithmetic on others, or from a tensor's sizes or its one element."""

    # The prim op without namespace or overload: "add", "sym_size", "_local_scalar_dense", ...
    function: str
    operands: tuple[Tensor | Number | bool | int | float, ...]

    @property
    def kernel(self) -> str:
        return self.function


@dataclass(eq=False, kw_only=True)
class Copy(Node):
    """The same elements in the output's memory. Both are dense, each in any dim order."""

    source: Tensor


@dataclass(eq=False, kw_only=True)
class Resize(Node):
    """Gives run-time sizes to its output, which is a window on all of `source`. One may be -1."""

    source: Tensor
    sizes: tuple[Number | int, ...]


@dataclass(eq=False, kw_only=True)
class CopyToRow(Node):
    """`rows`, with `row` at `index` of its first dimension. A `map` gathers its results so."""

    rows: Tensor
    row: Tensor
    index: Number | int

    @property
    def kernel(self) -> str:
        return "copy to row"

    def updated(self) -> list[tuple[Tensor, Tensor]]:
        return [(self.rows, self.output)]
