"""Resolves every call of a model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from edgekern.model._device import CPU_ONLY, Device, Devices
from edgekern.program import PRIM_OPS
from edgekern.resolve.calls import Call, bind, misfit, tensors_in
from edgekern.resolve.match import Match, choose
from edgekern.resolve.routes import Route, Routes

if TYPE_CHECKING:
    from edgekern.program import KernelCall, Program


@dataclass(frozen=True)
class Providers:
    """Kernels that are linked in from elsewhere. They cover calls, and are never generated."""

    # Operators that are provided for every dtype and layout.
    names: frozenset[str]
    # Other libraries, which cover just what they declare.
    routes: Routes

    def has_operator(self, name: str) -> bool:
        return name in PRIM_OPS or name in self.names or name in self.routes

    def provider_of(self, site: KernelCall) -> str | None:
        if site.operator in PRIM_OPS:
            return "the runtime, as a prim op"
        if site.operator in self.names:
            return "the host, as declared"
        route = self.routes.get(site.operator)
        if route is None or misfit(route.function.func, site):
            return None
        match = choose(route, bind(route.function.func, site))
        return match.binding.library if match else route.provided_by


@dataclass(frozen=True, slots=True)
class Decision:
    """What becomes of one kernel call."""

    model: str
    method: str
    site: KernelCall
    # None if no library has the operator.
    route: Route | None = None
    # Why the call does not fit the route's schema, if it does not.
    misfit: str | None = None
    call: Call | None = None
    match: Match | None = None
    provider: str | None = None

    @property
    def is_covered(self) -> bool:
        return self.match is not None or self.provider is not None

    @property
    def place(self) -> str:
        chain = f"chain {self.site.chain}, " if self.site.chain else ""
        return f"method '{self.method}', {chain}instruction {self.site.index}"


def decide(
    program: Program, routes: Routes, providers: Providers, devices: Devices = CPU_ONLY
) -> Iterator[Decision]:
    """A call goes to the first of the devices that has a kernel for it."""
    for method in program.methods:
        for site in method.kernel_calls():
            route = routes.get(site.operator)
            yield _decide(program.path, method.name, site, route, providers, devices)


def _decide(
    model: str,
    method: str,
    site: KernelCall,
    route: Route | None,
    providers: Providers,
    devices: Devices,
) -> Decision:
    if route is None:
        return Decision(model, method, site, provider=providers.provider_of(site))
    if reason := misfit(route.function.func, site):
        # Our wrapper would get the call first and refuse it, whoever else has the operator.
        return Decision(model, method, site, route, misfit=reason)
    bound = bind(route.function.func, site)
    calls = [bound.on(device) for device in _fixed_device(site) or devices]
    call, match = next(((c, m) for c in calls if (m := choose(route, c))), (calls[0], None))
    provider = None if match else route.provided_by or providers.provider_of(site)
    return Decision(model, method, site, route, call=call, match=match, provider=provider)


def _fixed_device(site: KernelCall) -> Devices:
    """A file leaves a call's device open, unless it puts all the tensors off the CPU."""
    devices = {Device(t.device.type) for value in site.arguments for t in tensors_in(value)}
    return () if Device.CPU in devices else tuple(sorted(devices))
