"""Methods share the mutable buffers that have the same name. Export may leave names out, though.

With `share_mutable_buffers=True`, every method has a second piece of planned memory, of one size,
which holds those buffers and nothing else. Their offsets there can stand in for names.
"""

from __future__ import annotations

from dataclasses import replace

from edgekern.graph.importer.accesses import elements
from edgekern.program import Method, Program, Tensor, Value

_SHARED = 1


def with_shared_buffers_named(source: Program) -> Program:
    plans = {method.planned_buffers[_SHARED:] for method in source.methods}
    if [len(plan) for plan in plans] != [1] or any(map(_holds_activations, source.methods)):
        return source
    methods = (replace(method, values=(*map(_named, method.values),)) for method in source.methods)
    return replace(source, methods=(*methods,))


def _offset(value: Value) -> int | None:
    place = value.allocation if isinstance(value, Tensor) else None
    return place.offset if place and place.buffer == _SHARED else None


def _holds_activations(method: Method) -> bool:
    """As it may under a memory plan of the user's own. In-place operators' names end with "_"."""
    calls = (c for c in method.kernel_calls() if not c.operator.partition(".")[0].endswith("_"))
    fresh = elements(method, *method.inputs, *(i for call in calls for i in call.stack[-1:]))
    return any(_offset(method.values[index]) is not None for index in fresh)


def _named(value: Value) -> Value:
    if isinstance(value, Tensor) and not value.name and (offset := _offset(value)) is not None:
        return replace(value, name=f"shared_buffer_at_{offset}")
    return value
