"""Replaces the float calls between a model's dequantize and quantize calls with integer layers."""

from __future__ import annotations

from edgekern.graph.decompositions import decomposed
from edgekern.graph.decompositions.quantized import QUANTIZE
from edgekern.graph.fused.loop import copy_loop
from edgekern.graph.graph import Graph
from edgekern.graph.integer.elementwise import Clamp, with_other_sign
from edgekern.graph.integer.lowering import Lowering
from edgekern.graph.integer.nodes import IntegerNode, OverPixels, Quantize
from edgekern.graph.integer.trace import SHIFTS, Trace, quantization_of
from edgekern.graph.integer.unfused import unfused
from edgekern.graph.passes.dead_code import remove_dead_code
from edgekern.graph.setting import Setting
from edgekern.graph.tracing import plain_call
from edgekern.graph.values import Tensor

# In elements. Up to here, float weights take less room than the code to dequantize them.
_LARGEST_EXPANDED = 256


def lower_to_integers(graph: Graph, setting: Setting) -> None:
    graph.nodes = [new for node in graph.nodes for new in unfused(node, setting)]
    lowering = Lowering(graph, setting)
    for node in graph.nodes:
        call = plain_call(node, *QUANTIZE)
        if call and decomposed(call) and (q := quantization_of(call, call.output)):
            # Integer layers read `codes` itself, so this copy is only for other readers.
            copy = with_other_sign if SHIFTS[call.output.dtype] else copy_loop
            codes = lowering.quantize(call, q)
            lowering.nodes.append(copy(codes, call.output))
        else:
            lowering.nodes.append(node)
    if lowering.nodes != graph.nodes:
        graph.nodes = lowering.nodes
        remove_dead_code(graph, setting)
    _absorb_clamps(graph)
    _quantize_to_images(graph)
    _expand_small_constants(graph, lowering.trace)


def _absorb_clamps(graph: Graph) -> None:
    """A quantizer may leave an activation between a pair of its own, with its layer's scale."""
    producers, readers = graph.producers(), graph.readers()
    kept = []
    for node in graph.nodes:
        if isinstance(node, Clamp) and [len(readers[v]) for v in node.reads()] == [1]:
            layer = producers.get(node.reads()[0])
            if isinstance(layer, IntegerNode):
                layer.narrow(node.low, node.high)
                layer.outputs, layer.origins = node.outputs, (*layer.origins, *node.origins)
                producers[node.output] = layer
                continue
        kept.append(node)
    graph.nodes = kept


def _quantize_to_images(graph: Graph) -> None:
    images = {node.inputs[0] for node in graph.nodes if isinstance(node, OverPixels)}
    for node in graph.nodes:
        if isinstance(node, Quantize):
            node.is_channels_last = node.output in images


def _expand_small_constants(graph: Graph, trace: Trace) -> None:
    """And those that are no smaller as integers, such as a bias."""
    kept = []
    for node in graph.nodes:
        source, output = next(iter(node.reads()), None), next(iter(node.outputs), None)
        if isinstance(source, Tensor) and isinstance(output, Tensor):
            pays = output.numel <= _LARGEST_EXPANDED or output.nbytes <= source.nbytes
            if pays and (data := trace.constant(output)) is not None:
                output.data = data
                continue
        kept.append(node)
    graph.nodes = kept
