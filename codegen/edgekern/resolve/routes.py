"""Merges libraries by priority: for each operator, every kernel that a call could reach."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from edgekern._report import Report
from edgekern.model import Device, FunctionSchema, NativeFunction, ScalarType
from edgekern.model._device import CPU_ONLY, Devices
from edgekern.model._library import Kernel, Library, Operator


@dataclass(frozen=True, slots=True)
class Binding:
    """A kernel's place in a route."""

    # Unique within the route. Selection drops bindings, but keeps the numbers of the others.
    number: int
    kernel: Kernel
    # The operator as the kernel's own library declares it.
    function: NativeFunction
    library: str
    # The more specific kernels of the same library.
    outranked_by: frozenset[int]


@dataclass(frozen=True, slots=True)
class Route:
    function: NativeFunction
    # By library, then by device, and then as declared.
    bindings: tuple[Binding, ...] = ()
    # Who serves the calls that no binding does.
    provided_by: str | None = None
    # The dtypes of the selected calls' tensors; None if the whole operator is selected.
    dtypes: frozenset[ScalarType] | None = None
    # The kernels for devices that were not asked for.
    left_out: tuple[Kernel, ...] = ()

    @property
    def devices(self) -> Devices:
        return tuple(sorted({binding.kernel.device for binding in self.bindings}))

    def by_library(self, device: Device = Device.CPU) -> Iterator[list[Binding]]:
        bindings = (binding for binding in self.bindings if binding.kernel.device is device)
        return (list(group) for _, group in groupby(bindings, lambda b: b.library))

    def takes_every_call(self, device: Device = Device.CPU) -> bool:
        kernels = (binding.kernel for binding in self.bindings)
        return any(kernel.pattern.is_default and kernel.device is device for kernel in kernels)


# By the name that a runtime looks up, such as "aten::add.out".
Routes = dict[str, Route]


def has_devices(routes: Iterable[Route]) -> bool:
    """Whether any kernel runs off the CPU."""
    return any(b.kernel.device is not Device.CPU for route in routes for b in route.bindings)


def merge_libraries(
    libraries: Iterable[Library], report: Report, devices: Devices = CPU_ONLY
) -> Routes:
    """Earlier libraries win. What a default kernel or a provider hides is left out."""
    routes: Routes = {}
    for library in libraries:
        for operator in library.operators:
            name = str(operator.function.name)
            route = routes.get(name)
            if route is None:
                routes[name] = _extend(Route(operator.function), operator, library.name, devices)
            elif _calling_convention(route.function.func) != _calling_convention(
                operator.function.func
            ):
                report.error(
                    f"{name} has another schema at {route.function.location}",
                    operator.function.location,
                    f"there it is {route.function.func}",
                )
            elif route.provided_by is None and not all(map(route.takes_every_call, devices)):
                routes[name] = _extend(route, operator, library.name, devices)
    return routes


def _calling_convention(schema: FunctionSchema) -> object:
    """What two declarations of one operator must agree on."""
    return (
        [(a.name, str(a.type).replace("SymInt", "int"), a.is_write) for a in schema.arguments],
        [(result.type, result.is_write) for result in schema.returns],
    )


def _extend(route: Route, operator: Operator, library: str, devices: Devices) -> Route:
    open_devices = [device for device in devices if not route.takes_every_call(device)]
    reachable = (kernel for kernel in operator.kernels if kernel.device in open_devices)
    numbered = list(enumerate(reachable, len(route.bindings)))
    added = (
        Binding(
            number,
            kernel,
            operator.function,
            library,
            frozenset(
                n
                for n, other in numbered
                if n != number and other.pattern.is_more_specific_than(kernel.pattern)
            ),
        )
        for number, kernel in numbered
    )
    return replace(
        route,
        bindings=(*route.bindings, *added),
        provided_by=operator.provided_by,
        left_out=(*route.left_out, *(k for k in operator.kernels if k.device not in devices)),
    )
