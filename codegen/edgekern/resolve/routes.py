"""Merges libraries by priority: for each operator, every kernel that a call could reach."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from edgekern._report import Report
from edgekern.model import FunctionSchema, NativeFunction, ScalarType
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
    # By library, and then as declared.
    bindings: tuple[Binding, ...] = ()
    # Who serves the calls that no binding does.
    provided_by: str | None = None
    # The dtypes of the selected calls' tensors; None if the whole operator is selected.
    dtypes: frozenset[ScalarType] | None = None

    def by_library(self) -> Iterator[list[Binding]]:
        return (list(group) for _, group in groupby(self.bindings, lambda b: b.library))

    @property
    def takes_every_call(self) -> bool:
        return any(binding.kernel.pattern.is_default for binding in self.bindings)


# By the name that a runtime looks up, such as "aten::add.out".
Routes = dict[str, Route]


def merge_libraries(libraries: Iterable[Library], report: Report) -> Routes:
    """Earlier libraries win. What a default kernel or a provider hides is left out."""
    routes: Routes = {}
    for library in libraries:
        for operator in library.operators:
            name = str(operator.function.name)
            route = routes.get(name)
            if route is None:
                routes[name] = _extend(Route(operator.function), operator, library.name)
            elif _calling_convention(route.function.func) != _calling_convention(
                operator.function.func
            ):
                report.error(
                    f"{name} has another schema at {route.function.location}",
                    operator.function.location,
                    f"there it is {route.function.func}",
                )
            elif not route.takes_every_call and route.provided_by is None:
                routes[name] = _extend(route, operator, library.name)
    return routes


def _calling_convention(schema: FunctionSchema) -> object:
    """What two declarations of one operator must agree on."""
    return (
        [(a.name, str(a.type).replace("SymInt", "int"), a.is_write) for a in schema.arguments],
        [(result.type, result.is_write) for result in schema.returns],
    )


def _extend(route: Route, operator: Operator, library: str) -> Route:
    numbered = list(enumerate(operator.kernels, len(route.bindings)))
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
    return Route(route.function, (*route.bindings, *added), operator.provided_by)
