"""What the parts of the CUDA back end share while they write one kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.barriers import Barriers
from edgekern.emit.tile.cuda.buffers import Arena, Buffer
from edgekern.emit.tile.cuda.interface import CudaOptions
from edgekern.emit.tile.cuda.layouts import Index, Layout, number
from edgekern.emit.tile.cuda.plan import Plan
from edgekern.emit.tile.cuda.products import Staging
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.sites import Sites
from edgekern.emit.tile.spelling import Element, held_type
from edgekern.ir.aliasing import Aliasing
from edgekern.ir.ops import Op, Value

# Gives the C++ for the element at an index, after adding what that needs to the code.
Reader = Callable[[Index, Code], str]


@dataclass(frozen=True)
class Registers:
    """A C++ array of one thread's elements of a tile."""

    name: str
    element: Element
    layout: Layout

    @staticmethod
    def declare(element: Element, layout: Layout, code: Code, hint: str = "") -> Registers:
        name = code.names.fresh(hint)
        code.do(f"[[maybe_unused]] {held_type(element)} {name}[{1 << len(layout.own)}];")
        return Registers(name, element, layout)

    def at(self, index: Index) -> str:
        return f"{self.name}[{number([index[bit] for bit in self.layout.own])}]"

    def read(self, index: Index, code: Code) -> str:
        return self.at(index)

    def fill(self, read: Reader, code: Code) -> Registers:
        index, inside = self.layout.each(code)
        inside.do(f"{self.at(index)} = {read(index, inside)};")
        return self


@dataclass(frozen=True)
class Context:
    options: CudaOptions
    plan: Plan
    # Of each pipeline.
    stages: int
    aliasing: Aliasing
    barriers: Barriers
    sites: Sites
    arena: Arena = field(default_factory=Arena)
    # What has been written so far.
    scalars: dict[Value, Uniform] = field(default_factory=dict)
    tiles: dict[tuple[Value, Layout], Registers] = field(default_factory=dict)
    buffers: dict[Staging, Buffer] = field(default_factory=dict)
    # What some products write while the tensor cores are at work.
    meanwhile: dict[Op, Callable[[Code], None]] = field(default_factory=dict)

    def define(self, value: Value, registers: Registers, code: Code) -> None:
        if value.type.shape:
            self.tiles[value, registers.layout] = registers
        else:
            self.scalars[value] = Uniform(code.snapshot(f"{registers.name}[0]", value.name))
