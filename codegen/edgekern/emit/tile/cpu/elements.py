"""Computes the elements of a tile at an index, from its buffer or else from its definition."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from edgekern.emit.tile import spelling
from edgekern.emit.tile.cpu import access, indexing
from edgekern.emit.tile.cpu.context import LANES, Context, Index, locate, plus
from edgekern.emit.tile.cpu.placement import is_plain_reshape
from edgekern.emit.tile.cpu.row import Row, integer
from edgekern.emit.tile.forms import FALSE, TRUE, Form, Linear, Prefix, Uniform
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Op, Value
from edgekern.ir.types import DType


class Elements:
    """Remembers what it has computed, so it serves one row of one step."""

    def __init__(self, context: Context, row: Row, pending: Collection[Value] = ()) -> None:
        """`pending` holds the values that this very step defines."""
        self._context = context
        self._row = row
        self._pending = pending
        self._known: dict[tuple[Value, Index], Form] = {}

    def at(self, value: Value, index: Index) -> Form:
        if (value, index) not in self._known:
            self._known[value, index] = self._find(value, index)
        return self._known[value, index]

    def scalar(self, value: Value, index: Index = ()) -> Uniform:
        """For an index without lanes."""
        form = self.at(value, index)
        assert isinstance(form, Uniform)
        return form

    def _find(self, value: Value, index: Index) -> Form:
        if value not in self._pending:
            if not value.type.shape:
                return self._context.scalars[value]
            if value in self._context.placement.held:
                return self._read(value, value.type.shape, index)
        op = self._context.placement.defined_by[value]
        if isinstance(op, ops.Reshape) and not is_plain_reshape(op):
            return self._read(op.operands[0], value.type.shape, index)
        forms = [self.at(operand, _operand_index(op, value, index)) for operand in op.operands]
        self._row.location, self._row.hint = op.location, value.name
        return self._compute(op, forms, index)

    def _read(self, value: Value, shape: tuple[int, ...], index: Index) -> Form:
        row, buffer = self._row, self._context.buffer(value)
        row.location, row.hint = None, value.name
        offset, step = locate(shape, index)
        if not step:
            return row.scalar(f"{buffer}[{offset}]", value.type.element)
        lane = row.lane if step == 1 else f"{row.lane} * {step}"
        read = "read_of_pairs<N>" if step == 2 else f"read_tile<N, {step}>"
        lanes = f"{read}({plus(buffer, offset, lane)})"
        if tail := self._context.tails.get(value):
            if not row.assumes:
                return row.vector(f"{lane} < {tail.start} ? {lanes} : splat<N>({tail.value})")
            if row.settle(Prefix(tail.start)) == FALSE:
                return Uniform(tail.value)
        return row.vector(lanes)

    def _compute(self, op: Op, forms: list[Form], index: Index) -> Form:
        row = self._row
        match op:
            case ops.Constant():
                return _constant(op)
            case ops.ProgramId() | ops.NumPrograms():
                field = "id" if isinstance(op, ops.ProgramId) else "count"
                return row.scalar(f"program.{field}[{op.axis}]", DType.INT32)
            case ops.Arange():
                return self._position(index[0], op.start)
            case ops.Join():
                return self._join(op, forms, index[-1])
            case ops.Elementwise():
                return indexing.simplify(row, op, forms) or self._apply(op, forms)
            case ops.Load():
                mask, other = forms[1:] or (TRUE, None)
                return access.load(self._context, row, op, forms[0], mask, other)
        return forms[0]

    def _position(self, position: str, start: int) -> Form:
        first = integer(start, DType.INT32)
        if position == LANES:
            return Linear(first, integer(1, DType.INT32))
        offset = integer(int(position), DType.INT32) if position.isdigit() else Uniform(position)
        return self._row.arithmetic(Opcode.ADD, DType.INT32, offset, first)

    def _join(self, op: Op, forms: list[Form], position: str) -> Form:
        if position.isdigit():
            return forms[int(position)]
        # Negated, the position 0 or 1 is a mask.
        texts, is_uniform = self._texts([self._position(position, 0), *forms[::-1]])
        text = f"where(negate({texts[0]}), {texts[1]}, {texts[2]})"
        element = op.result.type.element
        return self._row.scalar(text, element) if is_uniform else self._row.vector(text)

    def _apply(self, op: ops.Elementwise, forms: Sequence[Form]) -> Form:
        element = op.result.type.element
        texts, is_uniform = self._texts(forms)
        sources = [operand.type.element for operand in op.operands]
        text = spelling.elementwise(op.opcode, element, sources, texts)
        return self._row.scalar(text, element) if is_uniform else self._row.vector(text)

    def _texts(self, forms: Sequence[Form]) -> tuple[list[str], bool]:
        """The operands as scalars, if all are, or else as vectors."""
        settled = [self._row.settle(form) for form in forms]
        scalars = [form.text for form in settled if isinstance(form, Uniform)]
        if len(scalars) == len(settled):
            return scalars, True
        return [self._row.lanes(form) for form in settled], False


def _constant(op: ops.Constant) -> Uniform:
    element = op.result.type.element
    if element is DType.BOOL:
        return TRUE if op.value else FALSE
    if isinstance(element, DType) and element.is_float:
        return Uniform(spelling.literal(op.value, element))
    return integer(int(op.value), element)


def _operand_index(op: Op, result: Value, index: Index) -> Index:
    """Which element of its operands an element of the result comes from."""
    shape = op.operands[0].type.shape
    match op:
        case ops.Broadcast():
            return tuple("0" if size == 1 else i for size, i in zip(shape, index, strict=False))
        case ops.Reshape():
            rest = iter(i for size, i in zip(result.type.shape, index, strict=True) if size > 1)
            return tuple("0" if size == 1 else next(rest) for size in shape)
        case ops.Permute():
            return tuple(index[op.order.index(axis)] for axis in range(len(shape)))
        case ops.Join():
            return index[:-1]
        case ops.Split():
            return (*index, str(op.results.index(result)))
    return index
