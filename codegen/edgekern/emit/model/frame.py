"""Where each value of one method is, as C++ expressions."""

from __future__ import annotations

from collections.abc import Mapping

from edgekern.emit.choice import dtype_literal
from edgekern.emit.model import literals
from edgekern.emit.model.constants import Lists, Weights
from edgekern.graph.values import Number, Tensor, Value


class Frame:
    def __init__(
        self,
        ports: Mapping[Tensor, str],
        offsets: Mapping[Tensor, int],
        weights: Weights,
        lists: Lists,
    ) -> None:
        """`ports` has the names of parameters, and `offsets` the places in the arena."""
        self._ports, self._offsets, self._weights, self.lists = ports, offsets, weights, lists
        self._locals: dict[Value, str] = {}
        # They all come first in the function, since a jump may not pass one.
        self.declarations: list[str] = []

    def pointer(self, tensor: Tensor) -> str:
        element, base = literals.c_type(tensor.dtype), tensor.base
        offset = tensor.offset * tensor.dtype.itemsize
        if base in self._ports:
            is_plain = offset == 0 and tensor.dtype == base.dtype
            name = self._ports[base]
            return name if is_plain else f"at<{element}>(bytes_of({name}), {offset})"
        if base.data is not None:
            return f"at<{element}>(weights, {self._weights.offset(base) + offset})"
        return f"at<{element}>(arena, {self._offsets[base] + offset})"

    def stored_at(self, constant: Tensor) -> int:
        return self._weights.offset(constant)

    def number(self, value: Number | bool | int | float) -> str:
        if not isinstance(value, Number):
            return literals.number(value)
        if value not in self._locals:
            self._locals[value] = name = f"number_{len(self._locals)}"
            self.declarations.append(f"{literals.NUMBER_TYPES[value.kind]} {name} = 0;")
        return self._locals[value]

    def sizes(self, tensor: Tensor) -> str:
        """An array, except for rank 0."""
        if not tensor.is_dynamic or not tensor.rank:
            return self.lists.sizes(tensor.shape)
        if tensor not in self._locals:
            self._locals[tensor] = name = f"sizes_{len(self._locals)}"
            bounds = ", ".join(map(str, tensor.shape))
            self.declarations.append(f"SizesType {name}[] = {{{bounds}}};")
        return self._locals[tensor]

    def tensor(self, tensor: Tensor, is_written: bool = False) -> str:
        order = tensor.dense_order
        if order is None:
            raise ValueError(f"{tensor.name} has gaps, but a library kernel needs it dense")
        parts = [dtype_literal(tensor.dtype), self.pointer(tensor), self.sizes(tensor)]
        parts.append(self.lists.order(order))
        if is_written and tensor.is_dynamic:
            parts.append(str(tensor.nbytes))
        return f"tensor({', '.join(parts)})"

    def is_same_place(self, a: Tensor, b: Tensor) -> bool:
        return self.pointer(a) == self.pointer(b)
