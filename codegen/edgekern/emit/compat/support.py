"""Pastes the headers that generated code needs into it.

Existing builds know the generated files by name, and copy or install just those, so a file cannot
include anything of ours.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from edgekern._resources import DATA_DIR

_OWN = Path(__file__).with_name("include")
_RUNTIME = DATA_DIR / "runtime" / "include" / "edgekern" / "detail"
_QUOTED_INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)


def pasted(*headers: str, is_aten_mode: bool = False) -> str:
    """The headers' text, after that of all that they include. Each part has its own guard."""
    # ATen mode has its own version of what the runtime writes for the portable Tensor.
    search_path = [*([_OWN / "aten_mode"] if is_aten_mode else []), _OWN, _RUNTIME]
    seen: set[Path] = set()

    def parts(name: str, beside: Path) -> Iterator[str]:
        path = next(
            found for d in (*search_path, beside) if (found := d / name).is_file()
        ).resolve()
        if path in seen:
            return
        seen.add(path)
        text = path.read_text(encoding="utf-8").replace("#pragma once\n", "")
        for included in _QUOTED_INCLUDE.findall(text):
            yield from parts(included, path.parent)
        guard = f"EDGEKERN_PASTED_{path.stem.upper()}"
        yield f"#ifndef {guard}\n#define {guard}\n{_QUOTED_INCLUDE.sub('', text)}#endif\n"

    return "\n".join(part for header in headers for part in parts(header, _OWN))
