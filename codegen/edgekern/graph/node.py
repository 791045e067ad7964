"""What all nodes have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from operator import attrgetter, is_
from typing import Any, TypeVar

from edgekern.graph.values import Number, Tensor, Value, dense_strides

T = TypeVar("T")

_NOT_READ = frozenset({"outputs", "origins"})
# Annotations of fields that need no search.
_PLAIN = frozenset({"bool", "int", "float", "str"})


@dataclass(frozen=True, slots=True)
class Origin:
    """A call in the `.pte`, for messages and reports."""

    operator: str
    # As in "(self=Float[1, 8], out=Float[1, 8])".
    arguments: str
    # As in "method 'forward', instruction 3".
    place: str

    @property
    def short_name(self) -> str:
        """As in "add"."""
        return self.operator.rpartition("::")[2].partition(".")[0]


@dataclass(frozen=True, slots=True)
class Scratch:
    """Bytes that a node needs only while it runs."""

    shared: int = 0
    per_thread: int = 0


@dataclass(eq=False, kw_only=True)
class Node:
    """Computes `outputs` from the values that it reads, and changes nothing else.

    A subclass only declares fields. It reads each value that one holds: directly, or inside tuples,
    lists, dictionaries and frozen dataclasses.
    """

    outputs: list[Value]
    # The calls whose work it does.
    origins: tuple[Origin, ...]

    @property
    def output(self) -> Tensor:
        """The first output, of a node that gives tensors."""
        first = self.outputs[0]
        assert isinstance(first, Tensor)
        return first

    @property
    def kernel(self) -> str:
        """What does the work, in a few words for reports."""
        return type(self).__name__.lower()

    def settings(self) -> dict[str, Any]:
        """The subclass's own fields."""
        kind: type = type(self)
        return {name: getattr(self, name) for name in _own_fields(kind)}

    def reads(self) -> list[Value]:
        """Each value once."""
        found: list[Value] = []
        kind: type = type(self)
        _collect(_getter(_own_fields(kind))(self), found, set())
        return list(dict.fromkeys(found))

    def replace_reads(self, substitute: Callable[[Value], Value]) -> None:
        vars(self).update(with_values(self.settings(), substitute))

    @property
    def is_static(self) -> bool:
        """Whether every size and scalar is known now."""
        values = (*self.reads(), *self.outputs)
        return all(isinstance(value, Tensor) and not value.is_dynamic for value in values)

    @property
    def has_effects(self) -> bool:
        """Whether it must run as often, and in the order, that the model says."""
        return False

    def order_for(self, tensor: Tensor) -> tuple[int, ...] | None:
        """The dim order that it prefers for an operand or an output. None if any is as good.

        It must accept that. Without one, it must accept the order that the tensor had at first.
        """
        return None

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        """Whether an operand or an output may lie so. If not, the node is given a copy."""
        wanted = dense_strides(tensor.shape, self.order_for(tensor) or tensor.order)
        return all(n == 1 or a == b for n, a, b in zip(tensor.shape, strides, wanted, strict=True))

    def overwritable(self) -> list[Tensor]:
        """Inputs whose memory may also be the first output's, if both lie alike."""
        return []

    def updated(self) -> list[tuple[Tensor, Tensor]]:
        """Each input and output that the kernel takes as one tensor, and changes in place."""
        return []

    def scratch(self) -> Scratch:
        return Scratch()


def values_in(held: object) -> list[Value]:
    """A part that several others share is visited once, so the cost is linear."""
    found: list[Value] = []
    _collect([held], found, set())
    return found


def _collect(items: Iterable[Any], found: list[Value], seen: set[int]) -> None:
    for item in items:
        kind: type = type(item)
        if kind is Tensor or kind is Number:
            found.append(item)
        elif (parts := _parts_of(kind)) and id(item) not in seen:
            seen.add(id(item))
            _collect(parts(item), found, seen)


def with_values(held: T, substitute: Callable[[Value], Value]) -> T:
    """A copy of `held` with its values replaced. What was shared stays shared."""
    copies: dict[int, Any] = {}

    def copy(item: Any) -> Any:
        kind: type = type(item)
        if kind is Tensor or kind is Number:
            return substitute(item)
        if not (parts := _parts_of(kind)):
            return item
        if id(item) not in copies:
            old = list(parts(item))
            new = [copy(part) for part in old]
            copies[id(item)] = item if all(map(is_, old, new)) else _rebuilt(item, new)
        return copies[id(item)]

    result: T = copy(held)
    return result


@cache
def _parts_of(kind: type) -> Callable[[Any], Iterable[Any]] | None:
    """What gives the parts of such an item. None if it can hold no value."""
    names = _record_fields(kind)
    if issubclass(kind, tuple | list):
        return iter
    if issubclass(kind, dict):
        return dict.values
    return _getter(names) if names else None


@cache
def _getter(names: tuple[str, ...]) -> Callable[[Any], Iterable[Any]]:
    return attrgetter(*names) if len(names) > 1 else lambda item: [getattr(item, n) for n in names]


@cache
def _own_fields(kind: type[Node]) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if field.name not in _NOT_READ)


@cache
def _record_fields(kind: type) -> tuple[str, ...]:
    """Records of other layers, such as a kernel's declaration, hold no values."""
    is_ours = kind.__module__.startswith("edgekern.graph.") and is_dataclass(kind)
    return tuple(f.name for f in fields(kind) if f.type not in _PLAIN) if is_ours else ()


def _rebuilt(item: Any, parts: list[Any]) -> Any:
    if isinstance(item, tuple | list):
        return type(item)(parts)
    if isinstance(item, dict):
        return dict(zip(item, parts, strict=True))
    kind: type = type(item)
    return replace(item, **dict(zip(_record_fields(kind), parts, strict=True)))
