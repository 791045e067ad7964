"""Tiles of a convolution, or of an int8 linear layer: each has some of the output's channels."""

from __future__ import annotations

from dataclasses import replace

from edgekern.graph.fused.affine import identity
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Load
from edgekern.graph.integer.nodes import IntegerConvolution
from edgekern.graph.node import Node
from edgekern.graph.rounding import parts_of
from edgekern.graph.streaming.tiles.cutter import Cutter, for_columns, taken, window
from edgekern.graph.values import Tensor, channels_last
from edgekern.graph.windowed.nodes import Convolution
from edgekern.host.dtypes import ELEMENTS


def cut_convolution(node: Convolution | IntegerConvolution, cutter: Cutter) -> bool:
    spans = cutter.spans(node.output.shape[1], node.weight.nbytes, node.groups)
    if len(spans) == 1:
        return False
    image = node.input if isinstance(node, Convolution) else node.inputs[0]
    inputs, outputs = (each.shape[1] // node.groups for each in (image, node.output))
    images = {range(node.groups): image}
    parts = []
    for span in spans:
        groups = range(span.start // outputs, parts_of(span.stop, outputs))
        if groups not in images:
            copy = _channels_of(image, range(groups.start * inputs, groups.stop * inputs))
            cutter.nodes.append(copy)
            images[groups] = copy.output
        parts.append(window(node.output, 1, span))
        tile = replace(node, outputs=[parts[-1]], groups=len(groups))
        cutter.nodes.append(_with_weights(tile, images[groups], span, cutter))
    cutter.join(node.output, parts)
    return True


def _with_weights(
    tile: Convolution | IntegerConvolution, image: Tensor, span: range, cutter: Cutter
) -> Node:
    if isinstance(tile, Convolution):
        weight, bias = (
            cutter.part(tile.weight, 0, span),
            tile.bias and cutter.part(tile.bias, 0, span),
        )
        epilogue = for_columns(tile.epilogue, span)
        return replace(tile, input=image, weight=weight, bias=bias, epilogue=epilogue)
    scales = tile.requantization
    multipliers, offsets = taken(scales.multipliers, 0, span), taken(scales.offsets, 0, span)
    scales = replace(scales, multipliers=multipliers, offsets=offsets)
    return replace(tile, inputs=(image,), weight=taken(tile.weight, 0, span), requantization=scales)


def _channels_of(image: Tensor, span: range) -> Loop:
    """Copies them, since a kernel's input is dense."""
    part = replace(window(image, 1, span), order=channels_last(image.rank), window=None)
    index = identity(part.shape)
    load = Load(ELEMENTS[image.dtype], (), image, (index[0], index[1] + span.start, *index[2:]))
    return Loop(outputs=[part], origins=(), nests=(Nest(part.shape, index, load),))
