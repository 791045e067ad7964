"""Tiles of a loop that reads large constants element by element."""

from __future__ import annotations

from dataclasses import replace

from edgekern.graph.fused import terms
from edgekern.graph.fused.loop import Loop
from edgekern.graph.streaming.tiles.cutter import Cutter, axis_for, dim_along, window


def cut_loop(loop: Loop, cutter: Cutter) -> bool:
    """Along the outermost of the dimensions that leave a tile the fewest constants."""
    if len(loop.nests) != 1 or loop.nests[0].written != loop.output.numel:
        return False
    (nest,), output = loop.nests, loop.output

    def divided(dim: int) -> int:
        if (axis := axis_for(nest, dim)) is None:
            return 0
        loads = (load for load in terms.loads(nest.value) if dim_along(load, axis) is not None)
        return sum(tensor.nbytes for tensor in {load.tensor for load in loads})

    def saved(dim: int) -> int:
        fewest = min(cutter.fewest, output.shape[dim])
        return divided(dim) - max(divided(dim) * fewest // output.shape[dim], cutter.tile_bytes)

    dims = sorted(range(output.rank), key=lambda dim: -output.strides[dim])
    dims = [dim for dim in dims if divided(dim) > cutter.tile_bytes]
    if not dims:
        return False
    dim = max(dims, key=saved)
    spans = cutter.spans(output.shape[dim], divided(dim))
    if len(spans) == 1:
        return False
    parts = [window(output, dim, span) for span in spans]
    for span, part in zip(spans, parts, strict=True):
        nests = (cutter.nest_part(nest, dim, span),)
        cutter.nodes.append(replace(loop, outputs=[part], nests=nests))
    cutter.join(output, parts)
    return True
