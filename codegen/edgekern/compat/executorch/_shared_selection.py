"""Takes one library's part out of a selection that several libraries share.

ExecuTorch's builds give one selection to the portable, the quantized and the custom library, so a
name that this library lacks may be another's. It is an error only if it looks like a slip.
"""

from __future__ import annotations

from edgekern._report import Report
from edgekern._suggest import did_you_mean
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.selection_file import SelectedOperator, SelectionFile
from edgekern.errors import SelectionError
from edgekern.model import NativeFunction, OperatorName, SchemaKind
from edgekern.model._schema import DEFAULT_NAMESPACE
from edgekern.resolve.decisions import Providers
from edgekern.resolve.routes import Routes
from edgekern.resolve.selection import Selection

_NOBODY = Providers(frozenset(), {})


def select_own_part(
    routes: Routes,
    file: SelectionFile,
    providers: Providers | None,
    aten: AtenTable,
    report: Report,
) -> Routes:
    """`providers` names all the other libraries; None says that they are not known."""
    selection = Selection(routes, providers or _NOBODY, report)
    if file.selects_all:
        selection.add_everything()
    families = {name.partition(".")[0] for name in routes}
    namespaces = {route.function.namespace for route in routes.values()}
    foreign = []
    for selected in file.operators:
        name = selected.name
        if name.removesuffix(".default") in routes or (selected.all_overloads and name in families):
            selection.add_operator(selected)
        elif (providers or _NOBODY).has_operator(name):
            continue
        elif providers is None and _may_be_foreign(selected, namespaces, aten):
            foreign.append(name)
        else:
            _report_unknown(selected, routes, report)
    report.raise_errors(SelectionError)
    if foreign:
        report.warning(
            f"another library must register these selected operators: {', '.join(foreign)}",
            hint="name the other libraries with --provided, to have that checked",
        )
    selection.warn_of_left_out("ExecuTorch's runtime takes only the CPU's kernels")
    return selection.routes()


def _may_be_foreign(selected: SelectedOperator, namespaces: set[str], aten: AtenTable) -> bool:
    name = OperatorName.parse(selected.name.removesuffix(".default"))
    if selected.has_source:
        return True
    if name.namespace != DEFAULT_NAMESPACE:
        return name.namespace not in namespaces
    if selected.all_overloads and not name.overload:
        return any(known.partition(".")[0] == name.name for known in aten.schemas)
    # Export leaves no functional form in a model, so whoever names one means its out variant.
    schema = aten.schemas.get(name.unqualified)
    return bool(schema and NativeFunction.parse(schema).func.kind() is not SchemaKind.functional)


def _report_unknown(selected: SelectedOperator, routes: Routes, report: Report) -> None:
    family = selected.name.partition(".")[0]
    siblings = [name for name in routes if name.partition(".")[0] == family]
    hints = [
        did_you_mean(selected.name, siblings or routes),
        "if another library registers it, say so with --provided (PROVIDED in CMake)",
    ]
    message = f"'{selected.name}' is selected, but no library has it"
    report.error(message, selected.location, "\n".join(filter(None, hints)))
