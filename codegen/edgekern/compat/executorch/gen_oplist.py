"""Writes a selected_operators.yaml: the union of models, libraries and named operators."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from edgekern._report import Report
from edgekern.compat.executorch import _tool
from edgekern.compat.executorch._names import qualified, split_names
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.library import load_library
from edgekern.declarations.selection_file import parse_stack_key
from edgekern.errors import DeclarationError, ProgramError, SelectionError
from edgekern.model import ScalarType
from edgekern.program import read_program
from edgekern.resolve.stack_keys import keys_of, spell_key

_EVERY_KERNEL = "default"
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


@dataclass
class _Entry:
    keys: set[str] = field(default_factory=set)
    # The models and libraries that have the operator.
    sources: set[str] = field(default_factory=set)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _tool.new_parser("gen_oplist", __doc__)
    parser.add_argument("--output-path", type=Path, required=True, help="a file, or a directory")
    for flag, summary in {
        "--model-file-path": "a .pte file",
        "--ops-schema-yaml-path": "operator YAML, all of which is selected",
        "--root-ops": "operator names, between commas or spaces",
        "--ops-dict": "JSON, from each operator to a list of its dtypes or kernel keys",
    }.items():
        parser.add_argument(flag, action="append", default=[], help=f"{summary} (repeatable)")
    parser.add_argument("--include-all-operators", action="store_true", help="select everything")
    return _tool.run_tool(_run, _tool.parse(parser, argv))


def _run(arguments: argparse.Namespace, report: Report) -> None:
    entries: dict[str, _Entry] = {}
    for name, keys, source in _selected(arguments, report):
        entry = entries.setdefault(name, _Entry())
        entry.keys.update(keys)
        entry.sources.update([source] if source else [])
    report.raise_errors(SelectionError)
    path: Path = arguments.output_path
    text = _document(entries, arguments.include_all_operators)
    _tool.write_file(path / "selected_operators.yaml" if path.is_dir() else path, text)


def _selected(
    arguments: argparse.Namespace, report: Report
) -> Iterator[tuple[str, Iterable[str], str | None]]:
    """Operators, each with keys and with the file that it came from."""
    for name in split_names(arguments.root_ops):
        yield qualified(name, report), [_EVERY_KERNEL], None
    for text in filter(None, arguments.ops_dict):
        for name, items in _parse_ops_dict(text, report).items():
            keys = [_key(name, item, report) for item in items]
            yield qualified(name, report), keys or [_EVERY_KERNEL], None
    for path in filter(None, arguments.ops_schema_yaml_path):
        for operator in load_library(path, AtenTable.shipped(), report).operators:
            yield str(operator.function.name), [_EVERY_KERNEL], path
    for path in filter(None, arguments.model_file_path):
        try:
            methods = read_program(path).methods
        except ProgramError as error:
            report.absorb(error)
            continue
        for call in (call for method in methods for call in method.kernel_calls()):
            yield call.operator, map(spell_key, keys_of(call)), path


def _parse_ops_dict(text: str, report: Report) -> dict[str, list[str]]:
    hint = 'write it as in {"aten::add.out": ["Float", "v1/3;0,1|3;0,1|3;0,1|3;0,1"]}'
    try:
        table = json.loads(text)
    except (ValueError, RecursionError) as error:
        report.error(f"--ops_dict is not JSON: {error}", hint=hint)
        return {}
    if not isinstance(table, dict) or not all(
        isinstance(items, list) and all(isinstance(item, str) for item in items)
        for items in table.values()
    ):
        report.error("--ops_dict must give each operator a list of dtypes or keys", hint=hint)
        return {}
    return table


def _key(operator: str, item: str, report: Report) -> str:
    """`item` is a key, or a dtype, which stands as the key of one tensor of rank 0."""
    text = item.strip()
    try:
        if text.startswith("v1") or text == _EVERY_KERNEL:
            parse_stack_key(text)
            return text
        return spell_key(((ScalarType.parse(text), ()),))
    except DeclarationError as error:
        report.absorb(error, about=f"--ops_dict, for {operator}")
        return text


def _document(entries: dict[str, _Entry], selects_all: bool) -> str:
    operators = {
        name: {
            "debug_info": [_encodable(source) for source in sorted(entry.sources)] or ["None"],
            "include_all_overloads": False,
            "is_root_operator": True,
            "is_used_for_training": True,
        }
        for name, entry in entries.items()
    }
    document = {
        "build_features": [],
        "custom_classes": [],
        "et_kernel_metadata": {name: sorted(entry.keys) for name, entry in entries.items()},
        "include_all_non_op_selectives": False,
        "include_all_operators": selects_all,
        "kernel_metadata": {},
        "operators": operators,
    }
    return yaml.dump(document, Dumper=_Dumper, default_flow_style=False)


def _encodable(path: str) -> str:
    return path.encode(errors="replace").decode()


if __name__ == "__main__":
    sys.exit(main())
