"""Operators as loops. Each has one route: the pointwise table, or a rule in one of these files."""

from __future__ import annotations

from edgekern.graph.calls import Call, Copy
from edgekern.graph.decompositions import (
    activations,
    fills,
    gathers,
    moves,
    norms,
    quantized,
    reductions,
)
from edgekern.graph.decompositions.pointwise import from_table
from edgekern.graph.decompositions.rules import RULES, Declined
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Index
from edgekern.graph.fused.loop import Loop, copy_loop
from edgekern.graph.fused.table import NotATerm
from edgekern.graph.node import Node
from edgekern.graph.values import Shape, Tensor
from edgekern.host.dtypes import ELEMENTS

# Importing one of these adds its rules.
_FILES = (activations, fills, gathers, moves, norms, quantized, reductions)


def decomposed(node: Node) -> list[Loop] | None:
    """Loops that give the node's outputs. None for a call that is left to its kernel."""
    tensors = (value for value in (*node.reads(), *node.outputs) if isinstance(value, Tensor))
    if not node.is_static or any(tensor.dtype not in ELEMENTS for tensor in tensors):
        return None
    if isinstance(node, Copy):
        return [copy_loop(node.source, node.output, node.origins)]
    if not isinstance(node, Call) or node.has_effects:
        return None
    try:
        rule = RULES.get(node.operator)
        loops = rule(node, **node.arguments) if rule else from_table(node)
    except (Declined, NotATerm):
        return None
    return loops if all(map(_is_sound, loops)) else None


def _is_sound(loop: Loop) -> bool:
    """Where a call's shapes do not fit, its kernel says what is wrong."""
    return sum(nest.written for nest in loop.nests) == loop.output.numel and all(
        _is_inside(nest.index, loop.output, nest.shape)
        and all(_is_inside(load.index, load.tensor, nest.shape) for load in terms.loads(nest.value))
        for nest in loop.nests
    )


def _is_inside(index: Index, tensor: Tensor, shape: Shape) -> bool:
    bounds = [each.bounds(shape) for each in index]
    return len(index) == tensor.rank and all(
        low >= 0 and high < size for (low, high), size in zip(bounds, tensor.shape, strict=True)
    )
