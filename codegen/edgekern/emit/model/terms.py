"""Terms as C++ statements, in the spelling of the CPU back end."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.graph.fused.affine import Affine
from edgekern.graph.fused.terms import Apply, Checked, Literal, Load, Position, Term
from edgekern.graph.values import Tensor
from edgekern.ir.opcodes import Opcode

INCLUDES = ("model/lanes.h",)

# `a OP b ? a : b` is one instruction, and `a OP b ? b : a` is the other.
_PICKS = {Opcode.LT: ("minimum", "maximum"), Opcode.GT: ("maximum", "minimum")}


@dataclass(frozen=True)
class Element:
    text: str
    is_vector: bool

    @property
    def lanes(self) -> str:
        return self.text if self.is_vector else f"tile::splat<kLanes>({self.text})"


@dataclass(frozen=True)
class Scope:
    """A place in a kernel, with what has been computed before it."""

    code: Code
    names: dict[Tensor, str]
    # An address as C++, at the first lane; and the step to the next lane.
    locate: Callable[[Affine], tuple[str, int]]
    # How many lanes are valid.
    count: str = "kLanes"
    known: dict[Term, Element] = field(default_factory=dict)

    def inside(self, code: Code, count: str | None = None) -> Scope:
        return replace(self, code=code, count=count or self.count, known=dict(self.known))

    def value(self, term: Term) -> Element:
        if isinstance(term, Literal):
            return Element(spelling.literal(term.value, term.dtype), is_vector=False)
        if term not in self.known:
            element = self._compute(term)
            self.known[term] = replace(element, text=self.code.snapshot(element.text))
        return self.known[term]

    def _compute(self, term: Term) -> Element:
        match term:
            case Load():
                return self._load(term)
            case Position():
                first, step = self.locate(term.affine)
                text = f"tile::ramp<kLanes, int64_t>({first}, {step}, 0)"
                return Element(text if step else f"static_cast<int64_t>({first})", bool(step))
            case Checked():
                index = self.value(term.operands[0])
                failure = f"return fail(failure, {spelling.string_literal(term.message)});"
                self.code.do(f"if (static_cast<uint64_t>({index.text}) >= {term.limit}u) {failure}")
                return index
        assert isinstance(term, Apply)
        function, operands = _as_pick(term) or ("", term.operands)
        elements = [self.value(operand) for operand in operands]
        is_vector = any(element.is_vector for element in elements)
        texts = [element.lanes if is_vector else element.text for element in elements]
        if function and is_vector:
            return Element(f"{function}_or_second({', '.join(texts)})", is_vector)
        if function:
            texts = [self.value(operand).text for operand in term.operands]
        sources = [operand.dtype for operand in term.operands]
        return Element(spelling.elementwise(term.opcode, term.dtype, sources, texts), is_vector)

    def _load(self, load: Load) -> Element:
        first, step = self.locate(load.address)
        for dim, operand in zip(load.picked, load.operands, strict=True):
            first += f" + {self.value(operand).text} * {load.tensor.strides[dim]}"
        format_, name = spelling.format_of(load.dtype), self.names[load.tensor]
        if step:
            return Element(f"read_lanes<{format_}, {step}>({name}, {first}, {self.count})", True)
        return Element(f"read_one<{format_}>({name}, {first})", is_vector=False)


def _as_pick(term: Apply) -> tuple[str, tuple[Term, ...]] | None:
    """For a choice between the two numbers that its condition compares, as in relu."""
    test, choices = term.operands[0], term.operands[1:]
    if term.opcode is not Opcode.SELECT or not isinstance(test, Apply) or test.opcode not in _PICKS:
        return None
    orders = (test.operands, test.operands[::-1])
    return (_PICKS[test.opcode][orders.index(choices)], choices) if choices in orders else None


def sum_text(offset: int, parts: list[tuple[str, int]]) -> str:
    """Of `offset` and the multiples."""
    texts = [text if factor == 1 else f"{text} * {factor}" for text, factor in parts if factor]
    return " + ".join([*texts, str(offset)] if offset or not texts else texts)


def digit(counter: str, inner: int, size: int, *, is_outermost: bool) -> str:
    """The position along one of the axes that `counter` counts, with `inner` rounds inside it."""
    text = counter if inner == 1 else f"static_cast<size_t>({counter}) / {inner}"
    text = text if is_outermost else f"static_cast<size_t>({text}) % {size}"
    return text if text == counter else f"static_cast<ptrdiff_t>({text})"
