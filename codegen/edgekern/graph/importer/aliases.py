"""Recovers what a `.pte` says only through its memory plan.

A view of a static tensor has no instruction: it is a value that nothing writes, at the address of
the tensor that was written there last. A mutable buffer is read where nothing was written.
"""

from __future__ import annotations

from collections.abc import Sequence

from edgekern import program
from edgekern.graph.importer.accesses import COPY_TO_ROW, OVERWRITE, Accesses


class Aliases:
    def __init__(
        self, method: program.Method, steps: Sequence[tuple[program.Instruction, Accesses]]
    ) -> None:
        self._values = method.values
        # For each value that is written, or is a view of one that is: the latter.
        self.roots: dict[int, int] = {}
        # The roots that last from call to call.
        self.state: set[int] = set()
        self._holders: dict[program.Allocation, int] = {}

        # A buffer comes before its views, which have its name too, but may be read before it.
        for value in (value for value in method.values if isinstance(value, program.Tensor)):
            if value.allocation and (value.has_contents or value.name):
                self._read(value.index)
        for index in method.inputs:
            self._write(index)
        for step, used in steps:
            operator = step.operator if isinstance(step, program.KernelCall) else ""
            for index in used.reads:
                self._read(index)
            for index in used.updates:
                # A loop starts its carried values so, in memory that may have held anything.
                is_start = operator in (COPY_TO_ROW, OVERWRITE) and not self._is_named(index)
                (self._write if is_start else self._read)(index)
            for index in used.writes:
                self._write(index)
            if used.returned and used.returned[1] in self.roots:
                self.roots.setdefault(used.returned[0], self.roots[used.returned[1]])
        for index in method.outputs:
            self._read(index)

    def _place(self, index: int) -> program.Allocation | None:
        value = self._values[index]
        return value.allocation if isinstance(value, program.Tensor) and value.nbytes else None

    def _is_named(self, index: int) -> bool:
        value = self._values[index]
        return isinstance(value, program.Tensor) and bool(value.name)

    def _read(self, index: int) -> None:
        place, value = self._place(index), self._values[index]
        if index in self.roots or not isinstance(value, program.Tensor) or value.is_constant:
            return
        if place in self._holders:
            self.roots[index] = self._holders[place]
        elif value.nbytes:
            self._write(index)
            self.state.add(index)

    def _write(self, index: int) -> None:
        place = self._place(index)
        holder = self._holders.get(place) if place else None
        root = self.roots.setdefault(index, holder if holder in self.state else index)
        if place:
            self._holders[place] = root
