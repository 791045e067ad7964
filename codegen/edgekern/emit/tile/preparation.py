"""What every back end does first: the passes in order, and what it says of the parameters."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from edgekern.emit.tile import spelling
from edgekern.emit.tile.interface import Options
from edgekern.ir.aliasing import Aliasing
from edgekern.ir.inline import inline_calls
from edgekern.ir.ops import Block, Module, Value
from edgekern.ir.passes.carried_offsets import carry_offsets
from edgekern.ir.passes.common import merge_common
from edgekern.ir.passes.dead_code import remove_dead_code
from edgekern.ir.passes.dot_accumulators import fold_dot_accumulators
from edgekern.ir.passes.rewrite import WRITES
from edgekern.ir.passes.scalarize import scalarize
from edgekern.ir.printer import to_text
from edgekern.ir.types import DType, Pointer
from edgekern.ir.verify import verify


def optimised_body(module: Module, options: Options) -> Block:
    """`module` is left as it is."""
    passes: dict[str, Callable[[Block], None]] = {
        "scalarize": scalarize,
        "carry_offsets": carry_offsets,
        "merge_common": merge_common,
        "fold_dot_accumulators": fold_dot_accumulators,
        "remove_dead_code": partial(remove_dead_code, keep_loads=options.checked),
    }

    def dump(stage: str) -> None:
        if options.dump:
            options.dump(stage, to_text(module))

    dump("front_end")
    module = inline_calls(module)
    dump("inline_calls")
    for name, run in passes.items():
        run(module.kernel.body)
        dump(name)
    verify(module)
    return module.kernel.body


def written_parameters(body: Block, aliasing: Aliasing) -> frozenset[int]:
    writes = (op for op in body.walk() if isinstance(op, WRITES))
    return frozenset(i for op in writes for i in aliasing.origins(op.operands[0]))


def parameter_type(param: Value) -> str:
    element = param.type.element
    if isinstance(element, Pointer):
        return "::edgekern::tile::Address"
    return "bool" if element is DType.BOOL else spelling.held_type(element)


def function_head(name: str, parameters: list[str], attribute: str = "") -> str:
    listed = ",".join(f"\n    {attribute}{parameter}" for parameter in parameters)
    return f"{name}({listed})"
