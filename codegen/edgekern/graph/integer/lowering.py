"""Computes a float tensor's codes on integers alone, working back from where it is quantized."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np

from edgekern.graph.builder import Builder
from edgekern.graph.calls import Call
from edgekern.graph.decompositions.quantized import DEQUANTIZE
from edgekern.graph.fused.arithmetic import literal
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Literal, Load, Term
from edgekern.graph.graph import Graph
from edgekern.graph.integer import elementwise, pools, products
from edgekern.graph.integer.arithmetic import HIGHEST, LOWEST, Quantization
from edgekern.graph.integer.chains import tabulate
from edgekern.graph.integer.nodes import Quantize
from edgekern.graph.integer.site import Operand, Site, StaysFloat, codes_like, needed
from edgekern.graph.integer.trace import SHIFTS, Trace, quantization_of
from edgekern.graph.node import Node, Origin
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor
from edgekern.ir.types import DType
from edgekern.model import ScalarType


def _add(site: Site) -> Tensor:
    with suppress(StaysFloat):
        return products.linear_and_bias(site)
    return elementwise.sum_of_two(site)


LAYERS: dict[str, Callable[[Site], Tensor]] = {
    "aten::convolution.out": products.convolution,
    **dict.fromkeys(products.LINEAR, products.linear),
    "aten::max_pool2d_with_indices.out": pools.max_pool,
    "aten::avg_pool2d.out": pools.average_pool,
    "aten::_adaptive_avg_pool2d.out": pools.adaptive_average_pool,
    "aten::mean.out": pools.mean,
    "aten::add.out": _add,
    "aten::sub.out": elementwise.sum_of_two,
    "aten::mul.out": elementwise.product_of_two,
}
# The names of their bounds.
_CLAMPS = {
    "aten::relu.out": None,
    "aten::hardtanh.out": ("min_val", "max_val"),
    "aten::clamp.out": ("min", "max"),
}

Origins = tuple[Origin, ...]


class Lowering:
    """Appends to `nodes`. An attempt that fails may leave some there that nothing reads."""

    def __init__(self, graph: Graph, setting: Setting) -> None:
        self.nodes: list[Node] = []
        self.trace, self._setting = Trace(graph), setting
        # For each 8-bit tensor of the model: the int8 one that stands for it, and its bounds.
        self._signed: dict[Tensor, tuple[Tensor, int, int]] = {}
        self._codes: dict[tuple[Tensor, Quantization], Tensor | None] = {}
        self._operands: dict[Tensor, Operand | None] = {}

    def quantize(self, call: Call, q: Quantization) -> Tensor:
        """The int8 tensor that stands for the call's output."""
        codes = self._by_any_means(call.arguments["input"], q, call.origins)
        self._signed[call.output] = codes, q.low, q.high
        return codes

    def _by_any_means(self, tensor: Tensor, q: Quantization, origins: Origins) -> Tensor:
        with suppress(StaysFloat):
            return self._codes_of(tensor, q, origins)
        codes = codes_like(tensor)
        node = Quantize(outputs=[codes], origins=origins, inputs=(tensor,), quantization=q)
        self.nodes.append(node)
        return codes

    def _codes_of(self, tensor: Tensor, q: Quantization, origins: Origins = ()) -> Tensor:
        if (tensor, q) not in self._codes:
            self._codes[tensor, q] = None
            self._codes[tensor, q] = self._compute(tensor, q, origins)
        return needed(self._codes[tensor, q])

    def _compute(self, tensor: Tensor, q: Quantization, origins: Origins) -> Tensor:
        if tensor.dtype is not ScalarType.Float or not tensor.numel:
            raise StaysFloat
        if tensor.data is not None:
            return Tensor.constant(f"{tensor.name}.codes", q.codes(tensor.data))
        if (call := self.trace.call(tensor, *_CLAMPS)) and self.trace.loop(tensor):
            narrower = q.clamped(*_bounds(call))
            return self._codes_of(call.arguments["self"], narrower, (*call.origins, *origins))
        if move := self.trace.move(tensor):
            return self._moved(move, q, origins)
        with suppress(StaysFloat):
            return self._looked_up(tensor, q, origins)
        call = needed(self.trace.call(tensor, *LAYERS))
        builder = Builder(self._setting, (*call.origins, *origins), self.nodes)
        site = Site(call, q, self.trace, builder, self._operand, self._codes_of)
        return LAYERS[call.operator](site)

    def _looked_up(self, tensor: Tensor, q: Quantization, origins: Origins) -> Tensor:
        source, reals = tabulate(tensor, self.trace, self._operand)
        if loop := elementwise.look_up(source, q.codes(reals), (*source.origins, *origins)):
            self.nodes.append(loop)
        return loop.output if loop else source.codes

    def _moved(self, move: Loop, q: Quantization, origins: Origins) -> Tensor:
        """Only some parts of a concatenation need have an integer form."""
        loads = [nest.value for nest in move.nests if isinstance(nest.value, Load)]
        sources, codes = dict.fromkeys(load.tensor for load in loads), {}
        for source in sources:
            with suppress(StaysFloat):
                codes[source] = self._codes_of(source, q)
        if not codes:
            raise StaysFloat
        codes |= {each: self._by_any_means(each, q, ()) for each in sources if each not in codes}

        def coded(value: Term) -> Term:
            if isinstance(value, Literal):
                return literal(int(q.codes(value.value)), DType.INT8)
            assert isinstance(value, Load)
            return replace(value, dtype=DType.INT8, tensor=codes[value.tensor])

        nests = tuple(replace(nest, value=coded(nest.value)) for nest in move.nests)
        output = codes_like(move.output)
        self.nodes.append(Loop(outputs=[output], origins=(*move.origins, *origins), nests=nests))
        return output

    def _operand(self, tensor: Tensor) -> Operand:
        if tensor not in self._operands:
            self._operands[tensor] = None
            call = self.trace.call(tensor, *DEQUANTIZE)
            is_direct = call and self.trace.loop(tensor)
            self._operands[tensor] = (
                self._dequantized(call) if call and is_direct else self._moved_operand(tensor)
            )
        return needed(self._operands[tensor])

    def _dequantized(self, call: Call) -> Operand:
        stored = call.arguments["input"]
        q = needed(quantization_of(call, stored))
        if stored not in self._signed:
            self._signed[stored] = self._as_signed(stored), LOWEST, HIGHEST
        codes, low, high = self._signed[stored]
        return Operand(codes, replace(q, low=low, high=high), call.origins)

    def _as_signed(self, stored: Tensor) -> Tensor:
        if not SHIFTS[stored.dtype]:
            return stored
        if stored.data is not None:
            return Tensor.constant(stored.name, np.asarray(stored.data ^ 128).view(np.int8))
        self.nodes.append(elementwise.with_other_sign(stored, codes_like(stored)))
        return self.nodes[-1].output

    def _moved_operand(self, tensor: Tensor) -> Operand:
        move = needed(self.trace.move(tensor))
        values = [nest.value for nest in move.nests]
        found = {self._operand(v.tensor).quantization for v in values if isinstance(v, Load)}
        q = needed(found.pop() if len(found) == 1 else None)
        if any(q.reals(q.codes(v.value)) != v.value for v in values if isinstance(v, Literal)):
            raise StaysFloat
        return Operand(self._codes_of(tensor, q), q)


def _bounds(call: Call) -> tuple[float, float]:
    names = _CLAMPS[call.operator]
    least, most = (call.arguments[name] for name in names) if names else (0, None)
    return -inf if least is None else least, inf if most is None else most
