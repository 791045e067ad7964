"""Makes one product of those that multiply one tensor by constants, as queries, keys and values do.

On a GPU each would be a launch, with too few blocks to fill the device.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np

from edgekern.graph.attention import Attention
from edgekern.graph.fused.affine import identity
from edgekern.graph.fused.arithmetic import load
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.gpu.access import PACK_BYTES
from edgekern.graph.graph import Graph
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node
from edgekern.graph.put import Put
from edgekern.graph.setting import Setting
from edgekern.graph.values import NUMPY_DTYPES, Array, Tensor


def merge_products(graph: Graph, setting: Setting) -> None:
    readers = graph.readers()
    groups: dict[object, list[Matmul]] = defaultdict(list)
    for node in graph.nodes:
        if not isinstance(node, Matmul) or node.epilogue or node.batch > 1:
            continue
        # Its readers must take a part of a wider tensor, and weights must not be stored twice.
        has_own_weights = node.right.data is not None and readers[node.right] == [node]
        is_free = all(isinstance(r, Loop | Matmul | Attention | Put) for r in readers[node.output])
        is_aligned = node.columns * node.output.dtype.itemsize % PACK_BYTES == 0
        if has_own_weights and is_free and is_aligned:
            groups[node.left, node.output.shape[:-1]].append(node)
    replacements: dict[Node, list[Node]] = {}
    for group in groups.values():
        if len(group) > 1:
            replacements |= {node: [] for node in group}
            replacements[group[0]] = _merged(group)
    graph.nodes = [new for node in graph.nodes for new in replacements.get(node, [node])]


def _merged(group: list[Matmul]) -> list[Node]:
    """The product, and copies of its parts, which `views` then does without."""
    first = group[0].output
    matrices = [n.right.data.reshape(n.depth, -1) for n in group if n.right.data is not None]
    right = Tensor.constant(f"{first.name}.merged_weight", np.concatenate(matrices, axis=1))
    bias = None
    if any(node.bias for node in group):
        rows = [_bias_row(node) for node in group]
        bias = Tensor.constant(f"{first.name}.merged_bias", np.concatenate(rows))
    whole = Tensor.dense(f"{first.name}.merged", first.dtype, (*first.shape[:-1], right.shape[1]))
    origins = tuple(origin for node in group for origin in node.origins)
    nodes: list[Node] = [
        replace(group[0], right=right, bias=bias, outputs=[whole], origins=origins)
    ]
    start = 0
    for node in group:
        shape, index = node.output.shape, identity(node.output.shape)
        nest = Nest(shape, index, load(whole, (*index[:-1], index[-1] + start)))
        nodes.append(Loop(outputs=[node.output], origins=(), nests=(nest,)))
        start += node.columns
    return nodes


def _bias_row(node: Matmul) -> Array:
    if node.bias and node.bias.data is not None:
        return node.bias.data
    return np.zeros(node.columns, NUMPY_DTYPES[node.output.dtype])
