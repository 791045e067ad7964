"""Export computes 16-bit attention in float32, between casts. This finds what lies beyond those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from edgekern.graph.builder import Builder
from edgekern.graph.calls import Call
from edgekern.graph.node import Node
from edgekern.graph.tracing import RESHAPES, Tracer, plain_call
from edgekern.graph.values import NUMPY_DTYPES, Tensor
from edgekern.model import ScalarType

_CASTS = ("aten::_to_copy.out", "dim_order_ops::_to_dim_order_copy.out")
_MOVES = (*RESHAPES, "aten::permute_copy.out", "aten::slice_copy.Tensor_out")


def without_casts(
    operands: Sequence[Tensor], output: Tensor, tracer: Tracer, builder: Builder
) -> tuple[list[Tensor], Call] | None:
    """The operands in 16 bits, and the cast that alone reads the output.

    None unless all the casts are from and to one dtype.
    """
    readers = tracer.readers[output]
    cast = plain_call(readers[0], *_CASTS) if len(readers) == 1 else None
    if not cast or output.dtype is not ScalarType.Float:
        return None
    if cast.output.dtype not in (ScalarType.Half, ScalarType.BFloat16):
        return None
    tracer.producers.update((node.output, node) for node in builder.nodes)
    calls: list[Node] = []
    found = [_narrowed(tensor, cast.output.dtype, tracer, calls) for tensor in operands]
    if not all(found):
        return None
    builder.nodes += calls
    return [*filter(None, found)], cast


def _narrowed(
    tensor: Tensor, dtype: ScalarType, tracer: Tracer, calls: list[Node]
) -> Tensor | None:
    """Repeats in 16 bits the calls that only move its elements after the cast."""
    if tensor.dtype is dtype:
        return tensor
    if tensor.data is not None:
        narrow = tensor.data.astype(NUMPY_DTYPES[dtype])
        return Tensor.constant(tensor.name, narrow) if (narrow == tensor.data).all() else None
    call = tracer.producer(tensor, *_MOVES) if tensor.dtype is ScalarType.Float else None
    source = _narrowed(call.arguments["self"], dtype, tracer, calls) if call else None
    if not call or not source or call.operator in _CASTS:
        return source
    output = replace(tensor, name=f"{tensor.name}.narrow", dtype=dtype)
    calls.append(replace(call, arguments={**call.arguments, "self": source}, outputs=[output]))
    return output
