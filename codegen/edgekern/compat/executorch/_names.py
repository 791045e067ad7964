"""Operator names as people type them into selections."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from edgekern._report import Report
from edgekern.declarations.selection_file import SelectionFile, load_selection
from edgekern.errors import Location, SelectionError
from edgekern.model import OperatorName

_OPERATOR_NAME = re.compile(r"([A-Za-z_]\w*::)?[A-Za-z_]\w*(\.\w+)?", re.ASCII)


def split_names(lists: Iterable[str]) -> list[str]:
    """Commas, white space and CMake's semicolons all separate names."""
    return [name for text in lists for name in re.findall(r"[^,;\s]+", text)]


def qualified(name: str, report: Report, location: Location | None = None) -> str:
    """Adds the namespace if there is none. Only names that pass here reach generated code."""
    if not _OPERATOR_NAME.fullmatch(name):
        report.error(f"'{name[:80]}' is not an operator name", location, "write aten::add.out")
    return str(OperatorName.parse(name))


def read_selection(path: str, report: Report) -> SelectionFile:
    """A `selected_operators.yaml` with every name qualified. Raises the report's errors."""
    file = load_selection(path, report)
    operators = [replace(op, name=qualified(op.name, report, op.location)) for op in file.operators]
    report.raise_errors(SelectionError)
    return replace(file, operators=tuple(operators))
