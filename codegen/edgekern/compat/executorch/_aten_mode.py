"""ATen mode: PyTorch's own operators, as a library."""

from __future__ import annotations

from edgekern._report import Report
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.selection_file import SelectionFile
from edgekern.emit.compat.torch_views import dispatcher_kernel
from edgekern.emit.validate import schema_faults
from edgekern.model import NativeFunction
from edgekern.model._library import Library, Operator
from edgekern.model._schema import DEFAULT_NAMESPACE
from edgekern.program import PRIM_OPS


def aten_library(aten: AtenTable, selection: SelectionFile, report: Report) -> Library:
    """The operators that the selection can mean, less those that the runtime cannot call."""
    named = {selected.name: selected for selected in selection.operators}
    operators = []
    for unqualified, schema in aten.schemas.items():
        name = f"{DEFAULT_NAMESPACE}::{unqualified}"
        is_wanted = selection.selects_all or name in named or name.partition(".")[0] in named
        if not is_wanted or name in PRIM_OPS:
            continue
        function = NativeFunction.parse(schema)
        fault = next(schema_faults(function.func), None)
        if fault is None:
            operators.append(Operator(function, (dispatcher_kernel(function.name),)))
        elif name in named and not named[name].all_overloads:
            report.error(f"{name}: {fault[0]}", named[name].location, fault[1])
    return Library("ATen", tuple(operators))
