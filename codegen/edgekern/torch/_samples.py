"""Makes calls that have a given key."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch

from edgekern.model import Argument, ETKernelKey, ScalarType
from edgekern.model._dim_order import CHANNELS_LAST, CONTIGUOUS, MAX_RANK, DimOrder, at_rank
from edgekern.torch._tensors import TORCH_DTYPES, TensorSpec, map_tensors, scalar_type

# Unequal, so that swapped dimensions show; the last is odd, and longer than a vector.
_SIZES = (*[2] * (MAX_RANK - 3), 3, 5, 19)
_USUAL_RANKS = (2, 4)
_SCALARS = {"float": 1.5, "Scalar": 2, "bool": True, "SymBool": True}

# For a key that leaves a dtype open, where another kernel takes the example's own.
SPARE_DTYPES = tuple(
    ScalarType[name] for name in ("Float", "Double", "Int", "Long", "Half", "Char", "Byte", "Short")
)


class UnfitRank(Exception):
    """An example's tensor cannot have the key's dim order."""


class Layout:
    """One dtype and one dim order for each tensor argument. A dtype of None is the example's."""

    def __init__(
        self, key: ETKernelKey, spare_dtype: ScalarType | None, channels_last: frozenset[str]
    ) -> None:
        """The other arguments say what to do where the key leaves a choice."""
        self._metas = {meta.arg_name: meta for meta in key.arg_meta}
        self._spare_dtype = spare_dtype
        self._channels_last = channels_last

    def fixed_dtype(self, name: str) -> ScalarType | None:
        return self._metas[name].dtype if name in self._metas else None

    def fixed_order(self, name: str) -> DimOrder | None:
        return self._metas[name].dim_order if name in self._metas else None

    def apply(self, name: str, spec: TensorSpec, is_input: bool) -> TensorSpec:
        """Raises UnfitRank."""
        rank, fixed = len(spec.shape), self.fixed_order(name)
        if fixed is None:
            wanted = name in self._channels_last and at_rank(CHANNELS_LAST, rank)
            order = wanted or at_rank(CONTIGUOUS, rank)
        else:
            order = at_rank(fixed, rank)
        if order is None:
            raise UnfitRank
        # An example's integers are likely to be indices, and stay as they are.
        is_open = is_input and TORCH_DTYPES[spec.dtype].is_floating_point
        dtypes = (self.fixed_dtype(name), self._spare_dtype if is_open else None, spec.dtype)
        return replace(spec, dtype=next(d for d in dtypes if d is not None), order=order)

    def make(self, name: str, example: Any, generator: torch.Generator) -> Any:
        """An argument from its example, in which a torch.Size stands for random values."""

        def convert(item: Any) -> torch.Tensor:
            is_shape = isinstance(item, torch.Size)
            shape = tuple(item if is_shape else item.shape)
            dtype = ScalarType.Float if is_shape else scalar_type(item.dtype)
            tensor = self.apply(name, TensorSpec(shape, dtype, ()), is_input=True).empty()
            return fill_randomly(tensor, generator) if is_shape else tensor.copy_(item.detach())

        return map_tensors(convert, example, (torch.Tensor, torch.Size))


def layouts(key: ETKernelKey, names: list[str], spare_dtype: ScalarType | None) -> Iterator[Layout]:
    """Tensors whose order is open: all contiguous, all channels-last, and each channels-last."""
    fixed = {meta.arg_name for meta in key.arg_meta if meta.dim_order is not None}
    free = [name for name in names if name not in fixed]
    for chosen in dict.fromkeys(map(frozenset, [(), free, *([name] for name in free)])):
        yield Layout(key, spare_dtype, chosen)


def fill_randomly(tensor: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Integers stay small, so that a few products and sums fit in any dtype."""
    dtype, shape = tensor.dtype, tensor.shape
    if dtype.is_floating_point or dtype.is_complex:
        wide = torch.complex128 if dtype.is_complex else torch.float64
        return tensor.copy_(torch.randn(shape, dtype=wide, generator=generator))
    low, high = (0, 2) if dtype == torch.bool else (-9 if dtype.is_signed else 0, 10)
    return tensor.copy_(torch.randint(low, high, shape, generator=generator))


def invented_examples(inputs: tuple[Argument, ...], key: ETKernelKey) -> Iterator[dict[str, Any]]:
    """For an elementwise operator: tensors of one shape, at each rank that could suit the key."""
    orders: Mapping[str, object] = {meta.arg_name: meta.dim_order for meta in key.arg_meta}
    fixed = {name: len(order) for name, order in orders.items() if isinstance(order, tuple)}
    for rank in itertools.islice(fixed.values(), 1) if fixed else _USUAL_RANKS:
        yield {
            argument.name: _invent(argument, fixed.get(argument.name, rank))
            for argument in inputs
            if argument.default is None or argument.is_tensor_like
        }


def _invent(argument: Argument, rank: int) -> Any:
    if argument.is_tensor_like:
        shape = torch.Size(_SIZES[len(_SIZES) - rank :])
        return [shape, shape] if argument.is_list else shape
    if str(argument.type).endswith("?"):
        return None
    if str(argument.type) not in _SCALARS:
        raise ValueError(f"no value for '{argument}' can be made up; pass an example call")
    return _SCALARS[str(argument.type)]
