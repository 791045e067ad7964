"""Checks a finished schedule, by following what each step does to the bytes of each arena.

It shares no reasoning with the scheduler or the packer: it sees only the steps and the offsets.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from edgekern.graph.arena import Arena
from edgekern.graph.graph import Graph, Jump, Method, Model
from edgekern.graph.node import Node
from edgekern.graph.streaming.image import resident_bytes
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.values import Space, Tensor
from edgekern.graph.view import View


class UnsoundSchedule(Exception):
    """The scheduler or the packer has made a mistake."""


def verify_schedule(
    model: Model, arenas: Mapping[Space, Arena], budgets: Mapping[Space, int], threads: int
) -> None:
    for space, budget in budgets.items():
        arena = arenas[space]
        peak = arena.size(threads) + resident_bytes(model, space, arena.alignment)
        if peak > budget:
            raise UnsoundSchedule(f"{space.value} memory peaks at {peak} bytes, above {budget}")
    for method in model.methods:
        run = _Run(method, arenas)
        for position, part in enumerate(method.parts):
            # A second round of a loop shows what the first one has spoilt.
            again = method.parts[part.target : position] if isinstance(part, Jump) else []
            for each in (part, *again):
                run.follow(each)


@dataclass(frozen=True, slots=True)
class _Place:
    space: Space
    begin: int
    end: int

    def meets(self, other: _Place) -> bool:
        return self.begin < other.end and other.begin < self.end and self.space is other.space


class _Run:
    def __init__(self, method: Method, arenas: Mapping[Space, Arena]) -> None:
        self._places = _places(method, arenas)
        self._ports = {*method.inputs, *method.outputs}
        # In each space, by address: the bases whose bytes nothing else has written since.
        self._intact: dict[Space, list[Tensor]] = {space: [] for space in arenas}
        # Each other base that has been written, with what took its place.
        self._spoilt: dict[Tensor, Tensor] = {}
        self._in_flight: dict[Tensor, Start] = {}
        # In the present graph: what has been written, and the buffers that have yet to arrive.
        self._written: set[Tensor] = set()
        self._due: set[Tensor] = set()
        for arena in arenas.values():
            for buffer in arena.state:
                self._take_place(buffer)

    def follow(self, part: Graph | Jump) -> None:
        if isinstance(part, Jump):
            self._read(_bases([part.condition]), "a jump")
            return
        self._written = set()
        self._due = {node.output for node in part.nodes if isinstance(node, Start)}
        for number, node in enumerate(part.nodes):
            self._step(node, f"step {number} of {part.name} ({node.kernel})")
        self._read(_bases(result.value for result in part.results), f"the end of {part.name}")
        for buffer in self._in_flight:
            raise UnsoundSchedule(f"{part.name} ends without a wait for {buffer.name}")

    def _step(self, node: Node, who: str) -> None:
        reads, writes = _bases(node.reads()), _bases(node.outputs)
        if isinstance(node, Wait):
            start = self._in_flight.pop(node.buffer, None)
            if start is None or start.slot != node.slot or writes != [node.buffer]:
                raise UnsoundSchedule(f"{who} matches no transfer in flight")
            self._due.discard(node.buffer)
            self._read(reads, who)
            return
        if isinstance(node, Start):
            _check_source(node, who)
            reads.remove(node.source)
            if any(other.slot == node.slot for other in self._in_flight.values()):
                raise UnsoundSchedule(f"{who} takes slot {node.slot}, which is in flight")
        self._read(reads, who)
        for base in writes:
            self._check_write(node, base, reads, who)
            if base in self._places and not (base in self._written and base in self._spoilt):
                self._take_place(base)
            self._written.add(base)
        if isinstance(node, Start):
            self._in_flight[node.output] = node

    def _read(self, bases: Iterable[Tensor], who: str) -> None:
        for base in bases:
            if base.space is Space.SLOW:
                raise UnsoundSchedule(f"{who} reads {base.name} in the slow memory")
            if base in self._due:
                raise UnsoundSchedule(f"{who} reads {base.name} before its wait")
            if base in self._spoilt:
                other = self._spoilt[base].name
                raise UnsoundSchedule(f"{who} reads {base.name}, which {other} has overwritten")

    def _check_write(self, node: Node, base: Tensor, reads: list[Tensor], who: str) -> None:
        if base not in self._places and base not in self._ports and base.data is None:
            raise UnsoundSchedule(f"{who} writes {base.name}, which has no place")
        for buffer, start in self._in_flight.items():
            if self._share_bytes(base, buffer):
                raise UnsoundSchedule(f"{who} reuses the buffer of {buffer.name} in flight")
            is_indices = isinstance(start, StartRows) and self._share_bytes(
                base, start.indices.base
            )
            if is_indices and not isinstance(node, View):
                raise UnsoundSchedule(f"{who} overwrites the indices of {buffer.name} in flight")
        for read in reads:
            if read is not base and self._share_bytes(base, read):
                allowed = _bases([*node.overwritable(), *(old for old, _ in node.updated())])
                if read not in allowed or self._places[read] != self._places[base]:
                    raise UnsoundSchedule(f"{who} writes {base.name} over its operand {read.name}")

    def _share_bytes(self, a: Tensor, b: Tensor) -> bool:
        first, second = self._places.get(a), self._places.get(b)
        return first.meets(second) if first and second else a is b

    def _take_place(self, base: Tensor) -> None:
        place = self._places[base]
        if place.begin == place.end:
            return
        intact = self._intact[place.space]
        first = bisect_left(intact, place.begin + 1, key=lambda other: self._places[other].end)
        stop = bisect_left(intact, place.end, key=lambda other: self._places[other].begin)
        self._spoilt.update(dict.fromkeys(intact[first:stop], base))
        self._spoilt.pop(base, None)
        intact[first:stop] = [base]


def _places(method: Method, arenas: Mapping[Space, Arena]) -> dict[Tensor, _Place]:
    places = {}
    for space, arena in arenas.items():
        for base, offset in arena.offsets(method).items():
            if offset % arena.alignment:
                raise UnsoundSchedule(f"{base.name} is not aligned")
            if offset < 0 or offset + base.nbytes > arena.shared_scratch_offset:
                raise UnsoundSchedule(f"{base.name} reaches outside the activations")
            places[base] = _Place(space, offset, offset + base.nbytes)
    return places


def _check_source(start: Start, who: str) -> None:
    size = start.output.nbytes
    if isinstance(start, StartRows):
        size = (start.rows - 1) * start.row_stride + start.row_bytes
        if start.output.nbytes != start.indices.numel * start.row_bytes:
            raise UnsoundSchedule(f"{who} has a buffer of another size than its rows")
    if start.source.space is not Space.SLOW or not 0 <= start.offset <= start.source.nbytes - size:
        raise UnsoundSchedule(f"{who} reads outside {start.source.name} in the slow memory")


def _bases(values: Iterable[object]) -> list[Tensor]:
    return list(dict.fromkeys(value.base for value in values if isinstance(value, Tensor)))
