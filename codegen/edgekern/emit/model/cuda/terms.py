"""Terms as device code. A thread reads all its lanes at once, and then computes them in a loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod

from edgekern.emit.model.terms import Element, Scope, sum_text
from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine
from edgekern.graph.fused.plan import Run
from edgekern.graph.fused.terms import Checked, Load, Position, Reduce, Term
from edgekern.graph.gpu.access import PACK_BYTES
from edgekern.graph.values import Tensor
from edgekern.host.dtypes import ELEMENTS

# The first line of every node's definitions.
USING = "using namespace ::edgekern::model::device;\n"


def format_of(tensor: Tensor) -> str:
    return spelling.format_of(ELEMENTS[tensor.dtype])


def digits(counter: str, sizes: Sequence[int]) -> list[str]:
    """The positions along axes of these sizes, outermost first, that an unsigned number counts."""
    texts = []
    for i, size in enumerate(sizes):
        inner = prod(sizes[i + 1 :])
        texts.append(counter + (f" / {inner}" if inner > 1 else "") + (f" % {size}" if i else ""))
    return texts


@dataclass(frozen=True)
class Place:
    """Where a thread is in a loop."""

    lane_axis: int | None
    lanes: int
    # By axis: the name of the first lane's position.
    positions: Mapping[int, str] = field(default_factory=dict)

    def counted(self, code: Code, counter: str, runs: Sequence[Run]) -> Place:
        """With positions along more runs. That of the lanes counts whole groups of them."""
        positions = dict(self.positions)
        for (axis, _), text in zip(runs, digits(counter, [n for _, n in runs]), strict=True):
            first = f"{text} * {self.lanes}" if axis == self.lane_axis else text
            positions[axis] = code.snapshot(f"static_cast<int>({first})", "i")
        return replace(self, positions=positions)

    def locate(self, address: Affine) -> tuple[str, int]:
        parts = [(name, address.step(axis)) for axis, name in self.positions.items()]
        step = 0 if self.lane_axis is None else address.step(self.lane_axis)
        return sum_text(address.offset, parts), step

    def access(self, tensor: Tensor, address: Affine, strides: Sequence[int] = ()) -> str:
        """What follows `read_` or `write_`. Any multiple of `strides` is added to the address."""
        _, step = self.locate(address)
        others = (address.step(axis) for axis in self.positions if axis != self.lane_axis)
        unit = min(self.lanes, PACK_BYTES // tensor.dtype.itemsize)
        starts = (tensor.offset + address.offset, *others, *strides)
        if step == 1 and not any(start % unit for start in starts):
            return f"packed<{format_of(tensor)}, {self.lanes}>"
        return f"strided<{format_of(tensor)}, {self.lanes}, {step}>"


@dataclass(frozen=True, kw_only=True)
class ThreadScope(Scope):
    """Its elements are all scalars. Some are written in terms of `lane`."""

    place: Place
    # The name of each message's `Fault`.
    faults: Mapping[str, str] = field(default_factory=dict)
    # False in a thread that only repeats another's work, so as to take part in a fold.
    is_live: str = ""

    @classmethod
    def at(cls, code: Code, names: dict[Tensor, str], place: Place) -> ThreadScope:
        return cls(code, names, place.locate, place=place)

    def moved(self, code: Code, place: Place) -> ThreadScope:
        return replace(self, code=code, place=place, locate=place.locate, known=dict(self.known))

    def fetch(self, load: Load) -> None:
        """The indices that it picks must be the same in all lanes."""
        first, step = self.locate(load.address)
        tensor, strides = load.tensor, [load.tensor.strides[dim] for dim in load.picked]
        for index, stride in zip(load.operands, strides, strict=True):
            first += f" + {sum_text(0, [(self.value(index).text, stride)])}"
        pointer = f"{self.names[tensor]} + ({first})"
        if not tensor.numel:
            text = spelling.literal(0, load.dtype)
        elif step:
            access = self.place.access(tensor, load.address, strides)
            text = self.code.snapshot(f"read_{access}({pointer})") + "[lane]"
        else:
            text = self.code.snapshot(f"load<{format_of(tensor)}>({pointer})")
        self.known[load] = Element(text, is_vector=False)

    def each_lane(self, roots: Sequence[Term], *, loops: bool = True) -> ThreadScope:
        """Reads what the roots need, and gives the inside of the loop over the lanes."""
        for term in terms.walk(*roots, stop=lambda t: isinstance(t, Reduce)):
            if isinstance(term, Load) and term not in self.known:
                self.fetch(term)
        if not loops or self.place.lane_axis is None:
            return self
        self.code.do("#pragma unroll")
        head = f"for (int lane = 0; lane < {self.place.lanes}; ++lane)"
        return self.moved(self.code.open(head), self.place)

    def write(self, name: str, tensor: Tensor, address: Affine, value: Term) -> None:
        first, step = self.locate(address)
        pointer = f"{name} + ({first})"
        if not step:
            result = self.each_lane([value], loops=False).value(value).text
            self.code.do(f"store<{format_of(tensor)}>({pointer}, {result});")
            return
        results = self.code.names.fresh("results")
        self.code.do(f"Lanes<{spelling.held_type(value.dtype)}, {self.place.lanes}> {results};")
        inside = self.each_lane([value])
        inside.code.do(f"{results}[lane] = {inside.value(value).text};")
        self.code.do(f"write_{self.place.access(tensor, address)}({pointer}, {results});")

    def _compute(self, term: Term) -> Element:
        if isinstance(term, Position):
            first, step = self.locate(term.affine)
            lanes = f" + lane * {step}" if step else ""
            return Element(f"static_cast<int64_t>({first}{lanes})", is_vector=False)
        if isinstance(term, Checked):
            index, name = self.value(term.operands[0]).text, self.code.names.fresh("index")
            arguments = [index, str(term.limit), self.faults[term.message], self.is_live]
            # A statement, so that it is made even if nothing is read.
            checked = f"checked({', '.join(filter(None, arguments))})"
            self.code.do(f"[[maybe_unused]] const int {name} = {checked};")
            return Element(name, is_vector=False)
        return super()._compute(term)
