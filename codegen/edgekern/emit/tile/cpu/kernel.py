"""From a module to one C++ function for the CPU."""

from __future__ import annotations

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code, Names
from edgekern.emit.tile.cpu.blocks import CpuWriter
from edgekern.emit.tile.cpu.context import Context
from edgekern.emit.tile.cpu.frame import Buffer, Frame, lay_out
from edgekern.emit.tile.cpu.placement import place
from edgekern.emit.tile.cpu.schedule import rows_read_by_lanes, schedule
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.interface import CpuKernel, Options
from edgekern.emit.tile.preparation import (
    function_head,
    optimised_body,
    parameter_type,
    written_parameters,
)
from edgekern.ir.aliasing import Aliasing
from edgekern.ir.ops import Module, Value
from edgekern.ir.types import DType

# A larger frame comes from scratch memory.
LARGEST_STACK_FRAME = 1024


def render_kernel(module: Module, name: str, options: Options) -> CpuKernel:
    """`module` is left as it is."""
    body = optimised_body(module, options)
    aliasing = Aliasing(body, options.overlaps)
    placement = place(body, aliasing, hold_loads=options.checked)
    steps = schedule(body, placement, keep_loads=options.checked)
    frame = lay_out(body, steps, placement)

    code = Code(Names())
    code.do("using namespace ::edgekern::tile;")
    buffers = _declare_buffers(frame, code)
    rows = {v for v in rows_read_by_lanes(steps) if len(frame.buffers[v].values) == 1}
    context = Context(placement, steps, frame, buffers, options.checked, rows)
    names = [_declare_parameter(context, param, code) for param in body.params]
    CpuWriter(context).write_block(body, code)
    code.do("return 0;")
    code.tidy()

    types = tuple(parameter_type(param) for param in body.params)
    parameters = ["const ::edgekern::tile::Program& program", *map("{} {}".format, types, names)]
    function = f"::edgekern::tile::Fault {name}"
    head = function_head(function, parameters, "[[maybe_unused]] ")
    return CpuKernel(
        declaration=f"{function_head(function, parameters)};\n",
        definition=f"{head} {{\n{code.render(options.line_name)}}}\n",
        parameter_types=types,
        written=written_parameters(body, aliasing),
        frame_bytes=frame.size if frame.size > LARGEST_STACK_FRAME else 0,
        sites=tuple(context.sites),
    )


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


def _declare_parameter(context: Context, param: Value, code: Code) -> str:
    name = held = code.names.fresh(param.name)
    if param.type.element is DType.BOOL:
        held = code.define(f"{name} ? kTrue : kFalse", param.name)
    context.scalars[param] = Uniform(code.define(spelling.rounded(held, param.type.element)))
    return name
