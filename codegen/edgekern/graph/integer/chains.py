"""Evaluates, for every code, pointwise calls that depend on one quantized tensor alone."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import identity
from edgekern.graph.fused.arithmetic import broadcast, literal
from edgekern.graph.fused.evaluate import run_nest
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Apply, Literal, Load, Term
from edgekern.graph.integer.elementwise import ALL_CODES
from edgekern.graph.integer.site import Operand, StaysFloat, needed
from edgekern.graph.integer.trace import Trace
from edgekern.graph.node import Origin
from edgekern.graph.values import Array, Tensor


def tabulate(
    tensor: Tensor, trace: Trace, operand: Callable[[Tensor], Operand]
) -> tuple[Operand, Array]:
    """The one operand, with the origins of the whole chain; and the result for ALL_CODES."""
    sources: dict[Tensor, Operand] = {}
    arrays: dict[Tensor, Array] = {}
    values: dict[Tensor, Term] = {}
    origins: list[Origin] = []

    def change(term: Term) -> Term:
        if isinstance(term, Apply | Literal):
            return term
        if not isinstance(term, Load) or term.picked:
            raise StaysFloat
        if term.tensor.numel == 1 and (known := trace.constant(term.tensor)) is not None:
            return literal(known.item(), term.dtype)
        if term.tensor.shape != tensor.shape or term.index != identity(tensor.shape):
            raise StaysFloat
        if term.tensor not in values:
            values[term.tensor] = value_of(term.tensor)
        if len(sources) > 1:
            raise StaysFloat
        return values[term.tensor]

    def value_of(each: Tensor) -> Term:
        with suppress(StaysFloat):
            source = operand(each)
            sources[source.codes] = source
            reals = Tensor.constant(each.name, source.quantization.reals(ALL_CODES))
            arrays[reals] = needed(reals.data)
            origins.extend(source.origins)
            return broadcast(reals, reals.shape)
        loop = needed(trace.loop(each))
        if len(loop.nests) != 1 or loop.nests[0].index != identity(tensor.shape):
            raise StaysFloat
        value = terms.rewritten(loop.nests[0].value, change)
        origins.extend(loop.origins)
        return value

    value, results = value_of(tensor), np.empty(ALL_CODES.shape, np.float32)
    if not sources:
        raise StaysFloat
    run_nest(Nest(results.shape, identity(results.shape), value), arrays, results)
    return replace(*sources.values(), origins=tuple(dict.fromkeys(origins))), results
