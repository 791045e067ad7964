"""Matrix products of float32."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.node import Node
from edgekern.graph.values import Tensor


@dataclass(eq=False, kw_only=True)
class Matmul(Node):
    """[rows, depth] times [depth, columns], or a batch of them with one more dimension in front."""

    left: Tensor
    right: Tensor
    # A constant of shape [columns].
    bias: Tensor | None = None
