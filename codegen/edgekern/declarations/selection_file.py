"""Reads ExecuTorch's `selected_operators.yaml`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from edgekern._report import Report
from edgekern.declarations.nodes import Mapping, Node, Scalar, Sequence, parse_documents
from edgekern.declarations.reader import Reader
from edgekern.declarations.source import Source
from edgekern.errors import DeclarationError, Location
from edgekern.model import ScalarType
from edgekern.model._dim_order import parse_dim_order

_TOP_KEYS = (
    *("operators", "et_kernel_metadata", "include_all_operators", "include_all_non_op_selectives"),
    *("kernel_metadata", "custom_classes", "build_features", "debug_info"),
)
_OPERATOR_KEYS = (
    *("is_root_operator", "include_all_overloads", "is_used_for_training", "debug_info", "name"),
)
_KEY_ENTRY = re.compile(r"([0-9]{1,3});([0-9,]*)")

# A key as ExecuTorch's tools spell it: a dtype and a dim order for each tensor that they saw.
StackKey = tuple[tuple[ScalarType, tuple[int, ...]], ...]


@dataclass(frozen=True)
class SelectedOperator:
    name: str
    location: Location | None = None
    # None selects every kernel.
    keys: tuple[StackKey, ...] | None = None
    all_overloads: bool = False
    # Whether a tool found the name in a model or a library, so that it is no typing mistake.
    has_source: bool = False


@dataclass(frozen=True)
class SelectionFile:
    operators: tuple[SelectedOperator, ...] = ()
    selects_all: bool = False


def load_selection(path: str, report: Report) -> SelectionFile:
    """Faults go to the report."""
    try:
        source = Source.read(path, report)
        documents = parse_documents(source, report)
    except DeclarationError as error:
        report.absorb(error)
        return SelectionFile()
    if not documents:
        report.warning("the file selects no operators", Location(path))
    reader = Reader(source, report)
    roots = [root for node in documents if (root := reader.mapping(node, "a selection", _TOP_KEYS))]
    flags = [reader.flag(r.get("include_all_operators"), "'include_all_operators'") for r in roots]
    return SelectionFile(tuple(op for root in roots for op in _operators(reader, root)), any(flags))


def _operators(reader: Reader, root: Mapping) -> Iterator[SelectedOperator]:
    empty = Mapping(0, 0)
    operators = reader.mapping(root.get("operators"), "'operators'") or empty
    metadata = reader.mapping(root.get("et_kernel_metadata"), "'et_kernel_metadata'") or empty
    for name, (key, _) in (metadata.pairs | operators.pairs).items():
        options = reader.mapping(operators.get(name), "an operator", _OPERATOR_KEYS) or empty
        is_root, all_overloads = (
            reader.flag(options.get(flag), f"'{flag}'") is not False
            for flag in ("is_root_operator", "include_all_overloads")
        )
        keys = [_key(reader, item) for item in reader.sequence(metadata.get(name), "a key list")]
        specific = tuple(key for key in keys if key)
        if is_root:
            whole = not keys or len(specific) < len(keys)
            chosen = None if whole else specific
            has_source = _names_a_source(options.get("debug_info"))
            yield SelectedOperator(name, reader.location(key), chosen, all_overloads, has_source)


def _names_a_source(debug_info: Node | None) -> bool:
    """gen_oplist writes the path of a model or a library here, and otherwise `None`."""
    items = debug_info.items if isinstance(debug_info, Sequence) else []
    return any(isinstance(item, Scalar) and not item.is_null for item in items)


def _key(reader: Reader, node: Node) -> StackKey | None:
    text = reader.text(node, "a kernel key")
    return reader.attempt(node, partial(parse_stack_key, text)) if text is not None else None


def parse_stack_key(text: str) -> StackKey:
    """Reads `v1/6;0,1|6;0,1`. `default`, like the key of a call with no tensors, gives ()."""
    if text in ("default", "v1", "v1/"):
        return ()
    entries = [_KEY_ENTRY.fullmatch(entry) for entry in text.removeprefix("v1/").split("|")]
    if not text.startswith("v1/") or not all(entries):
        raise DeclarationError(f"'{text[:80]}' is not 'default' or a key such as 'v1/6;0,1|6;0,1'")
    return tuple(_entry(entry[1], entry[2]) for entry in entries if entry)


def _entry(number: str, dims: str) -> tuple[ScalarType, tuple[int, ...]]:
    if int(number) >= len(ScalarType):
        raise DeclarationError(f"no dtype has the number {number}")
    order = [dim for dim in dims.split(",") if dim]
    parse_dim_order(order)
    return ScalarType(int(number)), tuple(map(int, order))
