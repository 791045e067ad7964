"""A gate checks the types of a boxed call, and picks its kernel.

Most operators of a library have the same arguments and keys as some other, and share its gate.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from edgekern.emit.views import OperatorView


@dataclass(frozen=True)
class Gates:
    # For each gate, the first operator that has it.
    firsts: list[OperatorView]
    # For each operator, its gate.
    numbers: list[int]


def share_gates(operators: Iterable[OperatorView]) -> Gates:
    gates = Gates([], [])
    known: dict[object, int] = {}
    for operator in operators:
        number = known.setdefault(_identity(operator), len(known))
        if number == len(gates.firsts):
            gates.firsts.append(operator)
        gates.numbers.append(number)
    return gates


def _identity(operator: OperatorView) -> object:
    types = (operator.return_type, *(parameter.type for parameter in operator.parameters))
    if operator.choice is None:
        return types
    arguments = tuple((a.name, a.is_write) for a in operator.schema.arguments)
    bindings = operator.route.bindings
    return (
        types,
        arguments,
        *((b.number, b.library, b.outranked_by, b.kernel.pattern) for b in bindings),
    )
