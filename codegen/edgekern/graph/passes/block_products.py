"""Gives each matrix product its blocking, and packs its weights for that."""

from __future__ import annotations

from edgekern.graph.blocking import alternative_blockings, blockings
from edgekern.graph.graph import Graph
from edgekern.graph.matmul import Blocking, Matmul
from edgekern.graph.panels import pack_panels, padded
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor


def block_products(graph: Graph, setting: Setting) -> None:
    target = setting.target
    read = {value for node in graph.nodes for value in node.reads()}
    weights = sum(t.nbytes for t in read if isinstance(t, Tensor) and t.data is not None)
    # Layers that share their weights go on sharing them.
    packed: dict[tuple[Tensor, int], Tensor] = {}
    for node in graph.nodes:
        if not isinstance(node, Matmul) or node.blocking:
            continue
        blocking = _chosen(node, setting, weights)
        right, width = node.right, blocking.tile_columns
        if right.data is not None:
            if (right, width) not in packed:
                panels = pack_panels(right.data, width, target.lanes).reshape(node.batch, -1)
                packed[right, width] = Tensor.constant(f"{right.name}.packed", panels)
            node.right = packed[right, width]
        if node.bias and node.bias.data is not None and node.columns % target.lanes:
            node.bias = Tensor.constant(node.bias.name, padded(node.bias.data, target.lanes))
        node.blocking = blocking


def _chosen(node: Matmul, setting: Setting, weight_bytes: int) -> Blocking:
    default = blockings(node, setting.target, weight_bytes)[0]
    sizes = f"{node.batch}x{node.rows}x{node.depth} by {node.depth}x{node.columns}"
    return setting.choices.pick(
        f"matmul {sizes}, {default.panels.value}",
        [node],
        default,
        lambda: alternative_blockings(node, setting.target, weight_bytes),
    )
