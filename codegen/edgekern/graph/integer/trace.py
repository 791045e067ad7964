"""Finds the quantized data behind a float tensor."""

from __future__ import annotations

from dataclasses import dataclass
from math import isfinite

import numpy as np

from edgekern.graph.calls import Call
from edgekern.graph.decompositions import decomposed
from edgekern.graph.decompositions.quantized import DEQUANTIZE, DEQUANTIZE_CHANNELS
from edgekern.graph.fused.evaluate import evaluate
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Literal, Load
from edgekern.graph.graph import Graph
from edgekern.graph.integer.arithmetic import HIGHEST, LOWEST, Quantization
from edgekern.graph.node import Origin
from edgekern.graph.tracing import Tracer, plain_call
from edgekern.graph.values import Array, Tensor
from edgekern.model import ScalarType

# What makes an int8 of each.
SHIFTS = {ScalarType.Char: 0, ScalarType.Byte: -128}


@dataclass(frozen=True)
class Weights:
    """`codes` * `scales`, which have one shape. The zero points are taken off."""

    codes: Array
    scales: Array
    origins: tuple[Origin, ...]


class Trace:
    def __init__(self, graph: Graph) -> None:
        self._tracer = Tracer(graph)
        self._producers, self._readers = self._tracer.producers, self._tracer.readers
        self._loops: dict[Tensor, Loop | None] = {}

    def call(self, tensor: Tensor, *operators: str) -> Call | None:
        """The call of one of these that gives it, unless another of its outputs is needed."""
        call = plain_call(self._producers.get(tensor), *operators)
        return call if call and not any(self._readers[v] for v in call.outputs[1:]) else None

    def before_reshapes(self, tensor: Tensor) -> Tensor:
        """Of those that keep the last dimension."""
        return self._tracer.before_reshapes(tensor, 1, [])

    def loop(self, tensor: Tensor) -> Loop | None:
        """What gives it, if that has the form of a loop."""
        if tensor not in self._loops:
            self._loops[tensor] = None
            producer = self._producers.get(tensor)
            for loop in (producer and decomposed(producer)) or ():
                self._loops[loop.output] = loop
        return self._loops[tensor]

    def move(self, tensor: Tensor) -> Loop | None:
        """What gives it, if that only rearranges elements or pads them."""
        loop = self.loop(tensor)
        values = [nest.value for nest in loop.nests] if loop else []
        return loop if values and all(isinstance(v, Load | Literal) for v in values) else None

    def constant(self, tensor: Tensor) -> Array | None:
        """Its elements, if it is a constant or a dequantized one."""
        if tensor.data is not None:
            return tensor.data
        loop = self.loop(tensor) if self.call(tensor, *DEQUANTIZE, DEQUANTIZE_CHANNELS) else None
        arrays = {load.tensor: load.tensor.data for load in loop.loads()} if loop else {}
        known = {each: data for each, data in arrays.items() if data is not None}
        return evaluate(loop, known) if loop and len(known) == len(arrays) else None

    def weights(self, tensor: Tensor) -> Weights | None:
        if call := self.call(tensor, *DEQUANTIZE, DEQUANTIZE_CHANNELS):
            return _dequantized(call) if self.loop(tensor) else None
        loop = self.move(tensor)
        if not loop or len(loop.nests) > 1 or not (load := loop.nests[0].copied):
            return None
        if not (found := self.weights(load.tensor)):
            return None
        codes, scales = (evaluate(loop, {load.tensor: a}) for a in (found.codes, found.scales))
        assert codes is not None
        assert scales is not None
        return Weights(codes, scales, (*found.origins, *loop.origins))


def quantization_of(call: Call, codes: Tensor) -> Quantization | None:
    """Of a call that quantizes or dequantizes by tensor, if that is to 8 bits by constants."""
    scale, zero = (_array(call.arguments[name]) for name in ("scale", "zero_point"))
    if codes.dtype not in SHIFTS or scale is None or zero is None or not codes.numel:
        return None
    integers = zero.item(), call.arguments["quant_min"], call.arguments["quant_max"]
    shifted = [int(each) + SHIFTS[codes.dtype] for each in integers]
    is_sound = isfinite(scale.item()) and scale.item() >= np.finfo(np.float32).tiny
    fits = zero.item() % 1 == 0 and all(LOWEST <= each <= HIGHEST for each in shifted)
    return Quantization(scale.item(), *shifted) if is_sound and fits else None


def _dequantized(call: Call) -> Weights | None:
    arguments, shape = call.arguments, call.output.shape
    names, along = ("scale", "zero_point"), [1] * len(shape)
    if call.operator == DEQUANTIZE_CHANNELS:
        names, along[arguments["axis"]] = ("scales", "zero_points"), -1
    stored, scales, zeros = (_array(arguments[name] or 0) for name in ("input", *names))
    if stored is None or scales is None or zeros is None:
        return None
    codes = stored.astype(np.float32) - zeros.reshape(along).astype(np.float32)
    spread = np.broadcast_to(scales.reshape(along).astype(np.float32), shape)
    fits = ((codes >= LOWEST) & (codes <= HIGHEST) & (codes % 1 == 0)).all()
    return Weights(codes, spread, call.origins) if fits else None


def _array(value: Tensor | float) -> Array | None:
    return value.data if isinstance(value, Tensor) else np.asarray(value)
