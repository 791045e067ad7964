"""Chooses the layout in which each tile is computed, its home.

Products choose first, and then memory operations, from the largest. Each choice spreads to all that
is connected to it and has no layout yet, except to an access that it would make slow. Where two
choices meet, a tile passes through shared memory.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Mapping

from edgekern.emit.tile.cuda.coalescing import Coalescing
from edgekern.emit.tile.cuda.layouts import Layout, axis_bits, bit_count, operand_places
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import PURE, carried_block

# An operation's layout is that of its operands; for a product, that of its sums.
Node = Value | Op

_USUAL_VECTOR_BITS = 3


def portable_tiles(body: Block) -> set[Value]:
    """Those that are made of indices, scalars and broadcasts, and so suit any layout."""
    portable: set[Value] = set()
    for op in body.walk():
        tiles = (value for value in op.operands if value.type.shape)
        if isinstance(op, ops.Broadcast) or (isinstance(op, PURE) and portable.issuperset(tiles)):
            portable.update(value for value in op.results if value.type.shape)
    return portable


def choose_homes(
    body: Block,
    portable: set[Value],
    accesses: Mapping[Op, Coalescing],
    products: Mapping[Op, Layout],
    thread_bits: int,
) -> dict[Node, Layout]:
    graph = _Graph(body, portable, accesses)
    graph.spread(products.items())

    def urgency(node: Node) -> tuple[bool, int, int, int]:
        access = accesses.get(node) if isinstance(node, Op) else None
        width = len(access.vector) if access else -1
        # Sixteen bytes of a mask would leave gaps between the lanes of wider elements.
        return node not in portable, _size(node), min(width, _USUAL_VECTOR_BITS), -width

    for node in sorted(graph.nodes, key=urgency, reverse=True):
        if node not in graph.homes:
            plain = Layout.over(_size(node), range(_size(node)), thread_bits)
            access = accesses.get(node) if isinstance(node, Op) else None
            graph.spread([(node, access.best_layout(thread_bits) if access else plain)])

    homes = graph.homes
    for op in body.walk():
        if isinstance(op, ops.Reduce):
            reduced = homes[op].renamed(bit_count(op.results[0]), _kept_bits(op))
            homes.update(dict.fromkeys(op.results, reduced))
    return homes | {value: homes[node] for value, node in graph.aliases.items()}


def _size(node: Node) -> int:
    if isinstance(node, Op):
        return bit_count(node.operands[2 if isinstance(node, ops.Dot) else 0])
    return bit_count(node)


def _kept_bits(op: ops.Reduce) -> dict[int, int]:
    folded = axis_bits(op.operands[0].type.shape, op.axis)
    kept = (bit for bit in range(_size(op)) if bit not in folded)
    return {bit: place for place, bit in enumerate(kept)}


class _Graph:
    def __init__(
        self, body: Block, portable: set[Value], accesses: Mapping[Op, Coalescing]
    ) -> None:
        self.nodes: list[Node] = []
        # Tiles that always have the layout of another node.
        self.aliases: dict[Node, Node] = {}
        self.homes: dict[Node, Layout] = {}
        self._portable, self._accesses = portable, accesses
        self._edges: dict[Node, list[tuple[Node, Mapping[int, int]]]] = defaultdict(list)
        for op in body.walk():
            self._add(op)
        for value, node in self.aliases.items():
            self._edges[node] += self._edges.pop(value, [])

    def _add(self, op: Op) -> None:
        if isinstance(op, PURE):
            for result in op.results:
                self.nodes.append(result)
                for operand in op.operands:
                    is_mutual = not isinstance(op, ops.Broadcast)
                    self._link(result, operand, operand_places(op, result), is_mutual)
        elif isinstance(op, ops.If | ops.For | ops.While):
            self._add_control_flow(op)
        elif op.operands and not isinstance(op, ops.Print):
            self.nodes.append(op)
            for operand in op.operands[2:] if isinstance(op, ops.Dot) else op.operands:
                self._link(op, operand)
            if isinstance(op, ops.Reduce):
                self.nodes += op.results
                self._edges[op] += [(result, _kept_bits(op)) for result in op.results]
            else:
                self.aliases.update(dict.fromkeys(op.results, op))

    def _add_control_flow(self, op: ops.If | ops.For | ops.While) -> None:
        self.nodes += op.results
        if not isinstance(op, ops.If):
            for block in op.blocks:
                self.aliases.update(zip(block.params[::-1], op.results[::-1], strict=False))
        for values in assigned_values(op):
            for result, value in zip(op.results, values, strict=True):
                self._link(result, value)

    def _link(
        self, user: Node, used: Value, places: Mapping[int, int] | None = None, mutual: bool = True
    ) -> None:
        if not used.type.shape:
            return
        places = {bit: bit for bit in range(bit_count(used))} if places is None else places
        self._edges[user].append((used, places))
        if mutual and used not in self._portable:
            self._edges[used].append((user, {new: old for old, new in places.items()}))

    def spread(self, seeds: Collection[tuple[Node, Layout]]) -> None:
        self.homes.update(seeds)
        waiting = deque(node for node, _ in seeds)
        while waiting:
            node = waiting.popleft()
            for other, places in self._edges[node]:
                other = self.aliases.get(other, other)
                if other in self.homes:
                    continue
                layout = self.homes[node].renamed(_size(other), places)
                access = self._accesses.get(other) if isinstance(other, Op) else None
                if access is None or access.suits(layout):
                    self.homes[other] = layout
                    waiting.append(other)


def assigned_values(op: ops.If | ops.For | ops.While) -> list[list[Value]]:
    """Each list of values that the operation's results may take."""
    if isinstance(op, ops.If):
        return [block.yields for block in op.blocks]
    body, skipped = carried_block(op)
    return [op.operands[skipped:], body.yields]
