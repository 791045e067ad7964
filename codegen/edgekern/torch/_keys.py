"""Picks the key that a call should have, while its outputs are still to be made."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

from edgekern.model import Device, ScalarType
from edgekern.model._dim_order import CHANNELS_LAST, DimOrder, at_rank
from edgekern.model._library import Kernel, Operator
from edgekern.model._pattern import Shared
from edgekern.resolve.calls import TensorMeta
from edgekern.resolve.match import Fit, dtype_fit, order_fit
from edgekern.torch._tensors import TensorSpec

V = TypeVar("V")


@dataclass(frozen=True)
class Wish:
    """A tensor of a call. What is not firm gives way to what a kernel needs."""

    spec: TensorSpec
    is_dtype_firm: bool = True
    is_order_firm: bool = True


@dataclass(frozen=True)
class Key:
    """The dtypes and orders that one kernel asks of a call. With no kernel, it asks nothing."""

    kernel: Kernel | None = None
    # How well the firm properties fit.
    fit: Fit = Fit.WRONG_DTYPE
    dtypes: Mapping[str, ScalarType] = field(default_factory=dict)
    orders: Mapping[str, DimOrder] = field(default_factory=dict)

    def order_for(self, argument: str, order: tuple[int, ...]) -> tuple[int, ...]:
        """The dim order in which to pass a tensor that now has `order`."""
        rank = len(order)
        if argument in self.orders:
            return at_rank(self.orders[argument], rank) or order
        # Export gives a kernel transposed views only as contiguous copies, and a kernel that
        # declares nothing has seldom been written for more.
        if self.kernel and self.kernel.pattern.is_default and order != at_rank(CHANNELS_LAST, rank):
            return tuple(range(rank))
        return order


def choose_key(operator: Operator, wishes: Mapping[str, Sequence[Wish]], device: Device) -> Key:
    """Ranks kernels as the runtime does, by what is firm, and then by the rest.

    Where no kernel takes the dim orders, this gives one that takes the dtypes. Where the
    device has no kernels, another's serve: a model for CUDA is often exported on the CPU.
    """
    kernels = [kernel for kernel in operator.kernels if kernel.device is device] or operator.kernels
    offers = [_offer(kernel, wishes) for kernel in kernels]
    needed = Fit.TIED if any(key.fit >= Fit.TIED for _, key, _ in offers) else Fit.WRONG_LAYOUT
    able = [offer for offer in offers if offer[1].fit >= needed]
    finalists = [
        (key, rest)
        for kernel, key, rest in able
        if not any(other.pattern.is_more_specific_than(kernel.pattern) for other, _, _ in able)
    ]
    return max(finalists, key=lambda pair: (pair[0].fit, pair[1]))[0] if finalists else Key()


def _offer(kernel: Kernel, wishes: Mapping[str, Sequence[Wish]]) -> tuple[Kernel, Key, Fit]:
    """The kernel's best key, and how well that fits the properties that are not firm."""
    pattern = kernel.pattern
    dtypes, dtype_fits = _assign(pattern.dtypes, wishes, dtype_fit, lambda w: w.is_dtype_firm)
    orders, order_fits = _assign(pattern.orders, wishes, order_fit, lambda w: w.is_order_firm)
    firm, rest = map(min, zip((Fit.LITERAL, Fit.LITERAL), *dtype_fits, *order_fits, strict=True))
    return kernel, Key(kernel, firm, dtypes, orders), rest


def _assign(
    groups: Sequence[Shared[V]],
    wishes: Mapping[str, Sequence[Wish]],
    fit: Callable[[V, TensorMeta], Fit],
    is_firm: Callable[[Wish], bool],
) -> tuple[dict[str, V], list[tuple[Fit, Fit]]]:
    """Each argument's value, and each group's fit to what is firm and to the rest."""

    def worst(value: V, members: list[Wish], firm: bool) -> Fit:
        fits = (fit(value, wish.spec.meta) for wish in members if is_firm(wish) == firm)
        return min(fits, default=Fit.LITERAL)

    def suits_rank(value: V, members: list[Wish]) -> bool:
        return isinstance(value, ScalarType) or all(
            at_rank(cast(DimOrder, value), len(wish.spec.shape)) is not None for wish in members
        )

    values: dict[str, V] = {}
    group_fits = []
    for group in groups:
        members = [wish for name in group.arguments for wish in wishes.get(name, ())]
        fits = {
            value: (worst(value, members, True), worst(value, members, False))
            for value in group.values
            if suits_rank(value, members)
        }
        if not fits:
            return {}, [(Fit.WRONG_DTYPE, Fit.WRONG_DTYPE)]
        best = max(fits, key=fits.__getitem__)
        values.update(dict.fromkeys(group.arguments, best))
        group_fits.append(fits[best])
    return values, group_fits
