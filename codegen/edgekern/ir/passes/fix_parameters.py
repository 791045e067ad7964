"""Specialises a kernel on the values of some of its parameters. No type changes."""

from __future__ import annotations

from collections.abc import Mapping

from edgekern.ir.ops import Constant, Function, Value


def fix_parameters(kernel: Function, values: Mapping[int, int]) -> None:
    """By position. Each stays a parameter, which nothing reads."""
    body = kernel.body
    for position, value in sorted(values.items(), reverse=True):
        known = body.params[position]
        body.params[position] = Value(known.type, f"given_{known.name}")
        body.ops.insert(0, Constant(results=[known], value=value, location=kernel.location))
