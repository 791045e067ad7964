"""What a rule that makes an integer layer works with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from edgekern.graph.builder import Builder
from edgekern.graph.calls import Call
from edgekern.graph.integer.arithmetic import Quantization
from edgekern.graph.integer.trace import Trace
from edgekern.graph.node import Origin
from edgekern.graph.values import Shape, Tensor
from edgekern.model import ScalarType

T = TypeVar("T")


class StaysFloat(Exception):
    """There is no integer form."""


def needed(found: T | None) -> T:
    if found is None:
        raise StaysFloat
    return found


@dataclass(frozen=True)
class Operand:
    """The int8 tensor that stands exactly for a float one. Its codes lie within the bounds."""

    codes: Tensor
    quantization: Quantization
    origins: tuple[Origin, ...] = ()


@dataclass(frozen=True)
class Site:
    """A float call, whose result is wanted in this quantization."""

    call: Call
    quantization: Quantization
    trace: Trace
    # It takes the new nodes. Its origins are the call, and those that led to it.
    builder: Builder
    # Each raises StaysFloat if the integers cannot be had without floats.
    operand: Callable[[Tensor], Operand]
    codes: Callable[[Tensor, Quantization], Tensor]

    def origins(self, *before: tuple[Origin, ...]) -> tuple[Origin, ...]:
        return tuple(dict.fromkeys(o for some in (*before, self.builder.origins) for o in some))


def codes_like(tensor: Tensor, shape: Shape | None = None) -> Tensor:
    shape = tensor.shape if shape is None else shape
    return Tensor.dense(f"{tensor.name}.codes", ScalarType.Char, shape)
