"""ExecuTorch's fused quantized add, as the four calls that it stands for."""

from __future__ import annotations

from edgekern.graph.builder import Builder
from edgekern.graph.decompositions.quantized import DEQUANTIZE, QUANTIZE
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.tracing import plain_call
from edgekern.graph.values import Tensor
from edgekern.model import ScalarType

_PARAMETERS = ("scale", "zero_point", "quant_min", "quant_max")


def unfused(node: Node, setting: Setting) -> list[Node]:
    """Any other node stays as it is."""
    if not (call := plain_call(node, "quantized_decomposed::add.out")):
        return [node]
    builder, given = Builder(setting, call.origins), call.arguments

    def convert(operator: str, name: str, source: Tensor, to: Tensor, **more: None) -> Tensor:
        own = {each: given[f"{name}_{each}"] for each in _PARAMETERS}
        dtype = int(given.get(name, to).dtype)
        return builder.call(operator, to, input=source, **own, dtype=dtype, **more)

    def reals(like: Tensor) -> Tensor:
        return Tensor.dense(f"{like.name}.reals", ScalarType.Float, like.shape)

    a, b = (convert(DEQUANTIZE[0], n, given[n], reals(given[n]), out_dtype=None) for n in "ab")
    total = builder.call("aten::add.out", reals(call.output), self=a, other=b, alpha=1)
    convert(QUANTIZE[0], "out", total, call.output)
    return builder.nodes
