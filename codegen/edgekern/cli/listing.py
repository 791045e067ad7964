"""`edgekern list`."""

from __future__ import annotations

import argparse
import json

from edgekern._plan import make_plan
from edgekern._report import Report
from edgekern.cli.request import request_from
from edgekern.model import Device
from edgekern.model._key import expand_keys
from edgekern.resolve.match import describe_pattern
from edgekern.resolve.routes import Route


def run(arguments: argparse.Namespace, report: Report) -> None:
    routes = make_plan(request_from(arguments), report).routes.values()
    if not arguments.json:
        for route in routes:
            _print_route(route)
        return
    # One operator at a time, since each may expand to many keys.
    print("[", end="")
    for index, route in enumerate(routes):
        print("," if index else "", json.dumps(_as_json(route)), sep="\n ", end="")
    print("\n]")


def _print_route(route: Route) -> None:
    print(route.function.func.qualified())
    for binding in route.bindings:
        print(f"  {binding.kernel.name}  for {describe_pattern(binding.kernel.pattern)}")
    if route.provided_by:
        print(f"  otherwise provided by {route.provided_by}")


def _as_json(route: Route) -> dict[str, object]:
    schema = route.function.func
    tensors = [argument.name for argument in schema.tensor_arguments]
    keys: dict[tuple[str, Device], dict[str, None]] = {}
    for kernel in (binding.kernel for binding in route.bindings):
        spelt = (key.to_native_string() for key in expand_keys(kernel.pattern, tensors))
        keys.setdefault((kernel.name, kernel.device), {}).update(dict.fromkeys(spelt))
    kernels = [
        {"name": name, "keys": list(found)}
        | ({} if device is Device.CPU else {"device": device.name})
        for (name, device), found in keys.items()
    ]
    listed = {"op": str(schema.name), "schema": str(schema.qualified()), "kernels": kernels}
    return {**listed, "provided_by": route.provided_by} if route.provided_by else {**listed}
