"""Gives each product, convolution and attention its method on a GPU, and packs the weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from edgekern.graph.attention import Attention
from edgekern.graph.choices import in_varied_order
from edgekern.graph.fused.loop import Loop
from edgekern.graph.gpu.access import PACK_BYTES
from edgekern.graph.gpu.attention import attention_tiles
from edgekern.graph.gpu.methods import AttentionTiles, ProductMethod
from edgekern.graph.gpu.operands import Patches, Product
from edgekern.graph.gpu.tiling import product_methods
from edgekern.graph.graph import Graph
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node
from edgekern.graph.put import Put
from edgekern.graph.setting import Setting
from edgekern.graph.values import Array, Tensor
from edgekern.graph.windowed.nodes import Convolution, Windowed

Method = TypeVar("Method", bound=ProductMethod | AttentionTiles)

_MOST_ALTERNATIVES = 48
_MOST_ELEMENTS = 2_000_000_000


def plan_for_gpu(graph: Graph, setting: Setting) -> None:
    gpu = setting.target.gpu
    assert gpu
    # Layers that share their weights go on sharing them.
    packed: dict[object, Tensor] = {}
    for node in graph.nodes:
        if isinstance(node, Loop | Put | Matmul | Windowed | Attention):
            _require_small(node)
        if isinstance(node, Attention):
            node.tiles = _pick(_attention_key(node), node, attention_tiles(node, gpu), setting)
        elif isinstance(node, Matmul) and node.right.data is not None:
            if node.right not in packed:
                packed[node.right] = _by_columns(node.right, node.right.data.swapaxes(-1, -2))
            node.right = packed[node.right]
        elif isinstance(node, Convolution):
            key = (node.weight, node.groups, node.geometry.planes)
            if key not in packed:
                packed[key] = _packed_filters(node)
            node.weight = packed[key]
        is_dense = isinstance(node, Convolution) and not node.geometry.is_depthwise
        if isinstance(node, Matmul) or (isinstance(node, Convolution) and is_dense):
            product = Product.of(node)
            node.method = _pick(_product_key(product), node, product_methods(product, gpu), setting)


def _require_small(node: Node) -> None:
    """Kernels count in 32 bits, and may count somewhat past the end."""
    sizes = [v.base.numel for v in (*node.reads(), *node.outputs) if isinstance(v, Tensor)]
    sizes += [nest.volume for nest in node.nests] if isinstance(node, Loop) else []
    if max(sizes) > _MOST_ELEMENTS:
        raise ValueError(f"it spans {max(sizes):,} elements; a GPU kernel takes {_MOST_ELEMENTS:,}")


def _pick(key: str, node: Node, ranked: Sequence[Method], setting: Setting) -> Method:
    def alternatives() -> dict[str, Method]:
        return in_varied_order({each.name: each for each in ranked[:_MOST_ALTERNATIVES]})

    return setting.choices.pick(key, [node], ranked[0], alternatives)


def _attention_key(node: Attention) -> str:
    queries, keys, values = (t.shape[-2:] for t in (node.queries, node.keys, node.values))
    sizes = f"{node.heads}x{queries[0]} queries to {keys[0]} keys"
    return f"{node.output.dtype.name} {node.kernel} of {sizes}, depths {keys[1]} and {values[1]}"


def _product_key(product: Product) -> str:
    kind = "convolution" if isinstance(product.left, Patches) else "product"
    sizes = f"{product.batch}x{product.rows}x{product.depth} by {product.depth}x{product.columns}"
    node, lanes = product.node, f"lanes {product.left.lanes} and {product.right.lanes}"
    return f"{node.output.dtype.name} {kind} {sizes}, {lanes}, epilogue of {node.epilogue_cost}"


def _by_columns(weight: Tensor, columns: Array) -> Tensor:
    """[batch, depth, columns] from [..., columns, depth]. Each column lies in whole packs."""
    *_, count, depth = columns.shape
    padding = -depth % (PACK_BYTES // weight.dtype.itemsize)
    padded = np.pad(columns.reshape(-1, count, depth), ((0, 0), (0, 0), (0, padding)))
    tensor = Tensor.constant(f"{weight.name}.packed", padded.swapaxes(1, 2))
    tensor.order = (0, 2, 1)
    return tensor


def _packed_filters(node: Convolution) -> Tensor:
    assert node.weight.data is not None
    g = node.geometry
    filters = node.weight.data.reshape(g.outputs, -1, g.taps)
    if g.is_depthwise:
        return Tensor.constant(f"{node.weight.name}.packed", filters[:, 0].T)
    in_order = filters if g.planes > 1 else filters.swapaxes(1, 2)
    return _by_columns(node.weight, in_order.reshape(g.groups, g.outputs // g.groups, -1))
