"""Computes a thread's element of a tile, from its registers or else from its definition."""

from __future__ import annotations

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.context import Context, Reader, Registers
from edgekern.emit.tile.cuda.layouts import Bit, Index, Layout, number, operand_bits
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType

# As in Triton, these go straight to the special function unit, unless they are of doubles.
_QUICK = {Opcode.EXP: "quick_exp", Opcode.EXP2: "quick_exp2", Opcode.DIV: "quick_divide"}


class Elements:
    """Remembers what it has computed, so it serves one pair of braces."""

    def __init__(self, context: Context, code: Code) -> None:
        self._context, self._code = context, code
        self._known: dict[tuple[Value, Index], str] = {}

    def at(self, value: Value, index: Index) -> str:
        if not value.type.shape:
            return self._context.scalars[value].text
        if registers := self._registers(value, index):
            return registers.at(index)
        if (value, index) not in self._known:
            self._known[value, index] = self.compute(value, index)
        return self._known[value, index]

    def to_narrow(self, value: Value, index: Index) -> str:
        """For a user that rounds to the value's format anyway."""
        op = self._context.plan.defined_by.get(value)
        is_cast = isinstance(op, ops.Elementwise) and op.opcode is Opcode.CAST
        is_open = value.type.shape and not self._registers(value, index)
        if op and is_cast and is_open and spelling.held_type(value.type.element) == "float":
            source = op.operands[0]
            value = source if source.type.element is DType.FLOAT32 else value
        return self.at(value, index)

    def compute(self, value: Value, index: Index = ()) -> str:
        """For the result of a pure operation."""
        op, element = self._context.plan.defined_by[value], value.type.element
        match op:
            case ops.Constant():
                return spelling.literal(op.value, element)
            case ops.ProgramId() | ops.NumPrograms():
                return f"program.{'id' if isinstance(op, ops.ProgramId) else 'count'}[{op.axis}]"
            case ops.Arange():
                text = number(index) + (
                    f" + {spelling.literal(op.start, element)}" * bool(op.start)
                )
                return self._code.snapshot(text, value.name, op.location)
        inner = tuple(b if isinstance(b, Bit) else index[b] for b in operand_bits(op, value))
        texts = [self.at(operand, inner) for operand in op.operands]
        if op in self._context.plan.guarded:
            texts[0] = f"trap_if_negative({texts[0]})"
        if isinstance(op, ops.Elementwise):
            text = _elementwise(op, texts)
        elif isinstance(op, ops.Join):
            text = f"where({number(index[:1])} != 0, {texts[1]}, {texts[0]})"
        else:
            return texts[0]
        return self._code.snapshot(text, value.name, op.location)

    def _registers(self, value: Value, index: Index) -> Registers | None:
        return self._context.tiles.get((value, Layout.of(index, self._context.plan.thread_bits)))


def _elementwise(op: ops.Elementwise, texts: list[str]) -> str:
    element = op.result.type.element
    may_be_quick = op.result.type.shape and not op.is_precise
    if may_be_quick and op.opcode in _QUICK and spelling.held_type(element) == "float":
        return spelling.rounded(f"{_QUICK[op.opcode]}({', '.join(texts)})", element)
    sources = [operand.type.element for operand in op.operands]
    return spelling.elementwise(op.opcode, element, sources, texts)


def reader(context: Context, value: Value) -> Reader:
    return lambda index, code: Elements(context, code).at(value, index)


def narrowing_reader(context: Context, value: Value) -> Reader:
    return lambda index, code: Elements(context, code).to_narrow(value, index)


def copy_of(context: Context, value: Value, layout: Layout, code: Code, hint: str) -> Registers:
    registers = Registers.declare(value.type.element, layout, code, hint)
    return registers.fill(reader(context, value), code)
