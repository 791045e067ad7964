"""The headers that make ExecuTorch's own sources selective."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Set

from edgekern.emit.render import render
from edgekern.model import ScalarType


def op_variants_header(dtypes: Mapping[str, Set[ScalarType]] | None) -> str:
    """`dtypes` goes by a switch's name up to its dot. None keeps everything."""
    if dtypes is None:
        return render("compat/selected_op_variants.h", prunes=False)
    whole = sorted(stem for stem, kept in dtypes.items() if len(kept) == len(ScalarType))
    by_dtype = {
        dtype.name: sorted(stem for stem in dtypes.keys() - whole if dtype in dtypes[stem])
        for dtype in ScalarType
    }
    cases = {name: stems for name, stems in by_dtype.items() if stems}
    return render("compat/selected_op_variants.h", prunes=True, whole=whole, cases=cases)


def max_kernel_num_header(count: int | None) -> str:
    return render("compat/selected_max_kernel_num.h", count=count)


def prim_ops_header(names: Iterable[str]) -> str:
    macros = (re.sub(r"[\W_]+", "_", f"INCLUDE_{name}").upper() for name in sorted(names))
    return render("compat/selected_prim_ops.h", macros=list(dict.fromkeys(macros)))
