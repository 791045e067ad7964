"""The comparisons that pick one of an operator's kernels, in terms of detail/choice.h."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from edgekern.emit import cpp_types, names
from edgekern.model import Device, ScalarType
from edgekern.model._dim_order import DimOrder
from edgekern.model._library import Runtime
from edgekern.model._pattern import KeyPattern
from edgekern.resolve.routes import Binding, Route


@dataclass(frozen=True, slots=True)
class ChoiceView:
    # In edgekern::detail.
    type: str
    # The constrained tensors, as our own views in either runtime: types and names.
    parameters: tuple[tuple[str, str], ...]
    # What a typed call or a wrapper passes for them.
    arguments: str
    statements: tuple[str, ...]


def choice_view(
    route: Route, identifiers: list[str], runtime: Runtime, has_devices: bool
) -> ChoiceView | None:
    """`has_devices` is for a registry that has kernels off the CPU. No other looks at devices."""
    patterns = [binding.kernel.pattern for binding in route.bindings]
    if len(patterns) == 1 and patterns[0].is_default and not has_devices:
        return None
    constrained = {
        name
        for pattern in patterns
        for arguments in [g.arguments for g in pattern.dtypes]
        + [g.arguments for g in pattern.orders]
        for name in arguments
    }
    tensors = [
        (argument, name)
        for argument, name in zip(route.function.func.arguments, identifiers, strict=True)
        if argument.name in constrained or (has_devices and argument.is_tensor_like)
    ]
    operands = {a.name: f"written({name})" if a.is_write else name for a, name in tensors}
    passed = "{}" if runtime is Runtime.EDGEKERN else "et::view({})"
    if has_devices:
        statements = _by_device(route, operands, [name for _, name in tensors])
    else:
        statements = ["Choice choice;", *_statements(route, Device.CPU, operands)]
    return ChoiceView(
        "DeviceChoice" if has_devices else "Choice",
        tuple((f"const {cpp_types.value_type(a.type, Runtime.EDGEKERN)}&", n) for a, n in tensors),
        ", ".join(passed.format(name) for _, name in tensors),
        tuple(statements),
    )


def _by_device(route: Route, operands: dict[str, str], tensors: list[str]) -> list[str]:
    lines = [f"DeviceChoice choice(devices_of({', '.join(tensors)}));"]
    for device in route.devices:
        body = "\n".join(_statements(route, device, operands))
        lines.append(f"if (choice.is_on(::edgekern::Device::{device.name})) {{")
        lines += [textwrap.indent(body, "  "), "}"]
    return lines


def _statements(route: Route, device: Device, operands: dict[str, str]) -> Iterator[str]:
    for position, bindings in enumerate(route.by_library(device)):
        if position:
            yield "if (choice.found()) return choice;"
        specialised = [b for b in bindings if not b.kernel.pattern.is_default]
        for binding in specialised:
            yield _describe(binding)
            first, *rest = _terms(binding.kernel.pattern, operands)
            yield f"const Fit fit_{binding.number} = " + "\n    & ".join([first, *rest]) + ";"
        for binding in specialised:
            unless = " && ".join(f"!matches(fit_{n})" for n in sorted(binding.outranked_by))
            offer = f"choice.offer({binding.number}, fit_{binding.number});"
            yield f"if ({unless}) {offer}" if unless else offer
        for binding in bindings:
            if binding.kernel.pattern.is_default:
                yield _describe(binding)
                yield f"choice.otherwise({binding.number});"


def _describe(binding: Binding) -> str:
    return f"// {binding.number}: {binding.kernel.name} ({names.origin(binding.kernel.location)})"


def _terms(pattern: KeyPattern, operands: dict[str, str]) -> Iterator[str]:
    groups = [(map(dtype_literal, g.values), g.arguments) for g in pattern.dtypes]
    groups += [(map(_order_literal, g.values), g.arguments) for g in pattern.orders]
    for values, arguments in groups:
        yield f"share({{{', '.join(values)}}}, {', '.join(operands[name] for name in arguments)})"


def dtype_literal(dtype: ScalarType) -> str:
    return f"::edgekern::ScalarType::{dtype.name}"


def _order_literal(order: DimOrder) -> str:
    if isinstance(order, str):
        return f"Order::{order}()"
    return f"Order{{{', '.join(map(str, order))}}}" if order else "Order::rank0()"
