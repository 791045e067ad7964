"""The node that stands for a copy which need not be made."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.node import Node
from edgekern.graph.values import Tensor


@dataclass(eq=False, kw_only=True)
class View(Node):
    """Runs nothing: once its sources are written, its output is too.

    Either the output is a window on its source's memory, or the sources are windows that cover
    the output's.
    """

    sources: tuple[Tensor, ...]

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        return strides == tensor.strides
