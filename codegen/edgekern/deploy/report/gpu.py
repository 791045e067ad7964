"""Which steps of a model for a GPU run on the CPU, and why."""

from __future__ import annotations

from edgekern.graph.calls import Call, Prim
from edgekern.graph.crossing import runs_on_host, tensors_of
from edgekern.graph.integer.nodes import IntegerNode
from edgekern.graph.node import Node


def why_on_cpu(node: Node, why_library: str) -> str:
    """Empty for any other step."""
    if not runs_on_host(node):
        return ""
    if isinstance(node, Call):
        library = node.binding.library if node.binding else ""
        lack = f"{library} has no CUDA kernel for this call of {node.operator}."
        return f"{why_library} And {lack}" if node.is_standard else lack
    if isinstance(node, Prim):
        return "It makes a number from a tensor, and the CPU holds all numbers."
    if isinstance(node, IntegerNode):
        return "Integer layers have no CUDA kernels."
    if not node.is_static:
        return "A size or a number is known only at run time."
    dtypes = dict.fromkeys(tensor.dtype.name for tensor in tensors_of(node))
    return f"This kind of step has no CUDA kernel for {', '.join(dtypes)}."
