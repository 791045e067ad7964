"""`edgekern explain`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from edgekern._plan import Plan, make_plan
from edgekern._report import Report
from edgekern.cli.request import request_from
from edgekern.errors import printable
from edgekern.program import DelegateCall, KernelCall
from edgekern.resolve.calls import describe_arguments, describe_value
from edgekern.resolve.decisions import Decision
from edgekern.resolve.match import why_chosen, why_elsewhere, why_not


@dataclass(frozen=True)
class _Row:
    """One call. The fields are those of `--json`."""

    method: str
    instruction: int
    op: str
    arguments: str
    # "kernel", "provided", "delegated" or "missing".
    status: str
    reason: str
    kernel: str | None = None
    library: str | None = None
    passed_over: list[dict[str, str]] = field(default_factory=list)
    device: str | None = None


def run(arguments: argparse.Namespace, report: Report) -> None:
    rows = list(_rows(make_plan(request_from(arguments), report)))
    if arguments.json:
        print(json.dumps([asdict(row) for row in rows], indent=1))
        return
    for row in rows:
        outcome = f"{row.kernel} ({row.library})" if row.kernel else row.status
        lines = [
            f"{row.method}:{row.instruction} {row.op}{row.arguments}",
            f"  -> {outcome}: {row.reason}",
            *(f"     not {other['kernel']}: {other['reason']}" for other in row.passed_over),
        ]
        print(*map(printable, lines), sep="\n")
    missing = sum(row.status == "missing" for row in rows)
    print(f"calls: {len(rows)}; without a kernel: {missing}")


def _rows(plan: Plan) -> Iterator[_Row]:
    decisions = iter(plan.decisions)  # In the order of the kernel calls.
    for method in plan.programs[0].methods:
        for step in method.instructions():
            if isinstance(step, KernelCall):
                yield _kernel_row(next(decisions))
            elif isinstance(step, DelegateCall):
                backend = step.delegate.backend
                values = f"({', '.join(map(describe_value, step.arguments))})"
                reason = f"it needs no kernel, but the backend {backend} must be linked in"
                yield _Row(method.name, step.index, backend, values, "delegated", reason)


def _kernel_row(decision: Decision) -> _Row:
    route, match, site = decision.route, decision.match, decision.site
    if match:
        status, reason = "kernel", why_chosen(match)
    elif decision.provider:
        status, reason = "provided", f"by {decision.provider}"
    else:
        no_kernel = "no kernel takes the call" if route else "no library has the operator"
        status, reason = "missing", decision.misfit or no_kernel
    return _Row(
        decision.method,
        site.index,
        site.operator,
        describe_arguments(route.function.func if route else None, site),
        status,
        reason,
        match.binding.kernel.name if match else None,
        match.binding.library if match else None,
        [{"kernel": name, "reason": why} for name, why in _passed_over(decision)],
        match.binding.kernel.device.name if match else None,
    )


def _passed_over(decision: Decision) -> Iterator[tuple[str, str]]:
    """Kernels for devices that were not asked for show only if no other takes the call."""
    route, call, match = decision.route, decision.call, decision.match
    if route is None or call is None:
        return
    for binding in route.bindings:
        if not match or binding is not match.binding:
            yield binding.kernel.name, why_not(binding, call, match)
    for kernel in () if match else route.left_out:
        is_here = kernel.device is call.device
        yield kernel.name, "--devices leaves it out" if is_here else why_elsewhere(kernel, call)
