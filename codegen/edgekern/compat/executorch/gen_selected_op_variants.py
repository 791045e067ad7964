"""Writes selected_op_variants.h, which tells ExecuTorch's kernels which dtypes to compile."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from edgekern._report import Report
from edgekern.compat.executorch import _tool
from edgekern.compat.executorch._names import read_selection
from edgekern.compat.executorch._switches import switch_dtypes
from edgekern.declarations.aten import AtenTable
from edgekern.emit.compat.selection_headers import op_variants_header


def main(argv: Sequence[str] | None = None) -> int:
    parser = _tool.new_parser("gen_selected_op_variants", __doc__)
    parser.add_argument("--yaml-file-path", required=True, help="a selected_operators.yaml")
    parser.add_argument("--output-dir", type=Path, required=True)
    return _tool.run_tool(_run, _tool.parse(parser, argv))


def _run(arguments: argparse.Namespace, report: Report) -> None:
    selection = read_selection(arguments.yaml_file_path, report)
    prunes = bool(selection.operators) and not selection.selects_all
    dtypes = switch_dtypes(selection.operators, AtenTable.shipped()) if prunes else None
    _tool.write_file(arguments.output_dir / "selected_op_variants.h", op_variants_header(dtypes))


if __name__ == "__main__":
    sys.exit(main())
