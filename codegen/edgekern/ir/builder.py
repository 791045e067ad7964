"""Appends operations to blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from edgekern.errors import Location
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.types import DType, Pointer, Tile

COMPARISONS = frozenset({Opcode.EQ, Opcode.NE, Opcode.LT, Opcode.LE, Opcode.GT, Opcode.GE})


class Builder:
    """Works out result types. It neither converts nor checks operands: that is the verifier's."""

    def __init__(self, block: Block | None = None) -> None:
        self.block = Block() if block is None else block
        self.location: Location | None = None

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        try:
            yield block
        finally:
            self.block = outer

    def add(self, op: Op, result_types: Sequence[Tile] = ()) -> list[Value]:
        op.results = [Value(type) for type in result_types]
        op.location = self.location
        self.block.ops.append(op)
        return list(op.results)

    def value(self, op: Op, type: Tile) -> Value:
        return self.add(op, [type])[0]

    def constant(self, value: bool | int | float, dtype: DType) -> Value:
        return self.value(ops.Constant(value=value), Tile(dtype))

    def arange(self, start: int, size: int) -> Value:
        return self.value(ops.Arange(start=start), Tile(DType.INT32, (size,)))

    def elementwise(
        self, opcode: Opcode, *operands: Value, element: DType | Pointer | None = None
    ) -> Value:
        """Only a cast needs `element`."""
        like = operands[1 if opcode is Opcode.SELECT else 0].type
        element = DType.BOOL if opcode in COMPARISONS else element or like.element
        op = ops.Elementwise(opcode=opcode, operands=list(operands))
        return self.value(op, Tile(element, like.shape))

    def reshape(self, value: Value, shape: tuple[int, ...]) -> Value:
        if value.type.shape == shape:
            return value
        return self.value(ops.Reshape(operands=[value]), Tile(value.type.element, shape))

    def broadcast(self, value: Value, shape: tuple[int, ...]) -> Value:
        """Adds axes in front as needed."""
        if value.type.shape:
            missing = len(shape) - len(value.type.shape)
            value = self.reshape(value, (1,) * missing + value.type.shape)
        if value.type.shape == shape:
            return value
        return self.value(ops.Broadcast(operands=[value]), Tile(value.type.element, shape))

    def permute(self, value: Value, order: tuple[int, ...]) -> Value:
        if order == tuple(sorted(order)):
            return value
        shape = tuple(value.type.shape[axis] for axis in order)
        op = ops.Permute(order=order, operands=[value])
        return self.value(op, Tile(value.type.element, shape))


def substitute(block: Block, replacements: Mapping[Value, Value]) -> None:
    """Replaces the uses of values, at any depth."""
    for op in block.ops:
        op.operands = [replacements.get(value, value) for value in op.operands]
        for inner in op.blocks:
            substitute(inner, replacements)
    block.yields = [replacements.get(value, value) for value in block.yields]
