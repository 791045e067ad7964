"""The structs that tell a kernel template how its operands lie. See SharedTile::fill."""

from __future__ import annotations

from dataclasses import astuple
from textwrap import indent

from edgekern.emit.model.cuda.terms import digits
from edgekern.emit.model.matrices import constants
from edgekern.emit.model.terms import sum_text
from edgekern.graph.gpu.operands import Patches, Stack
from edgekern.graph.windowed.geometry import Axis

_STACK = """\
struct {name} {{
{members}\
  static EDGEKERN_DEVICE int offset(unsigned{matrix}, unsigned{line}, unsigned{position}) {{
    return {offset};
  }}
}};
"""


def source_member(name: str, source: Stack | Patches) -> str:
    if isinstance(source, Patches):
        g = source.geometry
        rest = f"{g.batch}, {g.inputs}, {g.groups}, {str(g.planes > 1).lower()}, {source.lanes}"
        return f"  using {name} = Patches<{slide(g.y)}, {slide(g.x)}, {rest}>;\n"
    sizes = [size for size, _ in source.matrices]
    parts = [*zip(digits("matrix", sizes), (stride for _, stride in source.matrices), strict=True)]
    offset = sum_text(0, [*parts, ("line", source.pitch), ("position", source.step)])
    counts = {"kLines": source.lines, "kLength": source.length, "kLanes": source.lanes}
    members = constants("int", counts) + constants("bool", {"kIsAlongLines": source.is_along_lines})
    used = {word: f" {word}" * (word in offset) for word in ("matrix", "line", "position")}
    return indent(_STACK.format(name=name, members=members, offset=offset, **used), "  ")


def slide(axis: Axis) -> str:
    return f"Slide<{', '.join(map(str, astuple(axis)))}>"
