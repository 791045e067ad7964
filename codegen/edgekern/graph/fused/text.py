"""Nests and epilogues as formulas, for dumps. The axes are i0, i1, ..."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine
from edgekern.graph.fused.epilogue import Epilogue
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Apply, Checked, Literal, Load, Position, Reduce, Term
from edgekern.graph.values import Tensor
from edgekern.ir.opcodes import Opcode


def formula(work: Nest | Epilogue, name: Callable[[Tensor], str]) -> str:
    """A term that is used twice gets a name, as in `(v0 := ...)`."""
    order = terms.walk(work.value)
    uses = Counter(operand for term in order for operand in term.operands)
    shared: dict[Term, str] = {}

    def text(term: Term) -> str:
        if term in shared:
            return shared[term]
        spelt = _spelt(term, [*map(text, term.operands)], name)
        if uses[term] < 2 or isinstance(term, Literal):
            return spelt
        shared[term] = f"v{len(shared)}"
        return f"({shared[term]} := {spelt})"

    if isinstance(work, Epilogue):
        return f"over {list(work.rows)} x {list(work.columns)}: {text(work.value)}"
    folded = "".join(f", folding i{axis}" for axis in sorted(work.reduced))
    index = ", ".join(map(_affine, work.index))
    return f"over {list(work.shape)}{folded}: out[{index}] = {text(work.value)}"


def _spelt(term: Term, operands: list[str], name: Callable[[Tensor], str]) -> str:
    match term:
        case Literal():
            return repr(term.value)
        case Position():
            return _affine(term.affine)
        case Load():
            picks = dict(zip(term.picked, operands, strict=True))
            index = (picks.get(dim) or _affine(each) for dim, each in enumerate(term.index))
            return f"{name(term.tensor)}[{', '.join(index)}]"
        case Checked():
            return f"checked({operands[0]} < {term.limit})"
        case Reduce():
            return f"fold_{term.opcode.value}({operands[0]})"
        case Apply():
            function = term.dtype.name.lower() if term.opcode is Opcode.CAST else term.opcode.value
            return f"{function}({', '.join(operands)})"
    return "sum"


def _affine(affine: Affine) -> str:
    parts = [f"i{axis}" if factor == 1 else f"{factor} i{axis}" for axis, factor in affine.steps]
    return " + ".join([*parts, str(affine.offset)] if affine.offset or not parts else parts)
