"""Reads a whole operator library."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from edgekern._report import Report
from edgekern._resources import DATA_DIR
from edgekern.declarations.arg_meta import ALIAS_KEYS
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.functions import FUNCTION_KEYS, read_function
from edgekern.declarations.kernels import KERNEL_KEYS, KernelReader
from edgekern.declarations.nodes import Mapping, Node, parse_documents
from edgekern.declarations.outputs import read_outputs
from edgekern.declarations.reader import Reader
from edgekern.declarations.source import Source
from edgekern.errors import DeclarationError, Location
from edgekern.model import Argument, FunctionSchema, OperatorName, SchemaKind
from edgekern.model._library import Library, Operator
from edgekern.model._schema import DEFAULT_NAMESPACE, TENSOR
from edgekern.model._schema_parser import parse_schema

BUILTIN = "builtin"
BUILTIN_DIR = DATA_DIR / "yaml" / "builtin"

FORMAT_KEY = "edgekern_format"
FORMAT_VERSION = 1

# Keys of ATen's own YAML that ExecuTorch accepts, and that mean nothing for an edge runtime.
_IGNORED_KEYS = (
    *("autogen", "category_override", "cpp_no_default_args", "device_check", "device_guard"),
    *("manual_cpp_binding", "manual_kernel_registration", "precomputed", "python_module"),
    *("structured", "structured_delegate", "structured_inherits", "ufunc_inner_loop"),
)
ENTRY_KEYS = (*FUNCTION_KEYS, *KERNEL_KEYS, *ALIAS_KEYS, "provided_by", "outputs", *_IGNORED_KEYS)


def load_library(name: str, aten: AtenTable, report: Report) -> Library:
    """Reads a YAML file, or `builtin`. Faults go to the report, and the sound entries come back."""
    paths = sorted(map(str, BUILTIN_DIR.glob("*.yaml"))) if name == BUILTIN else [name]
    errors = report.error_count
    operators: dict[OperatorName, Operator] = {}
    for operator in (found for path in paths for found in _read_file(path, aten, report)):
        function = operator.function
        first = operators.setdefault(function.name, operator)
        if first is not operator:
            message = f"{function.name} is declared twice; it is at {first.function.location} too"
            report.error(message, function.location, "list all its kernels in one entry")
    if not operators and report.error_count == errors:
        report.warning("the file declares no operators", Location(name))
    _warn_of_functional_forms(operators.values(), aten, report)
    return Library(name, tuple(operators.values()))


def _read_file(path: str, aten: AtenTable, report: Report) -> Iterator[Operator]:
    try:
        source = Source.read(path, report)
        documents = parse_documents(source, report)
    except DeclarationError as error:
        report.absorb(error)
        return
    reader = Reader(source, report)
    is_builtin = Path(path).resolve().parent == BUILTIN_DIR
    for node in (item for root in documents for item in reader.sequence(root, "operator YAML")):
        if isinstance(node, Mapping) and FORMAT_KEY in node.pairs:
            if not _is_known_format(reader, node):
                return
        elif operator := _read_entry(reader, node, aten, is_builtin):
            yield operator


def _is_known_format(reader: Reader, entry: Mapping) -> bool:
    node = entry.pairs[FORMAT_KEY][1]
    version = reader.text(node, f"'{FORMAT_KEY}'")
    if version == str(FORMAT_VERSION):
        reader.mapping(entry, "the entry that gives the format", [FORMAT_KEY])
        return True
    message = f"this edgekern reads format {FORMAT_VERSION} of operator YAML, not '{version}'"
    reader.error(node, message, "a newer format needs a newer edgekern")
    return False


def _read_entry(reader: Reader, node: Node, aten: AtenTable, is_builtin: bool) -> Operator | None:
    entry = reader.mapping(node, "an operator entry", ENTRY_KEYS)
    if entry is None:
        return None
    function = read_function(reader, entry, aten)
    provided_by = reader.text(entry.get("provided_by"), "'provided_by'") or None
    schema = function.func if function else None
    kernels = KernelReader(reader, entry, schema, is_builtin).read(provided_by is not None)
    if function is None:
        return None
    return Operator(function, kernels, provided_by, read_outputs(reader, entry, function.func))


def _warn_of_functional_forms(
    operators: Iterable[Operator], aten: AtenTable, report: Report
) -> None:
    """Export turns each call into its out variant, so a lone functional form is never called."""
    functions = [operator.function for operator in operators if operator.kernels]
    with_out = {(f.namespace, f.name.name) for f in functions if f.func.out_arguments}
    for function in functions:
        schema = function.func
        makes_tensors = any(result.type == TENSOR for result in schema.returns)
        has_out = (function.namespace, function.name.name) in with_out
        if makes_tensors and not has_out and schema.kind() is SchemaKind.functional:
            sibling = _aten_out_variant(schema, aten)
            report.warning(
                f"{function.name} is not an out variant, so exported models do not call it",
                function.location,
                f"did you mean '{sibling}'?" if sibling else "add '*, Tensor(a!) out' to a form",
            )


def _aten_out_variant(functional: FunctionSchema, aten: AtenTable) -> str | None:
    def inputs(arguments: Iterable[Argument]) -> list[tuple[str, str]]:
        return [(a.name, str(a.type)) for a in arguments if not a.is_out]

    if functional.name.namespace != DEFAULT_NAMESPACE:
        return None
    for name, text in aten.schemas.items():
        if name.startswith(f"{functional.name.name}."):
            schema = parse_schema(text)
            if schema.out_arguments and inputs(schema.arguments) == inputs(functional.arguments):
                return name
    return None
