"""The combining function of a reduction or a scan."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.context import Context, Registers
from edgekern.emit.tile.cuda.layouts import Layout
from edgekern.emit.tile.forms import Uniform
from edgekern.errors import Diagnostic, UnsupportedLanguageConstruct
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Op
from edgekern.ir.types import HALVES, DType


class Combiner:
    """One plain operation is written in place. Anything else becomes a lambda."""

    def __init__(
        self, context: Context, op: Op, code: Code, write_block: Callable[[Block, Code], None]
    ) -> None:
        block, self._location = op.blocks[0], op.location
        self.opcode = _plain_opcode(block)
        # 16-bit floats are rounded once, at the end.
        elements = (value.type.element for value in op.results)
        self._elements = [DType.FLOAT32 if each in HALVES else each for each in elements]
        if self.opcode:
            return
        for inner in block.walk():
            _refuse_if_collective(context, inner)
            if isinstance(inner, ops.Load):
                context.barriers.note(inner, code)
        self._name, count = code.names.fresh("combine"), len(op.results)
        names = [code.names.fresh(param.name) for param in block.params]
        types = [spelling.held_type(element) for element in self._elements]
        types = [f"{type_}&" for type_ in types] + [f"[[maybe_unused]] {t}" for t in types]
        inside = code.open_lambda(self._name, ", ".join(map("{} {}".format, types, names)), None)
        for param, name in zip(block.params, names, strict=True):
            context.scalars[param] = Uniform(inside.snapshot(name, param.name))
        write_block(block, inside)
        for name, value in zip(names[:count], block.yields, strict=True):
            inside.do(f"{name} = {context.scalars[value].text};")

    def declare(self, layout: Layout, code: Code, hint: str) -> list[Registers]:
        return [Registers.declare(element, layout, code, hint) for element in self._elements]

    def combine(self, left: Sequence[str], right: Sequence[str], code: Code) -> None:
        """The results replace `left`."""
        if self.opcode:
            combined = spelling.combine(self.opcode, self._elements[0], [*left, *right])
            code.do(f"{left[0]} = {combined};", self._location)
        else:
            code.do(f"{self._name}({', '.join([*left, *right])});", self._location)

    def start_or_combine(
        self, left: Sequence[str], right: Sequence[str], starts: str, code: Code
    ) -> None:
        """Where `starts` holds, or is empty, `left` has no value yet."""
        first = code.open(f"if ({starts})") if starts else code
        for target, value in zip(left, right, strict=True):
            first.do(f"{target} = {value};")
        if starts:
            self.combine(left, right, code.open("else"))


def _plain_opcode(block: Block) -> Opcode | None:
    match block.ops:
        case [ops.Elementwise() as op] if (op.operands, op.results) == (block.params, block.yields):
            return op.opcode
    return None


def _refuse_if_collective(context: Context, op: Op) -> None:
    """Each thread calls the function by itself, so nothing in it can need the others."""
    if any(value.type.shape for value in op.results):
        what = "makes a tile"
    elif isinstance(op, ops.Fence):
        what = "has a volatile load"
    elif isinstance(op, ops.Load) and context.options.checked:
        what = "loads, in checked mode,"
    else:
        return
    message = f"a combining function that {what} is not supported on CUDA"
    raise UnsupportedLanguageConstruct(Diagnostic(message, op.location))
