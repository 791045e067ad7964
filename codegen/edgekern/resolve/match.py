"""Picks the kernel for one call. The runtime's detail/choice.h applies the same rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

from edgekern.model import Device, ScalarType
from edgekern.model._dim_order import DimOrder, at_rank, describe_order
from edgekern.model._library import Kernel
from edgekern.model._pattern import KeyPattern, Shared
from edgekern.resolve.calls import Call, TensorMeta
from edgekern.resolve.routes import Binding, Route

V = TypeVar("V")


class Fit(IntEnum):
    WRONG_DTYPE = 0
    WRONG_LAYOUT = 1
    # The declared layout in memory, spelt with its size-1 dimensions elsewhere.
    TIED = 2
    LITERAL = 3


def dtype_fit(dtype: ScalarType, tensor: TensorMeta) -> Fit:
    return Fit.LITERAL if tensor.dtype == dtype else Fit.WRONG_DTYPE


def order_fit(declared: DimOrder, tensor: TensorMeta) -> Fit:
    order = at_rank(declared, len(tensor.order))
    if order is None:
        return Fit.WRONG_LAYOUT
    if order == tensor.order:
        return Fit.LITERAL
    wanted, actual = ([d for d in o if d not in tensor.unit_dims] for o in (order, tensor.order))
    return Fit.TIED if wanted == actual else Fit.WRONG_LAYOUT


def best_value(group: Shared[V], call: Call, fit: Callable[[V, TensorMeta], Fit]) -> tuple[V, Fit]:
    """The first of the group's values that best fits all its arguments at once."""
    tensors = [meta for _, meta in call.tensors(group.arguments)]
    fits = [min((fit(v, t) for t in tensors), default=Fit.LITERAL) for v in group.values]
    return group.values[fits.index(max(fits))], max(fits)


def _group_fits(pattern: KeyPattern, call: Call) -> Iterator[tuple[Fit, tuple[str, ...], str]]:
    """Each group's fit, its arguments, and what it allows."""
    for dtypes in pattern.dtypes:
        yield best_value(dtypes, call, dtype_fit)[1], dtypes.arguments, describe_dtypes(dtypes)
    for orders in pattern.orders:
        yield best_value(orders, call, order_fit)[1], orders.arguments, describe_orders(orders)


def pattern_fit(pattern: KeyPattern, call: Call) -> Fit:
    return min((fit for fit, _, _ in _group_fits(pattern, call)), default=Fit.LITERAL)


@dataclass(frozen=True, slots=True)
class Match:
    binding: Binding
    fit: Fit


def choose(route: Route, call: Call) -> Match | None:
    """In the first library with a match: the most specific; then a literal fit; then the first."""
    for bindings in route.by_library(call.device):
        fits = {b.number: pattern_fit(b.kernel.pattern, call) for b in bindings}
        matching = {number for number, fit in fits.items() if fit >= Fit.TIED}
        finalists = [b for b in bindings if b.number in matching and not b.outranked_by & matching]
        if finalists:
            winner = max(finalists, key=lambda binding: fits[binding.number])
            return Match(winner, fits[winner.number])
    return None


def choose_on_each_device(route: Route, call: Call) -> list[Match]:
    """For a call that may be made on any device."""
    return [match for device in route.devices if (match := choose(route, call.on(device)))]


def why_chosen(match: Match) -> str:
    pattern = match.binding.kernel.pattern
    if pattern.is_default:
        return f"it is the default kernel of {match.binding.library}{_on(pattern.device)}"
    tie = ", apart from where size-1 dimensions stand" if match.fit is Fit.TIED else ""
    return f"the call matches {describe_pattern(pattern)}{tie}"


def why_not(binding: Binding, call: Call, winner: Match | None) -> str:
    if binding.kernel.device is not call.device:
        return why_elsewhere(binding.kernel, call)
    for fit, arguments, allowed in _group_fits(binding.kernel.pattern, call):
        if fit < Fit.TIED:
            found = dict.fromkeys(
                f"{name} is {meta.dtype.name if fit is Fit.WRONG_DTYPE else list(meta.order)}"
                for name, meta in call.tensors(arguments)
            )
            return f"it takes {allowed}, but {', '.join(found)}"
    if winner and winner.binding.library != binding.library:
        return f"{winner.binding.library} comes before {binding.library}"
    if winner and winner.binding.number in binding.outranked_by:
        return "a more specific kernel matches"
    return "another kernel matches literally, or is declared first"


def why_elsewhere(kernel: Kernel, call: Call) -> str:
    return f"it runs on {kernel.device.name}, but the call is on {call.device.name}"


def describe_dtypes(group: Shared[ScalarType]) -> str:
    return f"{' = '.join(group.arguments)}: {' | '.join(dtype.name for dtype in group.values)}"


def describe_orders(group: Shared[DimOrder]) -> str:
    return f"{' = '.join(group.arguments)}: {' | '.join(map(describe_order, group.values))}"


def describe_pattern(pattern: KeyPattern) -> str:
    """As in `self = out: Float | Half; self: channels_last`."""
    parts = [*map(describe_dtypes, pattern.dtypes), *map(describe_orders, pattern.orders)]
    return ("; ".join(parts) or "any call") + _on(pattern.device)


def _on(device: Device) -> str:
    return "" if device is Device.CPU else f", on {device.name}"
