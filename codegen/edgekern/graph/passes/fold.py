"""Computes at build time what depends only on constants.

A result that is much larger than the constants behind it is still computed when the model runs,
since it would have to be stored. What follows from it may be small again, and is then folded.
Quantized weights stay as they are stored.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from edgekern.graph.calls import Call
from edgekern.graph.decompositions import decomposed
from edgekern.graph.fused.evaluate import evaluate
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Literal
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.values import NUMPY_DTYPES, Array, Tensor, Value

# In elements. However few its constants are, a result may have this many: if it takes work to
# compute, if it only repeats them, and if it is not to be stored.
_LARGEST_COMPUTED = 1 << 16
_LARGEST_REPEATED = 1 << 10
_LARGEST_TEMPORARY = 1 << 22
_MOST_VISITS = 32

# What is not a loop, yet is common in masks and tables of positions.
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "aten::mm.out": lambda self, mat2: self @ mat2,
    "aten::bmm.out": lambda self, mat2: self @ mat2,
    "aten::cumsum.out": lambda self, dim, dtype: np.atleast_1d(self).cumsum(dim),
}


def fold_constants(graph: Graph, setting: Setting) -> None:
    arrays: dict[Tensor, Array] = {}
    # For each of those, how many elements the constants behind it have.
    stored: dict[Tensor, int] = {}
    remaining = {value: len(readers) for value, readers in graph.readers().items()}
    kept = []
    for node in graph.nodes:
        reads = [value for value in node.reads() if isinstance(value, Tensor)]
        for tensor in reads:
            if tensor.data is not None:
                arrays[tensor] = tensor.data
                stored.setdefault(tensor, tensor.numel)
        outputs = [value for value in node.outputs if isinstance(value, Tensor)]
        is_known = all(tensor in arrays for tensor in reads) and node.is_static
        behind = sum(stored[tensor] for tensor in reads) if is_known else 0
        size = sum(tensor.numel for tensor in outputs)
        allowed = None
        is_known &= not any(origin.short_name.startswith("dequantize_") for origin in node.origins)
        if is_known and not node.has_effects and size <= max(behind, _LARGEST_TEMPORARY):
            allowed = _evaluate(node, arrays)
        if allowed is not None:
            stored.update((tensor, min(behind, tensor.numel)) for tensor in outputs)
        if allowed is not None and size <= max(behind, allowed):
            for tensor in outputs:
                tensor.data = arrays[tensor]
        else:
            kept.append(node)
        for tensor in reads:
            remaining[tensor] -= 1
            if not remaining[tensor]:
                arrays.pop(tensor, None)
    graph.nodes = kept


def known_elements(tensor: Tensor, producers: Mapping[Value, Node]) -> Array | None:
    """Of a constant, or of what a few nodes make of constants but is too large to store."""
    arrays: dict[Tensor, Array] = {}
    visits = iter(range(_MOST_VISITS))

    def is_known(value: Value) -> bool:
        if not isinstance(value, Tensor):
            return False
        if value.data is not None:
            arrays[value] = value.data
        elif value not in arrays and (node := producers.get(value)):
            is_small = value.numel <= _LARGEST_TEMPORARY and next(visits, None) is not None
            is_plain = node.is_static and not node.has_effects
            if is_small and is_plain and all(map(is_known, node.reads())):
                _evaluate(node, arrays)
        return value in arrays

    return arrays[tensor] if is_known(tensor) else None


def _evaluate(node: Node, arrays: dict[Tensor, Array]) -> int | None:
    """Adds the outputs to `arrays` if it can, and gives the size that they may always have."""
    if isinstance(node, Call) and (function := _FUNCTIONS.get(node.operator)):
        dtype = NUMPY_DTYPES[node.output.dtype]
        if dtype.itemsize < 4:
            # PyTorch sums those in a wider dtype.
            return None
        given = node.arguments.values()
        result = function(*(arrays[a].astype(dtype) if isinstance(a, Tensor) else a for a in given))
        arrays[node.output] = np.asarray(result, dtype).reshape(node.output.shape)
        return _LARGEST_COMPUTED
    loops = [node] if isinstance(node, Loop) else decomposed(node)
    if loops is None:
        return None
    for loop in loops:
        if (array := evaluate(loop, arrays)) is None:
            return None
        arrays[loop.output] = array
    nests = [nest for loop in loops for nest in loop.nests]
    only_repeats = all(nest.copied or isinstance(nest.value, Literal) for nest in nests)
    return _LARGEST_REPEATED if only_repeats else _LARGEST_COMPUTED
