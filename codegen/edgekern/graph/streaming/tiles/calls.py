"""Tiles of a product or a convolution that the library runs, as with run-time sizes or Half.

A library kernel's output is dense, so a `cat` joins the tiles.
"""

from __future__ import annotations

from dataclasses import replace

from edgekern.declarations.library import BUILTIN
from edgekern.graph.builder import Builder
from edgekern.graph.calls import Call
from edgekern.graph.streaming.tiles.cutter import Cutter, window
from edgekern.graph.values import Tensor

_CAT = "aten::cat.out"
# The weight's name, its dimension for the output's channels, and the name of what is added.
_PRODUCTS = {
    "aten::mm.out": ("mat2", 1, ""),
    "aten::bmm.out": ("mat2", 2, ""),
    "aten::addmm.out": ("mat2", 1, "self"),
    "aten::linear.out": ("weight", 0, "bias"),
}


def cut_call(call: Call, cutter: Cutter) -> bool:
    arguments, output_dim = call.arguments, -1
    if not call.is_standard or not _may_call_cat(cutter):
        return False
    if call.operator in _PRODUCTS:
        name, dim, added = _PRODUCTS[call.operator]
    elif call.operator == "aten::convolution.out" and arguments["groups"] == 1:
        name, dim, added, output_dim = "weight", int(arguments["transposed"]), "bias", 1
    else:
        return False
    output, weight = call.output, arguments[name]
    bias: Tensor | None = arguments.get(added)
    if weight.rank <= dim or output.rank < 2 or weight.shape[dim] != output.shape[output_dim]:
        return False
    count, output_dim = weight.shape[dim], output_dim % output.rank
    cut = {name: dim}
    if bias and bias.shape[-1:] not in ((), (1,)):
        cut[added] = bias.rank - 1
    fit = (
        cutter.is_weight(arguments[n], d) and arguments[n].shape[d] == count for n, d in cut.items()
    )
    spans = cutter.spans(count, weight.nbytes)
    if len(spans) == 1 or not all(fit):
        return False

    parts = []
    for span in spans:
        own = {n: cutter.part(arguments[n], d, span) for n, d in cut.items()}
        order = output.dense_order or output.order
        parts.append(replace(window(output, output_dim, span), order=order, window=None))
        cutter.nodes.append(replace(call, outputs=[parts[-1]], arguments=arguments | own))
    Builder(cutter.setting, (), cutter.nodes).call(_CAT, output, tensors=(*parts,), dim=output_dim)
    return True


def _may_call_cat(cutter: Cutter) -> bool:
    """A user's kernel would be given calls that the model does not make."""
    route = cutter.setting.routes.get(_CAT)
    return route is not None and all(each.library == BUILTIN for each in route.bindings)
