"""The coverage proof: one error for each operator that has a call without a kernel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from edgekern._suggest import nearest
from edgekern.declarations.aten import AtenTable
from edgekern.errors import Diagnostic, Location
from edgekern.model import FunctionSchema, OperatorName
from edgekern.model._schema import DEFAULT_NAMESPACE
from edgekern.model._schema_parser import parse_schema
from edgekern.resolve.calls import describe_arguments, tensors_in
from edgekern.resolve.decisions import Decision, Providers
from edgekern.resolve.match import describe_pattern
from edgekern.resolve.routes import Route, Routes
from edgekern.resolve.suggested_entry import suggest_entry

_MOST_CALLS_SHOWN = 4
_PROVIDE_OR_WRITE = (
    "if the host runtime or another library has it, declare that with --provided;",
    "otherwise add this entry to your YAML, and write the kernel:",
)
_WRITE = ("add this entry to a YAML file, write the kernel, and pass --library and --source:",)


def uncovered(
    decisions: Iterable[Decision],
    routes: Routes,
    providers: Providers,
    aten: AtenTable,
    has_host: bool = True,
) -> Iterator[Diagnostic]:
    """Without a host runtime, as in a compiled model, nobody else can provide a kernel."""
    by_operator: dict[str, list[Decision]] = defaultdict(list)
    for decision in decisions:
        if not (decision.is_covered if has_host else decision.match):
            by_operator[decision.site.operator].append(decision)
    offered = providers.routes | routes
    for name, missing in by_operator.items():
        if misfit := next((decision for decision in missing if decision.misfit), None):
            yield _misfit(name, misfit, routes[name])
        else:
            yield _missing(name, missing, offered, aten, has_host)


def _misfit(name: str, decision: Decision, route: Route) -> Diagnostic:
    return Diagnostic(
        f"the model's call of {name} does not fit its schema: {decision.misfit}",
        Location(decision.model),
        f"the call, at {decision.place}: {describe_arguments(None, decision.site)}\n"
        f"the schema, at {route.function.location}: {route.function.func}",
    )


def _missing(
    name: str, missing: list[Decision], offered: Routes, aten: AtenTable, has_host: bool
) -> Diagnostic:
    operator = OperatorName.parse(name)
    route = offered.get(name)
    is_aten = operator.namespace == DEFAULT_NAMESPACE and operator.unqualified in aten.schemas
    schema = route.function.func if route else None
    if schema is None and is_aten:
        schema = parse_schema(aten.schemas[operator.unqualified])

    distinct = _distinct_calls(missing)
    count = f"{len(missing)} calls" if len(missing) > 1 else "1 call"
    cause = "no kernel takes the dtypes or dim orders of" if route else "no library has it, for"
    if route and (call := missing[0].call) and route.left_out and call.device not in route.devices:
        cause = f"it has no {call.device.name} kernel, for"
    lines = [
        *_call_lines(distinct, schema),
        *_offer_lines(operator, route, offered),
        *(_PROVIDE_OR_WRITE if has_host else _WRITE),
        *suggest_entry(operator, schema, is_aten, [decision.site for decision in distinct]),
    ]
    message = f"missing operator {name}: {cause} {count}"
    return Diagnostic(message, Location(missing[0].model), "\n".join(lines))


def _distinct_calls(decisions: list[Decision]) -> list[Decision]:
    """The first call with each combination of dtypes and dim orders."""
    first: dict[object, Decision] = {}
    for decision in decisions:
        arguments = decision.site.arguments
        key = tuple(tuple((t.dtype, t.dim_order) for t in tensors_in(value)) for value in arguments)
        first.setdefault(key, decision)
    return list(first.values())


def _call_lines(distinct: list[Decision], schema: FunctionSchema | None) -> Iterator[str]:
    for decision in distinct[:_MOST_CALLS_SHOWN]:
        yield f"called in {decision.model}, {decision.place}, with"
        yield f"  {describe_arguments(schema, decision.site)}"
    if len(distinct) > _MOST_CALLS_SHOWN:
        yield f"and with {len(distinct) - _MOST_CALLS_SHOWN} more combinations"


def _offer_lines(operator: OperatorName, route: Route | None, offered: Routes) -> Iterator[str]:
    if route:
        yield "on offer:"
        for binding in route.bindings:
            kernel = binding.kernel
            yield f"  {kernel.name} ({binding.library}) for {describe_pattern(kernel.pattern)}"
        for kernel in route.left_out:
            flag = f"--devices {kernel.device.name.lower()}"
            yield f"  {kernel.name} (with {flag}) for {describe_pattern(kernel.pattern)}"
    others = [name for name in offered if name != str(operator)]
    siblings = [name for name in others if OperatorName.parse(name).name == operator.name]
    if siblings:
        yield f"the nearest overload on offer is {nearest(str(operator), siblings) or siblings[0]}"
