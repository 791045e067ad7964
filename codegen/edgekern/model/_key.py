"""Kernel keys: one dtype and one dim order for each tensor argument."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from edgekern.errors import DeclarationError
from edgekern.model._device import Device
from edgekern.model._dim_order import DimOrder, parse_dim_order
from edgekern.model._pattern import KeyPattern
from edgekern.model._pattern_builder import (
    PatternBuilder,
    parse_dim_orders,
    parse_dtype,
    parse_dtypes,
)
from edgekern.model._scalar_type import ScalarType

KERNEL_KEY_VERSION = 1


def _native_string(dtype: ScalarType | None, order: DimOrder | None) -> str:
    spelt = ",".join(map(str, order)) if isinstance(order, tuple) else order or "*"
    return f"{'*' if dtype is None else dtype.value};{spelt}"


@dataclass(frozen=True, slots=True, init=False)
class ETKernelKeyOpArgMeta:
    """One tensor argument of a key. None leaves its dtype or its order unconstrained.

    The constructor also takes a dtype's name, an order as a list, and "any" for either.
    """

    arg_name: str
    dtype: ScalarType | None
    dim_order: DimOrder | None

    def __init__(
        self,
        arg_name: str,
        dtype: ScalarType | str | None,
        dim_order: Sequence[int] | str | None,
    ) -> None:
        order = None if dim_order is None else parse_dim_order(dim_order)
        object.__setattr__(self, "arg_name", arg_name)
        object.__setattr__(self, "dtype", None if dtype is None else parse_dtype(dtype))
        object.__setattr__(self, "dim_order", order)

    def to_native_string(self) -> str:
        """As in `6;0,2,3,1`, `6;channels_last` or `*;*`."""
        return _native_string(self.dtype, self.dim_order)


@dataclass(frozen=True, slots=True)
class ETKernelKey:
    """The tensors that a kernel takes, in schema order; or, if `default`, all that are left."""

    arg_meta: tuple[ETKernelKeyOpArgMeta, ...] = ()
    default: bool = False
    version: int = KERNEL_KEY_VERSION
    device: Device = Device.CPU

    def __post_init__(self) -> None:
        object.__setattr__(self, "arg_meta", tuple(self.arg_meta))

    @staticmethod
    def gen_from_yaml(
        args: Mapping[str, Sequence[object]],
        type_alias_map: Mapping[str, object],
        dim_order_alias_map: Mapping[str, object],
    ) -> list[ETKernelKey]:
        """One key for each combination of the aliases in use, with arguments in `args`' order.

        `args` maps an argument to `[dtype, dim order]`, each an alias or an inline value.
        Arguments that share an alias share its value. Raises `edgekern.errors.DeclarationError`.
        """
        builder = PatternBuilder(
            {alias: parse_dtypes(value) for alias, value in type_alias_map.items()},
            {alias: parse_dim_orders(value) for alias, value in dim_order_alias_map.items()},
        )
        for name, pair in args.items():
            if isinstance(pair, str) or len(pair) != 2:
                raise DeclarationError(f"'{name}' needs a pair of a dtype and a dim order")
            builder.dtypes.constrain(name, pair[0])
            builder.orders.constrain(name, pair[1])
        return list(expand_keys(builder.build(), list(args)))

    def to_native_string(self) -> str:
        """As in `v1/6;0,1|6;0,1`, or `default`. ExecuTorch's spelling has no device."""
        if self.default:
            return "default"
        return f"v{self.version}/" + "|".join(meta.to_native_string() for meta in self.arg_meta)


def expand_keys(pattern: KeyPattern, arguments: Iterable[str]) -> Iterator[ETKernelKey]:
    """Every key of a pattern, over these tensor arguments."""
    if pattern.is_default:
        yield ETKernelKey(default=True, device=pattern.device)
        return
    names = list(arguments)
    metas: dict[tuple[str, ScalarType | None, DimOrder | None], ETKernelKeyOpArgMeta] = {}
    for dtypes, orders in pattern.combinations():
        fields = [(name, dtypes.get(name), orders.get(name)) for name in names]
        metas.update(
            {field: ETKernelKeyOpArgMeta(*field) for field in fields if field not in metas}
        )
        yield ETKernelKey(tuple(metas[field] for field in fields), device=pattern.device)
