"""Cuts a layer whose weights are too large into tiles, each with some of its output channels.

The tiles write straight into the layer's output. Each sum keeps all its terms.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, along, identity
from edgekern.graph.fused.epilogue import Epilogue
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Load
from edgekern.graph.graph import Graph
from edgekern.graph.integer.nodes import IntegerConvolution
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node
from edgekern.graph.rounding import parts_of, round_up
from edgekern.graph.setting import Setting
from edgekern.graph.values import Array, Tensor, Window, channels_last
from edgekern.graph.view import View
from edgekern.graph.windowed.nodes import Convolution
from edgekern.host.dtypes import ELEMENTS

# Channels. Kernels pad fewer than the first, and gain nothing from multiples of more than the last.
_FEWEST, _WIDEST_UNIT = 8, 64


def cut_into_tiles(graph: Graph, setting: Setting) -> None:
    if setting.tile_bytes is None:
        return
    cutter = _Cutter(setting.tile_bytes, max(setting.target.lanes, _FEWEST))
    graph.nodes = [new for node in graph.nodes for new in cutter.cut(node)]


class _Cutter:
    def __init__(self, tile_bytes: int, fewest: int) -> None:
        self._tile_bytes, self._fewest = tile_bytes, fewest
        # Layers that share their weights go on sharing them.
        self._parts: dict[tuple[Tensor, int, range], Tensor] = {}

    def cut(self, node: Node) -> list[Node]:
        tiles: list[Node] = []
        if isinstance(node, Matmul) and node.right.data is not None:
            spans = self._spans(node.columns, node.right.nbytes, 1)
            tiles += (self._product(node, span) for span in spans)
        elif isinstance(node, Convolution | IntegerConvolution):
            for span in self._spans(node.output.shape[1], node.weight.nbytes, node.groups):
                tiles += self._convolution(node, span)
        if not tiles:
            return [node]
        parts = tuple(tile.output for tile in tiles if type(tile) is type(node))
        return [*tiles, View(outputs=[node.output], origins=(), sources=parts)]

    def _spans(self, channels: int, weight_bytes: int, groups: int) -> list[range]:
        """Each has whole groups, or lies within one. There are none if one would do."""
        if weight_bytes <= self._tile_bytes:
            return []
        most, group = self._tile_bytes * channels // weight_bytes, channels // groups
        if group > max(most, self._fewest):
            starts = range(0, channels, group)
            return [s for at in starts for s in self._even(range(at, at + group), most, 1)]
        spans = list(self._even(range(channels), most, group))
        return spans if len(spans) > 1 else []

    def _even(self, channels: range, most: int, group: int) -> Iterator[range]:
        unit = max(self._fewest, min(_WIDEST_UNIT, 1 << max(most.bit_length() - 1, 0)))
        unit = round_up(unit, group) if group < unit else group
        count = parts_of(len(channels), max(most // unit, 1) * unit)
        size = round_up(parts_of(len(channels), count), unit)
        return (channels[at : at + size] for at in range(0, len(channels), size))

    def _product(self, node: Matmul, span: range) -> Matmul:
        return replace(
            node,
            outputs=[_window(node.output, node.column_dim, span)],
            right=self._part(node.right, node.right.rank - 1, span),
            bias=node.bias and self._part(node.bias, 0, span),
            epilogue=node.epilogue and _from_column(node.epilogue, span),
        )

    def _convolution(self, node: Convolution | IntegerConvolution, span: range) -> list[Node]:
        image = node.input if isinstance(node, Convolution) else node.inputs[0]
        inputs, outputs = (each.shape[1] // node.groups for each in (image, node.output))
        groups = range(span.start // outputs, parts_of(span.stop, outputs))
        copies: list[Node] = []
        if node.groups > 1:
            copies.append(_channels_of(image, range(groups.start * inputs, groups.stop * inputs)))
            image = copies[0].output
        output = _window(node.output, 1, span)
        tile: Node
        if isinstance(node, Convolution):
            tile = replace(
                node,
                outputs=[output],
                input=image,
                weight=self._part(node.weight, 0, span),
                bias=node.bias and self._part(node.bias, 0, span),
                groups=len(groups),
                epilogue=node.epilogue and _from_column(node.epilogue, span),
            )
        else:
            scales = node.requantization
            multipliers, offsets = (
                _taken(a, 0, span) for a in (scales.multipliers, scales.offsets)
            )
            tile = replace(
                node,
                outputs=[output],
                inputs=(image,),
                weight=_taken(node.weight, 0, span),
                groups=len(groups),
                requantization=replace(scales, multipliers=multipliers, offsets=offsets),
            )
        return [*copies, tile]

    def _part(self, constant: Tensor, dim: int, span: range) -> Tensor:
        assert constant.data is not None
        part = Tensor.constant(_name(constant, span), _taken(constant.data, dim, span))
        return self._parts.setdefault((constant, dim, span), part)


def _channels_of(image: Tensor, span: range) -> Loop:
    """Copies them, since a kernel's input is dense."""
    part = replace(_window(image, 1, span), order=channels_last(image.rank), window=None)
    index = identity(part.shape)
    load = Load(ELEMENTS[image.dtype], (), image, (index[0], index[1] + span.start, *index[2:]))
    return Loop(outputs=[part], origins=(), nests=(Nest(part.shape, index, load),))


def _name(tensor: Tensor, span: range) -> str:
    return f"{tensor.name}[{span.start}:{span.stop}]"


def _taken(array: Array, dim: int, span: range) -> Array:
    return array[(*[slice(None)] * dim, slice(span.start, span.stop))]


def _window(tensor: Tensor, dim: int, span: range) -> Tensor:
    shape = (*tensor.shape[:dim], len(span), *tensor.shape[dim + 1 :])
    window = Window(tensor.base, tensor.offset + span.start * tensor.strides[dim], tensor.strides)
    return replace(tensor, name=_name(tensor, span), shape=shape, window=window)


def _from_column(epilogue: Epilogue, span: range) -> Epilogue:
    """Every address is linear in the column, so the innermost axis can stand for all of them."""
    count = len(epilogue.rows)
    positions = [along(axis) for axis in range(count)] + [Affine()] * len(epilogue.columns)
    inner = max(axis for axis, size in enumerate(epilogue.columns, count) if size > 1)
    positions[inner] = along(count, int(len(span) > 1)) + span.start
    return Epilogue(epilogue.rows, (len(span),), terms.moved(epilogue.value, positions))
