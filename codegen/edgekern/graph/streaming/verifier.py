"""Checks a finished schedule, by following what each step does to the bytes of each arena.

It shares no reasoning with the scheduler or the packer: it sees only the steps and the offsets.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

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


class _Place(NamedTuple):
    space: Space
    begin: int
    end: int


class _Run:
    def __init__(self, method: Method, arenas: Mapping[Space, Arena]) -> None:
        self._places = _places(method, arenas)
        self._ports = {*method.inputs, *method.outputs}
        # In each space, by address: the bases whose bytes nothing else has written since.
        self._intact: dict[Space, list[Tensor]] = {space: [] for space in arenas}
        # Each other base that has been written, with what took its place.
        self._spoilt: dict[Tensor, Tensor] = {}
        # By buffer: the slot of each transfer in flight, and the indices of one of rows.
        self._in_flight: dict[Tensor, int] = {}
        self._indices: dict[Tensor, Tensor] = {}
        # In the present graph: what has been written, and the buffers that have yet to arrive.
        self._written: set[Tensor] = set()
        self._due: set[Tensor] = set()
        for arena in arenas.values():
            for buffer in arena.state:
                self._take_place(buffer)

    def follow(self, part: Graph | Jump) -> None:
        if isinstance(part, Jump):
            with _blaming("a jump"):
                self._read(_bases([part.condition]))
            return
        self._written = set()
        self._due = {node.output for node in part.nodes if isinstance(node, Start)}
        for number, node in enumerate(part.nodes):
            try:
                self._step(node)
            except UnsoundSchedule:
                with _blaming(f"step {number} of {part.name} ({node.kernel})"):
                    raise
        with _blaming(f"the end of {part.name}"):
            self._read(_bases(result.value for result in part.results))
        for buffer in self._in_flight:
            raise UnsoundSchedule(f"{part.name} ends without a wait for {buffer.name}")

    def _step(self, node: Node) -> None:
        reads, writes = _bases(node.reads()), _bases(node.outputs)
        if isinstance(node, Wait):
            self._indices.pop(node.buffer, None)
            if self._in_flight.pop(node.buffer, None) != node.slot or writes != [node.buffer]:
                raise UnsoundSchedule("matches no transfer in flight")
            self._due.discard(node.buffer)
            self._read(reads)
            return
        if isinstance(node, Start):
            _check_source(node)
            reads.remove(node.source)
            if node.slot in self._in_flight.values():
                raise UnsoundSchedule(f"takes slot {node.slot}, which is in flight")
        self._read(reads)
        for base in writes:
            self._write(node, base, reads)
        if isinstance(node, Start):
            self._in_flight[node.output] = node.slot
        if isinstance(node, StartRows):
            self._indices[node.output] = node.indices.base

    def _read(self, bases: Iterable[Tensor]) -> None:
        for base in bases:
            if base.space is Space.SLOW:
                raise UnsoundSchedule(f"reads {base.name} in the slow memory")
            if base in self._due:
                raise UnsoundSchedule(f"reads {base.name} before its wait")
            if base in self._spoilt:
                other = self._spoilt[base].name
                raise UnsoundSchedule(f"reads {base.name}, which {other} has overwritten")

    def _write(self, node: Node, base: Tensor, reads: list[Tensor]) -> None:
        if base not in self._places and base not in self._ports and base.data is None:
            raise UnsoundSchedule(f"writes {base.name}, which has no place")
        for other in self._overlapping(base):
            if other in self._in_flight:
                raise UnsoundSchedule(f"reuses the buffer of {other.name} in flight")
            if other in self._indices.values() and not isinstance(node, View):
                raise UnsoundSchedule(f"overwrites {other.name}, the indices of rows in flight")
            if other is not base and other in reads:
                allowed = _bases([*node.overwritable(), *(old for old, _ in node.updated())])
                if other not in allowed or self._places[other] != self._places[base]:
                    raise UnsoundSchedule(f"writes {base.name} over its operand {other.name}")
        if base in self._places and not (base in self._written and base in self._spoilt):
            self._take_place(base)
        self._written.add(base)

    def _overlapping(self, base: Tensor) -> list[Tensor]:
        """Itself, and the intact bases that share bytes with it."""
        place = self._places.get(base)
        return [base, *self._intact[place.space][self._slice(place)]] if place else [base]

    def _slice(self, place: _Place) -> slice:
        intact = self._intact[place.space]
        first = bisect_left(intact, place.begin + 1, key=lambda other: self._places[other].end)
        stop = bisect_left(intact, place.end, key=lambda other: self._places[other].begin)
        return slice(first, stop if place.begin < place.end else first)

    def _take_place(self, base: Tensor) -> None:
        place = self._places[base]
        if place.begin < place.end:
            intact, taken = self._intact[place.space], self._slice(place)
            self._spoilt.update(dict.fromkeys(intact[taken], base))
            self._spoilt.pop(base, None)
            intact[taken] = [base]


@contextmanager
def _blaming(who: str) -> Iterator[None]:
    """Gives a fault's message its subject."""
    try:
        yield
    except UnsoundSchedule as fault:
        raise UnsoundSchedule(f"{who} {fault}") from None


def _places(method: Method, arenas: Mapping[Space, Arena]) -> dict[Tensor, _Place]:
    places = {}
    for space, arena in arenas.items():
        size = arena.shared_scratch_offset
        for base, offset in arena.offsets(method).items():
            if offset % arena.alignment:
                raise UnsoundSchedule(f"{base.name} is not aligned")
            place = places[base] = _Place(space, offset, offset + base.nbytes)
            if offset < 0 or place.end > size:
                raise UnsoundSchedule(f"{base.name} reaches outside the activations")
    return places


def _check_source(start: Start) -> None:
    size = start.output.nbytes
    if isinstance(start, StartRows):
        size = (start.rows - 1) * start.row_stride + start.row_bytes
        if start.output.nbytes != start.indices.numel * start.row_bytes:
            raise UnsoundSchedule("has a buffer of another size than its rows")
    if start.source.space is not Space.SLOW or not 0 <= start.offset <= start.source.nbytes - size:
        raise UnsoundSchedule(f"reads outside {start.source.name} in the slow memory")


def _bases(values: Iterable[object]) -> list[Tensor]:
    return list({value.base: None for value in values if isinstance(value, Tensor)})
