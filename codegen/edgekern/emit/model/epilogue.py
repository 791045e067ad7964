"""An epilogue as a C++ functor, for a kernel to call on each vector of its results."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from textwrap import indent

from edgekern.emit.model.terms import INCLUDES, Element, Scope, digit, sum_text
from edgekern.emit.tile.code import Code, Names
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, runs
from edgekern.graph.fused.epilogue import Epilogue, WithEpilogue
from edgekern.graph.values import Tensor

_FUNCTOR = """\
struct Epilogue {{
{members}\
  EDGEKERN_INLINE Floats operator()(Floats sum, [[maybe_unused]] ptrdiff_t row,
                                    [[maybe_unused]] ptrdiff_t column,
                                    [[maybe_unused]] int count) const {{
{body}\
  }}
}};
"""


@dataclass(frozen=True)
class EpilogueSource:
    """Parts for a `KernelSource`. They define `struct Epilogue`, which is cheap to copy.

    Its call takes the sums from (row, column) on, of which the first `count` lanes are valid, with
    1 <= count <= kLanes. It reads its operands only for those.
    """

    definitions: str
    # Named epilogue0, epilogue1, ...
    operands: dict[str, Tensor]
    # An expression, for the kernel's body.
    constructor: str
    includes: tuple[str, ...] = INCLUDES


def epilogue_source(node: WithEpilogue) -> EpilogueSource:
    """For a node without an epilogue, the functor gives the sums back."""
    epilogue = node.epilogue
    if epilogue:
        epilogue = replace(epilogue, value=terms.rebased(epilogue.value)[0])
    names = {t: f"epilogue{i}" for i, t in enumerate(epilogue.operands if epilogue else ())}
    code, result = Code(Names()), "sum"
    if epilogue:
        code.do("using namespace ::edgekern::tile;")
        scope = Scope(code, names, partial(_locate, epilogue), "count")
        sums = (term for term in terms.walk(epilogue.value) if isinstance(term, terms.Sum))
        scope.known.update(dict.fromkeys(sums, Element("sum", is_vector=True)))
        result = scope.value(epilogue.value).lanes
    code.do(f"return {result};")
    code.tidy()
    members = "".join(f"  const void* {name};\n" for name in names.values())
    return EpilogueSource(
        _FUNCTOR.format(members=members, body=indent(code.render(str), "  ")),
        {name: tensor for tensor, name in names.items()},
        f"Epilogue{{{', '.join(names.values())}}}",
    )


def _locate(epilogue: Epilogue, address: Affine) -> tuple[str, int]:
    rows = runs(range(len(epilogue.rows)), epilogue.rows, [address])
    parts = []
    for i, (axis, size) in enumerate(rows):
        inner = prod(length for _, length in rows[i + 1 :])
        parts.append((digit("row", inner, size, is_outermost=i == 0), address.step(axis)))
    step = epilogue.column_step(address)
    assert step is not None
    return sum_text(address.offset, [*parts, ("column", step)]), step
