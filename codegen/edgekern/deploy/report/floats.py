"""Which steps of a quantized model compute in float, and why."""

from __future__ import annotations

from edgekern.graph.fused import terms
from edgekern.graph.fused.loop import Loop
from edgekern.graph.graph import Model
from edgekern.graph.integer.lowering import LAYERS
from edgekern.graph.node import Node, Origin
from edgekern.graph.values import Tensor
from edgekern.graph.view import View
from edgekern.host.dtypes import ELEMENTS


def is_quantized(model: Model) -> bool:
    return any(_converts(origin) for method in model.methods for origin in method.calls)


def why_float(node: Node, disabled: frozenset[str]) -> str:
    """Empty for a step on integers."""
    if isinstance(node, View) or not _has_floats(node):
        return ""
    if "integers" in disabled:
        return "The pass integers is off."
    work = [origin for origin in node.origins if not _converts(origin)]
    if not work:
        return "It converts between floats and integers." if node.origins else "It copies floats."
    if layer := next((origin for origin in work if origin.operator in LAYERS), None):
        return (
            f"{layer.short_name} runs on integers only if its operands and its result are quantized"
            " to 8 bits by constant scales. Weights, less their zero points, must fit an int8."
        )
    names = " + ".join(dict.fromkeys(origin.short_name for origin in work))
    return f"There is no integer form of {names} with these operands and this result."


def _converts(origin: Origin) -> bool:
    return origin.short_name.startswith(("quantize_", "dequantize_"))


def _has_floats(node: Node) -> bool:
    dtypes = [
        ELEMENTS.get(v.dtype) for v in (*node.reads(), *node.outputs) if isinstance(v, Tensor)
    ]
    if isinstance(node, Loop):
        dtypes += (term.dtype for nest in node.nests for term in terms.walk(nest.value))
    return any(dtype is None or dtype.is_float for dtype in dtypes)
