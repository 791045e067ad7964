"""What the passes share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from edgekern.errors import Location
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.types import DType, Pointer, Tile

VIEWS = (ops.Broadcast, ops.Reshape, ops.Permute, ops.Join, ops.Split)
# These depend on nothing but their operands, and do nothing else.
PURE = (ops.Constant, ops.Arange, ops.ProgramId, ops.NumPrograms, ops.Elementwise, *VIEWS)
WRITES = (ops.Store, ops.Atomic, ops.CompareAndSwap)
ACCESSES = (ops.Load, *WRITES)
# Across one of these, another program may have written anywhere.
BARRIERS = (ops.Atomic, ops.CompareAndSwap, ops.Fence)


def blocks_of(block: Block) -> Iterator[Block]:
    """The block and all that it holds, innermost first."""
    for op in block.ops:
        for inner in op.blocks:
            yield from blocks_of(inner)
    yield block


def definitions(block: Block) -> dict[Value, Op]:
    return {result: op for op in block.walk() for result in op.results}


def use_counts(block: Block) -> Counter[Value]:
    uses = Counter(value for op in block.walk() for value in op.operands)
    uses.update(value for inner in blocks_of(block) for value in inner.yields)
    return uses


def substitute(block: Block, replacements: Mapping[Value, Value]) -> None:
    for op in block.walk():
        op.operands = [replacements.get(value, value) for value in op.operands]
    for inner in blocks_of(block):
        inner.yields = [replacements.get(value, value) for value in inner.yields]


def scalar_behind(value: Value, defined_by: Mapping[Value, Op]) -> Value | None:
    """The scalar that a tile repeats, if it plainly does."""
    while value.type.shape:
        op = defined_by.get(value)
        if not isinstance(op, ops.Broadcast | ops.Reshape | ops.Permute):
            return None
        value = op.operands[0]
    return value


def is_zero(value: Value, defined_by: Mapping[Value, Op]) -> bool:
    scalar = scalar_behind(value, defined_by)
    op = defined_by.get(scalar) if scalar else None
    if isinstance(op, ops.Elementwise) and op.opcode is Opcode.CAST:
        return is_zero(op.operands[0], defined_by)
    return isinstance(op, ops.Constant) and op.value == 0


def element_of(op: Op) -> DType:
    """What a memory operation moves."""
    pointer = op.operands[0].type.element
    assert isinstance(pointer, Pointer)
    return pointer.element


def mask_of(op: Op) -> Value | None:
    """What turns the elements of a memory operation off, if anything does."""
    if isinstance(op, ops.CompareAndSwap) or len(op.operands) < 3:
        return None
    return op.operands[1 if isinstance(op, ops.Load) else 2]


def carried_block(loop: ops.For | ops.While) -> tuple[Block, int]:
    """The block that yields the next carried values, and how many operands come before them."""
    return (loop.blocks[0], 3) if isinstance(loop, ops.For) else (loop.blocks[1], 0)


class Appender:
    """Makes new operations at the end of a list."""

    def __init__(self, target: list[Op], location: Location | None) -> None:
        self._target = target
        self._location = location

    def add(self, op: Op, result: Value) -> Value:
        op.results, op.location = [result], self._location
        self._target.append(op)
        return result

    def zero(self, dtype: DType) -> Value:
        return self.add(ops.Constant(value=0), Value(Tile(dtype)))

    def broadcast(self, scalar: Value, shape: tuple[int, ...]) -> Value:
        return self.add(ops.Broadcast(operands=[scalar]), Value(Tile(scalar.type.element, shape)))

    def apply(self, opcode: Opcode, element: DType | Pointer, *operands: Value) -> Value:
        result = Value(Tile(element, operands[0].type.shape))
        return self.add(ops.Elementwise(opcode=opcode, operands=list(operands)), result)
