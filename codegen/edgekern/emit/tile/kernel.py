"""From a module to one C++ function: the passes in order, and the function around the body."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from edgekern.emit.tile import spelling
from edgekern.emit.tile.blocks import write_block
from edgekern.emit.tile.code import Code, Names
from edgekern.emit.tile.context import Context
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.frame import Buffer, Frame, lay_out
from edgekern.emit.tile.interface import CpuKernel, Options
from edgekern.emit.tile.placement import place
from edgekern.emit.tile.schedule import rows_read_by_lanes, schedule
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

# A larger frame comes from scratch memory.
LARGEST_STACK_FRAME = 1024


def render_kernel(module: Module, name: str, options: Options) -> CpuKernel:
    """`module` is left as it is."""
    body = _optimised(module, options).kernel.body
    aliasing = Aliasing(body, options.overlaps)
    written = {
        i for op in body.walk() if isinstance(op, WRITES) for i in aliasing.origins(op.operands[0])
    }
    placement = place(body, aliasing, hold_loads=options.checked)
    steps = schedule(body, placement, keep_loads=options.checked)
    frame = lay_out(body, steps, placement)

    code = Code(Names())
    code.do("using namespace ::edgekern::tile;")
    buffers = _declare_buffers(frame, code)
    rows = {v for v in rows_read_by_lanes(steps) if len(frame.buffers[v].values) == 1}
    context = Context(placement, steps, frame, buffers, options.checked, rows)
    names = [_declare_parameter(context, param, code) for param in body.params]
    write_block(context, body, code)
    code.do("return 0;")
    code.tidy()

    types = tuple(_parameter_type(param) for param in body.params)
    parameters = ["const ::edgekern::tile::Program& program", *map("{} {}".format, types, names)]

    def head(attribute: str) -> str:
        listed = ",".join(f"\n    {attribute}{parameter}" for parameter in parameters)
        return f"::edgekern::tile::Fault {name}({listed})"

    return CpuKernel(
        declaration=f"{head('')};\n",
        definition=f"{head('[[maybe_unused]] ')} {{\n{code.render(options.line_name)}}}\n",
        parameter_types=types,
        written=frozenset(written),
        frame_bytes=frame.size if frame.size > LARGEST_STACK_FRAME else 0,
        sites=tuple(context.sites),
    )


def _optimised(module: Module, options: Options) -> Module:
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
    return module


def _declare_buffers(frame: Frame, code: Code) -> dict[Buffer, str]:
    start = "program.frame"
    if 0 < frame.size <= LARGEST_STACK_FRAME:
        start = "frame"
        code.do(f"alignas(kFrameAlignment) [[maybe_unused]] char frame[{frame.size}];")
    names = {}
    for buffer in dict.fromkeys(frame.buffers.values()):
        hint = next((value.name for value in buffer.values if value.name), "")
        names[buffer] = code.snapshot(
            f"tile_at<{buffer.type}>({start} + {buffer.offset})", f"{hint}_tile"
        )
    return names


def _parameter_type(param: Value) -> str:
    element = param.type.element
    if isinstance(element, Pointer):
        return "::edgekern::tile::Address"
    return "bool" if element is DType.BOOL else spelling.held_type(element)


def _declare_parameter(context: Context, param: Value, code: Code) -> str:
    name = held = code.names.fresh(param.name)
    if param.type.element is DType.BOOL:
        held = code.define(f"{name} ? kTrue : kFalse", param.name)
    context.scalars[param] = Uniform(code.define(spelling.rounded(held, param.type.element)))
    return name
