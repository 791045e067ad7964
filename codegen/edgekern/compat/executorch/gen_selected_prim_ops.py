"""Writes selected_prim_ops.h, which tells ExecuTorch which of its prim ops to compile."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from edgekern._report import Report
from edgekern._suggest import did_you_mean
from edgekern.compat.executorch import _tool
from edgekern.compat.executorch._names import qualified, read_selection, split_names
from edgekern.declarations.selection_file import SelectedOperator, SelectionFile
from edgekern.emit.compat.selection_headers import prim_ops_header
from edgekern.errors import SelectionError
from edgekern.program import PRIM_OPS


def main(argv: Sequence[str] | None = None) -> int:
    parser = _tool.new_parser("gen_selected_prim_ops", __doc__)
    parser.add_argument("--prim-op-names", action="append", help="names, between commas")
    parser.add_argument("--op-selection-yaml-path", help="a selected_operators.yaml")
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments = _tool.parse(parser, argv)
    if arguments.prim_op_names is None and not arguments.op_selection_yaml_path:
        parser.error("give --prim-op-names, --op-selection-yaml-path or both")
    return _tool.run_tool(_run, arguments)


def _run(arguments: argparse.Namespace, report: Report) -> None:
    path = arguments.op_selection_yaml_path
    file = read_selection(path, report) if path else SelectionFile()
    typed = (qualified(name, report) for name in split_names(arguments.prim_op_names or ()))
    names = set(PRIM_OPS if file.selects_all else ())
    for selected in (*file.operators, *map(SelectedOperator, typed)):
        names.update(_meant_by(selected, report))
    report.raise_errors(SelectionError)
    _tool.write_file(arguments.output_dir / "selected_prim_ops.h", prim_ops_header(names))


def _meant_by(selected: SelectedOperator, report: Report) -> list[str]:
    name = selected.name
    overloads = [op for op in PRIM_OPS if selected.all_overloads and op.startswith(f"{name}.")]
    # A model may come from an ExecuTorch with more prim ops than we know.
    is_known = name in PRIM_OPS or overloads or selected.has_source
    if name.startswith("executorch_prim::") and not is_known:
        hint = did_you_mean(name, sorted(PRIM_OPS))
        report.error(f"'{name}' is not a prim op", selected.location, hint)
    return [name, *overloads]


if __name__ == "__main__":
    sys.exit(main())
