"""Sums, products and functions of single codes. All but the common sum are loops on integers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from edgekern.graph.fused.affine import Affine, identity
from edgekern.graph.fused.arithmetic import add, apply, broadcast, cast, multiply
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Checked, Load, Term
from edgekern.graph.integer.arithmetic import LOWEST, addition, product_factor
from edgekern.graph.integer.nodes import IntegerAdd
from edgekern.graph.integer.site import Operand, Site, StaysFloat, codes_like, needed
from edgekern.graph.node import Node, Origin
from edgekern.graph.values import Array, Shape, Tensor
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType

ALL_CODES = np.arange(LOWEST, -LOWEST).astype(np.int8)

_shift = partial(apply, Opcode.SHR)


@dataclass(eq=False, kw_only=True)
class Clamp(Loop):
    """It only narrows the bounds of codes."""

    low: int
    high: int


def sum_of_two(site: Site) -> Tensor:
    call, output = site.call, codes_like(site.call.output)
    a, b = _operands(site)
    alpha = call.arguments["alpha"] * (-1 if call.operator == "aten::sub.out" else 1)
    found = needed(addition(a.quantization, b.quantization, alpha, site.quantization))
    origins, inputs = site.origins(a.origins, b.origins), (a.codes, b.codes)
    node: Node = IntegerAdd(outputs=[output], origins=origins, inputs=inputs, addition=found)
    if a.codes.shape != b.codes.shape:
        first, second = (_wide(each, output.shape) for each in inputs)
        total = add(add(multiply(first, found.first), multiply(second, found.second)), found.offset)
        node = _loop(output, _clamp(_shift(total, found.right), found.low, found.high), origins)
    site.builder.nodes.append(node)
    return output


def product_of_two(site: Site) -> Tensor:
    output, q = codes_like(site.call.output), site.quantization
    a, b = _operands(site)
    factor, right = needed(product_factor(a.quantization, b.quantization, q))
    first, second = (add(_wide(x.codes, output.shape), -x.quantization.zero) for x in (a, b))
    # To round before the shift could overflow.
    halves = _shift(multiply(multiply(first, second), factor), right - 1)
    value = _clamp(_shift(add(halves, 2 * q.zero + 1), 1), q.low, q.high)
    site.builder.nodes.append(_loop(output, value, site.origins(a.origins, b.origins)))
    return output


def look_up(source: Operand, table: Array, origins: tuple[Origin, ...]) -> Loop | None:
    """`table` has a code for each of ALL_CODES. None if it would change nothing."""
    codes, q = source.codes, source.quantization
    possible = slice(q.low - LOWEST, q.high - LOWEST + 1)
    before, after = ALL_CODES[possible], table[possible]
    if np.array_equal(before, after):
        return None
    value, low, high = _wide(codes, codes.shape), int(after.min()), int(after.max())
    if np.array_equal(before.clip(low, high), after):
        loop = _loop(codes_like(codes), _clamp(value, low, high), origins)
        return Clamp(outputs=loop.outputs, origins=origins, nests=loop.nests, low=low, high=high)
    place = cast(add(value, -LOWEST), DType.INT64)
    index = Checked(DType.INT64, (place,), len(table), "a code is outside its table")
    entry = Load(DType.INT8, (index,), Tensor.constant("table", table), (Affine(),), (0,))
    return _loop(codes_like(codes), entry, origins)


def with_other_sign(source: Tensor, output: Tensor) -> Loop:
    """Between a uint8 and the int8 that is 128 less."""
    return _loop(output, apply(Opcode.XOR, _wide(source, source.shape), 128), ())


def _operands(site: Site) -> tuple[Operand, Operand]:
    if not site.trace.loop(site.call.output):
        raise StaysFloat
    return site.operand(site.call.arguments["self"]), site.operand(site.call.arguments["other"])


def _wide(codes: Tensor, shape: Shape) -> Term:
    return cast(broadcast(codes, shape), DType.INT32)


def _clamp(value: Term, low: int, high: int) -> Term:
    return apply(Opcode.MIN, apply(Opcode.MAX, value, low), high)


def _loop(output: Tensor, value: Term, origins: tuple[Origin, ...]) -> Loop:
    nest = Nest(output.shape, identity(output.shape), cast(value, ELEMENTS[output.dtype]))
    return Loop(outputs=[output], origins=origins, nests=(nest,))
