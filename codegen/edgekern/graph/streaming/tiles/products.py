"""Tiles of a matrix product: some of its columns, or its rows if the weights are on the left."""

from __future__ import annotations

from dataclasses import replace

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import identity
from edgekern.graph.fused.arithmetic import add
from edgekern.graph.fused.epilogue import Epilogue
from edgekern.graph.fused.terms import Load, Sum
from edgekern.graph.matmul import Matmul
from edgekern.graph.rounding import round_up
from edgekern.graph.streaming.tiles.cutter import Cutter, for_columns, window
from edgekern.graph.values import Tensor
from edgekern.ir.types import DType
from edgekern.model import ScalarType

# A tile is cut along its depth only if it is this many times too large, since that costs time.
_TOLERATED = 2


def cut_product(node: Matmul, cutter: Cutter) -> bool:
    left, right = node.left, node.right
    if cutter.is_weight(right, right.rank - 1):
        return _by_columns(node, cutter)
    return left.rank > 1 and cutter.is_weight(left, left.rank - 2) and _by_rows(node, cutter)


def _by_columns(node: Matmul, cutter: Cutter) -> bool:
    spans = cutter.spans(node.columns, node.right.nbytes)
    depths = _depths(node, len(spans[0]), cutter)
    if len(spans) == len(depths) == 1:
        return False
    lefts = [cutter.viewed(node.left, node.left.rank - 1, depth) for depth in depths]
    parts = []
    for span in spans:
        right = cutter.part(node.right, node.right.rank - 1, span)
        tile = replace(
            node,
            outputs=[window(node.output, node.column_dim, span)],
            right=right,
            bias=node.bias and cutter.part(node.bias, 0, span),
            epilogue=for_columns(node.epilogue, span),
        )
        rights = [cutter.part(right, right.rank - 2, depth) for depth in depths]
        cutter.nodes += _summed(tile, lefts, rights)
        parts.append(tile.output)
    cutter.join(node.output, parts)
    return True


def _depths(node: Matmul, columns: int, cutter: Cutter) -> list[range]:
    size = node.right.nbytes // node.columns * round_up(columns, cutter.fewest)
    can_sum = node.right.data is not None and node.output.dtype is ScalarType.Float
    is_cut = can_sum and size > _TOLERATED * cutter.tile_bytes
    return cutter.spans(node.depth, size) if is_cut else [range(node.depth)]


def _summed(tile: Matmul, lefts: list[Tensor], rights: list[Tensor]) -> list[Matmul]:
    """Each product adds the one before it, and the last does the tile's epilogue."""
    *earlier, last = (replace(tile, left=a, right=b) for a, b in zip(lefts, rights, strict=True))
    rows = tile.epilogue.rows if tile.epilogue else tile.output.shape[:-1]
    plain = Epilogue(rows, (tile.columns,), Sum(DType.FLOAT32, ()))
    for number, node in enumerate(earlier):
        name, shape = f"{tile.output.name}.sum{number}", (1, *rows, tile.columns)
        node.outputs, node.epilogue = [Tensor.dense(name, ScalarType.Float, shape)], None
    for before, node in zip(earlier, [*earlier[1:], last], strict=False):
        node.bias, node.epilogue = None, _adding(node.epilogue or plain, before.output)
    return [*earlier, last]


def _adding(epilogue: Epilogue, sums: Tensor) -> Epilogue:
    load = Load(DType.FLOAT32, (), sums, identity(sums.shape, first_axis=-1))
    value = terms.rewritten(epilogue.value, lambda t: add(t, load) if isinstance(t, Sum) else t)
    return replace(epilogue, value=value)


def _by_rows(node: Matmul, cutter: Cutter) -> bool:
    left, output, epilogue = node.left, node.output, node.epilogue
    spans = cutter.spans(node.rows, left.nbytes)
    shapes = left.shape[:-1], output.shape[:-1], epilogue.rows if epilogue else (node.rows,)
    if len(spans) == 1 or any(shape[-1:] != (node.rows,) for shape in shapes):
        return False
    parts = [window(output, output.rank - 2, span) for span in spans]
    for span, part in zip(spans, parts, strict=True):
        weights, own = cutter.part(left, left.rank - 2, span), _for_rows(epilogue, span)
        cutter.nodes.append(replace(node, outputs=[part], left=weights, epilogue=own))
    cutter.join(output, parts)
    return True


def _for_rows(epilogue: Epilogue | None, span: range) -> Epilogue | None:
    if epilogue is None:
        return None
    rows = (*epilogue.rows[:-1], len(span))
    positions = list(identity((*rows, *epilogue.columns)))
    positions[len(rows) - 1] += span.start
    return Epilogue(rows, epilogue.columns, terms.moved(epilogue.value, positions))
