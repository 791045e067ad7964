"""A call as kernel keys see it: its device, and the dtypes and dim orders of its tensors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from edgekern import program
from edgekern.model import BaseType, Device, FunctionSchema, ListType, OptionalType, ScalarType
from edgekern.model._schema import Type


@dataclass(frozen=True, slots=True)
class TensorMeta:
    dtype: ScalarType
    order: tuple[int, ...]
    # The dimensions that are known never to exceed size 1, and so may stand anywhere.
    unit_dims: frozenset[int] = frozenset()

    def __str__(self) -> str:
        return f"{self.dtype.name} {list(self.order)}"


@dataclass(frozen=True, slots=True)
class Call:
    # Each tensor argument's name and tensors: none if it is absent, any number if it is a list.
    arguments: tuple[tuple[str, tuple[TensorMeta, ...]], ...]
    device: Device = Device.CPU

    def on(self, device: Device) -> Call:
        return Call(self.arguments, device)

    def tensors(self, names: Iterable[str]) -> list[tuple[str, TensorMeta]]:
        wanted = set(names)
        return [(name, meta) for name, metas in self.arguments if name in wanted for meta in metas]

    @property
    def dtypes(self) -> frozenset[ScalarType]:
        return frozenset(meta.dtype for _, metas in self.arguments for meta in metas)


_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "Scalar": (int, float, bool),
    "float": (float, int),
    "bool": (bool,),
    "SymBool": (bool,),
    "str": (str,),
}


def misfit(schema: FunctionSchema, call: program.KernelCall) -> str | None:
    """Why a generated wrapper would refuse the call's arguments, if it would."""
    values = call.arguments[:-1]  # The last is the return slot.
    if len(values) != len(schema.arguments):
        return f"it passes {len(values)} arguments, but the schema has {len(schema.arguments)}"
    for argument, value in zip(schema.arguments, values, strict=True):
        if not _has_type(value, argument.type):
            return f"it passes {describe_value(value)} as '{argument.type} {argument.name}'"
    return None


def _has_type(value: program.Argument, type_: Type) -> bool:
    match type_:
        case OptionalType(elem):
            return value is None or _has_type(value, elem)
        case ListType(elem):
            return isinstance(value, tuple) and all(_has_type(item, elem) for item in value)
        case BaseType("Tensor"):
            return isinstance(value, program.Tensor)
        case BaseType(name):
            return type(value) in _PYTHON_TYPES.get(name, (int,))


def bind(schema: FunctionSchema, call: program.KernelCall) -> Call:
    """The call must fit the schema."""
    return Call(
        tuple(
            (argument.name, tuple(_meta(t, argument.is_write) for t in tensors_in(value)))
            for argument, value in zip(schema.arguments, call.arguments, strict=False)
            if argument.is_tensor_like
        )
    )


def tensors_in(value: program.Argument) -> list[program.Tensor]:
    items = value if isinstance(value, tuple) else (value,)
    return [item for item in items if isinstance(item, program.Tensor)]


def _meta(tensor: program.Tensor, is_written: bool) -> TensorMeta:
    # A dynamic output is matched before the kernel resizes it, so its sizes prove nothing.
    unbounded = tensor.dynamism is program.Dynamism.UNBOUNDED
    sizes = () if unbounded or (is_written and tensor.is_dynamic) else tensor.sizes
    units = frozenset(dim for dim, size in enumerate(sizes) if size <= 1)
    return TensorMeta(tensor.dtype, tensor.dim_order, units)


def describe_value(value: program.Argument) -> str:
    """As in `Float[1, 3, 8, 8] order [0, 2, 3, 1]`. The contiguous order goes without saying."""
    if isinstance(value, program.Tensor):
        text = f"{value.dtype.name}{list(value.sizes)}"
        is_plain = list(value.dim_order) == sorted(value.dim_order)
        return text if is_plain else f"{text} order {list(value.dim_order)}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(describe_value, value[:8]))}{', ...' if len(value) > 8 else ''}]"
    return repr(value)[:80]


def describe_arguments(schema: FunctionSchema | None, call: program.KernelCall) -> str:
    """With names, if there is a schema that the call fits."""
    values = [describe_value(value) for value in call.arguments[:-1]]
    if schema is not None and misfit(schema, call) is None:
        values = [f"{a.name}={text}" for a, text in zip(schema.arguments, values, strict=True)]
    return f"({', '.join(values)})"
