"""Makes one mask of all that a model does to hide keys from queries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from edgekern.graph.attention import Mask
from edgekern.graph.builder import Builder
from edgekern.graph.node import Node
from edgekern.graph.passes.fold import known_elements
from edgekern.graph.values import Array, Shape, Tensor, Value
from edgekern.model import ScalarType

# Adding this, or less, to a score gives it back; and beside a greater score, it weighs nothing.
_OVERWHELMING = -1e30


@dataclass(frozen=True)
class Fill:
    """Scores become `value` where the condition is `when`."""

    condition: Tensor
    when: bool
    value: float


def can_combine(masks: Sequence[Tensor | Fill]) -> bool:
    """A tensor stands for a mask that is added."""
    if not _replaces(masks):
        return True
    return len(masks) == 1 and isinstance(masks[0], Fill) and masks[0].value != 0


def _replaces(masks: Sequence[Tensor | Fill]) -> bool:
    return any(isinstance(mask, Fill) and not mask.value <= _OVERWHELMING for mask in masks)


class Masks:
    """Layers that share a mask go on sharing it."""

    def __init__(self, producers: dict[Value, Node]) -> None:
        self._producers = producers
        self._made: dict[tuple[Tensor | Fill | Shape, ...], Mask | int | None] = {}

    def combined(
        self, masks: Sequence[Tensor | Fill], shape: Shape, builder: Builder
    ) -> Mask | int | None:
        """The diagonal, if they are causal. None if they change nothing."""
        if (key := (*masks, shape)) not in self._made:
            self._made[key] = self._make(masks, shape, builder)
        return self._made[key]

    def _make(
        self, masks: Sequence[Tensor | Fill], shape: Shape, builder: Builder
    ) -> Mask | int | None:
        total = reduce(partial(_sum, builder=builder), (_floats(mask, builder) for mask in masks))
        own_shape = (1,) * (2 - total.rank) + total.shape
        self._producers.update((node.output, node) for node in builder.nodes)
        data = known_elements(total, self._producers)
        if data is not None:
            data = _sharpened(data.reshape(own_shape).astype(np.float32, copy=False))
            if (diagonal := _diagonal(data, shape)) is not None:
                return diagonal if diagonal < shape[-1] - 1 else None
        if total.data is not None and data is not None:
            total = Tensor.constant(total.name, data)
        elif total.shape != own_shape:
            total = builder.view(total, own_shape)
        return Mask(total, shape, _replaces(masks))


def _sharpened(mask: Array) -> Array:
    """With minus infinity, which the kernel skips, for what is as good as that."""
    is_hidden = (mask <= _OVERWHELMING) & (mask.max(-1, keepdims=True) > _OVERWHELMING * 1e-10)
    return np.where(is_hidden, np.float32("-inf"), mask)


def _diagonal(mask: Array, shape: Shape) -> int | None:
    """d >= 0, if query i sees the keys up to i + d as they are, and no others."""
    queries, keys = shape[-2:]
    first_row = np.broadcast_to(mask, shape)[(0,) * (len(shape) - 1)]
    diagonal = int(np.count_nonzero(first_row == 0)) - 1
    causal = np.where(np.tri(queries, keys, diagonal, bool), np.float32(0), np.float32("-inf"))
    return diagonal if diagonal >= 0 and (mask == causal).all() else None


def _floats(mask: Tensor | Fill, builder: Builder) -> Tensor:
    if isinstance(mask, Tensor):
        return mask
    condition, name = mask.condition, f"{mask.condition.name}.mask"
    yes, no = (np.array(mask.value if mask.when == when else 0, "f") for when in (True, False))
    if condition.data is not None:
        return Tensor.constant(name, np.where(condition.data, yes, no))
    return builder.call(
        "aten::where.self_out",
        Tensor.dense(name, ScalarType.Float, condition.shape),
        condition=condition,
        self=Tensor.constant(f"{name}.true", yes),
        other=Tensor.constant(f"{name}.false", no),
    )


def _sum(a: Tensor, b: Tensor, builder: Builder) -> Tensor:
    if a.data is not None and b.data is not None:
        with np.errstate(over="ignore"):
            return Tensor.constant(a.name, np.asarray(np.add(a.data, b.data, dtype=np.float32)))
    dtype = a.dtype if a.dtype is b.dtype else ScalarType.Float
    total = Tensor.dense(f"{a.name}'", dtype, np.broadcast_shapes(a.shape, b.shape))
    return builder.call("aten::add.out", total, self=a, other=b, alpha=1)
