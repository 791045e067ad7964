"""Writes the header that sizes ExecuTorch's registry for the selected kernels and the prim ops."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from edgekern._report import Report
from edgekern.compat.executorch import _tool
from edgekern.compat.executorch._names import read_selection
from edgekern.declarations.selection_file import SelectionFile
from edgekern.declarations.source import Source
from edgekern.emit.compat.selection_headers import max_kernel_num_header
from edgekern.errors import Diagnostic, Location, SelectionError
from edgekern.model import OperatorName

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TABLE_START = re.compile(r"\bprim_ops\s*\[\s*\]\s*=\s*\{")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _tool.new_parser("gen_max_kernel_num", __doc__)
    add = parser.add_argument
    add("--oplist-yaml", action="append", required=True, help="a selection (repeatable)")
    add("--prim-ops-source", required=True, help="ExecuTorch's register_prim_ops.cpp")
    add("--output-path", type=Path, required=True, help="the header to write")
    return _tool.run_tool(_run, _tool.parse(parser, argv))


def _run(arguments: argparse.Namespace, report: Report) -> None:
    counts = [_entry_count(read_selection(path, report)) for path in arguments.oplist_yaml]
    counts.append(_prim_op_count(Source.read(arguments.prim_ops_source, report)))
    total = None if None in counts else sum(filter(None, counts))
    _tool.write_file(arguments.output_path, max_kernel_num_header(total))


def _entry_count(selection: SelectionFile) -> int | None:
    """One for each key, as ExecuTorch counts. None if only the libraries could tell."""
    if selection.selects_all or any(
        op.all_overloads and not OperatorName.parse(op.name).overload for op in selection.operators
    ):
        return None
    return sum(len(op.keys) if op.keys else 1 for op in selection.operators)


def _prim_op_count(source: Source) -> int:
    """The `Kernel(...)` entries of the array `prim_ops`."""
    code = _STRING_OR_COMMENT.sub(" ", source.text)
    start = _TABLE_START.search(code)
    count, depth = 0, 1
    for token in re.findall(r"[{}]|\bKernel\s*\(", code[start.end() :] if start else ""):
        depth += {"{": 1, "}": -1}.get(token, 0)
        if depth == 0:
            break
        count += token.startswith("Kernel")
    if not count:
        message = "there is no array 'prim_ops' of Kernel entries in this file"
        hint = "give ExecuTorch's kernels/prim_ops/register_prim_ops.cpp"
        raise SelectionError(Diagnostic(message, Location(source.path), hint))
    return count


if __name__ == "__main__":
    sys.exit(main())
