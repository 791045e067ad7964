"""Groups a block's work into steps, fusing neighbours of one shape into one loop nest."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from edgekern.emit.tile import spelling
from edgekern.emit.tile.cpu.placement import ON_DEMAND, Copy, Placement, left_factor
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import blocks_of
from edgekern.ir.types import DType


@dataclass
class Footprint:
    """What some work reads, once tiles without memory are traced back to their sources."""

    # Scalars and held tiles. True if each element is only read for the element in the same place.
    values: dict[Value, bool] = field(default_factory=dict)
    loads: set[Op] = field(default_factory=set)

    def include(self, other: Footprint, in_place: bool = True) -> None:
        self.loads |= other.loads
        for value, is_in_place in other.values.items():
            self.values[value] = self.values.get(value, True) and is_in_place and in_place


@dataclass(eq=False)
class Nest:
    """One pass over a shape, in which each element is fully read before any of it is written."""

    shape: tuple[int, ...]
    # Tiles to hold.
    fills: list[Value] = field(default_factory=list)
    reductions: list[ops.Reduce] = field(default_factory=list)
    stores: list[Op] = field(default_factory=list)
    reads: Footprint = field(default_factory=Footprint)
    # Whether its stores may overlap. Then it is one row, with nothing but stores, which share a
    # loop only where a test at run time finds them apart.
    stores_may_clash: bool = False


@dataclass(eq=False)
class Single:
    """An operation that is written out by itself."""

    op: Op
    reads: Footprint


Step = Nest | Single
Schedule = dict[Block, list[Step]]


def simple_combiner(op: Op) -> Opcode | None:
    """The one operation that a reduction applies, if it is one with an identity."""
    block, element = op.blocks[0], op.results[0].type.element
    if len(op.results) != 1 or len(block.ops) != 1 or not isinstance(element, DType):
        return None
    only = block.ops[0]
    if not isinstance(only, ops.Elementwise) or block.yields != only.results:
        return None
    is_known = set(only.operands) == set(block.params) and spelling.identity(only.opcode, element)
    return only.opcode if is_known else None


def schedule(body: Block, placement: Placement, keep_loads: bool) -> Schedule:
    """Takes the tiles that only their own nest reads out of `placement.held` again."""
    scheduler = _Scheduler(body, placement)
    steps = {block: scheduler.steps(block) for block in blocks_of(body)}
    read = {value for block in steps for value in block.yields}
    read.update(
        value for listed in steps.values() for step in listed for value in step.reads.values
    )
    for nest in (step for listed in steps.values() for step in listed if isinstance(step, Nest)):
        unread = {value for value in nest.fills if value not in read}
        if keep_loads:
            unread = {v for v in unread if not isinstance(placement.defined_by[v], ops.Load)}
        nest.fills = [value for value in nest.fills if value not in unread]
        placement.held.difference_update(unread)
    return steps


def rows_read_by_lanes(steps: Schedule) -> set[Value]:
    """The 1-D tiles that nests fill, and that only nests read, element for element."""
    every = [step for listed in steps.values() for step in listed]
    nests = [step for step in every if isinstance(step, Nest) and len(step.shape) == 1]
    rows = {value for nest in nests for value in nest.fills}
    for step in every:
        reads = step.reads.values.items()
        rows -= {value for value, in_place in reads if not (in_place and isinstance(step, Nest))}
    return rows.difference(*(block.yields for block in steps))


class _Scheduler:
    def __init__(self, body: Block, placement: Placement) -> None:
        self._placement = placement
        self._on_demand: dict[Value, Footprint] = {}
        for op in body.walk():
            for value in op.results:
                if value.type.shape and value not in placement.held:
                    self._on_demand[value] = self._footprint(op)

    def steps(self, block: Block) -> list[Step]:
        steps: list[Step] = []
        nest: Nest | None = None
        for op in block.ops:
            if op.results and all(value in self._on_demand for value in op.results):
                continue
            reads, shape = self._footprint(op), _nest_shape(op)
            if nest and not self._can_join(nest, op, reads, shape):
                steps.append(nest)
                nest = None
            if shape is None:
                steps.append(Single(op, reads))  # Ahead of the open nest, if that is still open.
            else:
                nest = nest or Nest(shape)
                self._add(nest, op, reads)
        return [*steps, nest] if nest else steps

    def _footprint(self, op: Op) -> Footprint:
        reads = Footprint(loads={op} if isinstance(op, ops.Load) else set())
        operands: Iterable[Value] = op.operands
        if isinstance(op, ops.Dot):
            operands = [left_factor(op, self._placement.defined_by)[0], *op.operands[1:]]
        in_place = isinstance(op, ops.Elementwise | ops.Load | ops.Store | ops.Reduce | Copy)
        for value in operands:
            reads.include(self._on_demand.get(value) or Footprint({value: True}), in_place)
        return reads

    def _can_join(
        self, nest: Nest, op: Op, reads: Footprint, shape: tuple[int, ...] | None
    ) -> bool:
        """For a scalar computation, this asks whether it may overtake the nest instead."""
        is_scalar = shape is None and isinstance(op, ON_DEMAND)
        if not is_scalar and shape != nest.shape:
            return False
        if any(reduction.result in reads.values for reduction in nest.reductions):
            return False
        if any(v in reads.values and (is_scalar or not reads.values[v]) for v in nest.fills):
            return False
        clashes = [(load, store) for load in reads.loads for store in nest.stores]
        if isinstance(op, ops.Store):
            clashes += [(op, load) for load in nest.reads.loads]
            if nest.fills or nest.reductions or len(nest.shape) > 1:
                clashes += [(op, store) for store in nest.stores]
        elif nest.stores_may_clash and not is_scalar:
            return False
        return not any(self._placement.aliasing.may_overlap(*pair) for pair in clashes)

    def _add(self, nest: Nest, op: Op, reads: Footprint) -> None:
        for value in nest.fills:
            reads.values.pop(value, None)  # It is still in a register.
        nest.reads.include(reads)
        if isinstance(op, ops.Reduce):
            nest.reductions.append(op)
        elif isinstance(op, ops.Store):
            may_overlap = self._placement.aliasing.may_overlap
            nest.stores_may_clash |= any(may_overlap(op, store) for store in nest.stores)
            nest.stores.append(op)
        else:
            nest.fills += [value for value in op.results if value in self._placement.held]


def _nest_shape(op: Op) -> tuple[int, ...] | None:
    """The shape that the operation runs over, if it can be part of a nest."""
    if isinstance(op, ops.Store) or (isinstance(op, ops.Reduce) and simple_combiner(op)):
        return op.operands[0].type.shape or None
    return (op.results[0].type.shape or None) if isinstance(op, ON_DEMAND) else None
