"""What a model's methods share as constant data: weights, sizes and dim orders, each once."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np

from edgekern.graph.rounding import round_up
from edgekern.graph.values import Array, Tensor


class Weights:
    def __init__(self, alignment: int) -> None:
        self.data = bytearray()
        self._alignment = alignment
        self._by_tensor: dict[Tensor, int] = {}
        self._by_digest: dict[bytes, int] = {}

    def offset(self, constant: Tensor) -> int:
        if constant not in self._by_tensor:
            assert constant.data is not None
            self._by_tensor[constant] = self.add(constant.data, constant.order)
        return self._by_tensor[constant]

    def add(self, array: Array, order: Sequence[int]) -> int:
        stored = np.ascontiguousarray(array.transpose(order)).reshape(-1).view(np.uint8).data
        digest = hashlib.sha256(stored).digest()
        if digest not in self._by_digest:
            self.data += bytes(round_up(len(self.data), self._alignment) - len(self.data))
            self._by_digest[digest] = len(self.data)
            self.data += stored
        return self._by_digest[digest]

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(self._by_digest)).hexdigest()


class Lists:
    def __init__(self) -> None:
        # Each array's definition, by its name.
        self.definitions: dict[str, str] = {}

    def sizes(self, shape: Sequence[int]) -> str:
        """An ArrayRef, or what converts to one."""
        return self._array("SizesType", f"kSizes_{'x'.join(map(str, shape))}", shape) or "{}"

    def order(self, order: Sequence[int]) -> str:
        if list(order) == sorted(order):
            return "nullptr"
        return self._array("DimOrderType", f"kOrder_{'_'.join(map(str, order))}", order)

    def _array(self, element: str, name: str, values: Sequence[int]) -> str:
        if not values:
            return ""
        self.definitions[name] = f"{element} {name}[] = {{{', '.join(map(str, values))}}}"
        return name
