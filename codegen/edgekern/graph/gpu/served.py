"""The nodes that emit/model/cuda/ has kernels for."""

from __future__ import annotations

from edgekern.graph.attention import Attention
from edgekern.graph.calls import Copy
from edgekern.graph.fused.loop import Loop
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node
from edgekern.graph.put import Put
from edgekern.graph.windowed.nodes import Windowed
from edgekern.host.dtypes import ELEMENTS


def has_gpu_kernel(node: Node) -> bool:
    if isinstance(node, Copy):
        return node.is_static and node.output.dtype in ELEMENTS
    return isinstance(node, Loop | Put | Matmul | Windowed | Attention)
