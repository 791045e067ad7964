"""The programs of one registry, each rendered once."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass
from pathlib import PurePath

from edgekern.emit import names
from edgekern.emit.tile.cpu.kernel import render_kernel
from edgekern.emit.tile.cuda.interface import CudaKernel, CudaOptions
from edgekern.emit.tile.interface import CpuKernel, Options
from edgekern.emit.tile.spelling import string_literal
from edgekern.errors import Location
from edgekern.host.ir import Program
from edgekern.host.lines import LineProgram
from edgekern.model import Device


@dataclass(frozen=True, eq=False)
class ProgramView:
    name: str
    kernel: CpuKernel | CudaKernel
    # Set for the program of a pointwise function, which is called with a tile::Line.
    line: LineProgram | None = None

    @property
    def device(self) -> Device:
        return Device.CUDA if isinstance(self.kernel, CudaKernel) else Device.CPU

    @property
    def faults(self) -> list[str]:
        return [message_literal(site.message, site.location) for site in self.kernel.sites]


def message_literal(message: str, location: Location | None) -> str:
    text = f"{names.origin(location)}: {message}" if location else message
    return f"EDGEKERN_MESSAGE({string_literal(text)})"


def render_program(program: Program, name: str) -> CpuKernel | CudaKernel:
    if program.cuda is None:
        return render_kernel(program.module, name, Options(program.overlaps, line_name=_file_name))
    from edgekern.emit.tile.cuda.kernel import render_cuda_kernel

    options = CudaOptions(program.overlaps, line_name=_file_name, **asdict(program.cuda))
    return render_cuda_kernel(program.module, name, options)


def _file_name(path: str) -> str:
    return PurePath(path).name


class Programs:
    def __init__(self) -> None:
        self.views: list[ProgramView] = []
        self._by_program: dict[Program, ProgramView] = {}

    def on(self, device: Device) -> list[ProgramView]:
        return [view for view in self.views if view.device is device]

    def line(self, line: LineProgram) -> ProgramView:
        return self.view(line.program, line)

    def view(self, program: Program, line: LineProgram | None = None) -> ProgramView:
        if program not in self._by_program:
            # The number keeps it apart from other programs, and from every name that C++ has taken.
            stem = re.sub(r"\W", "_", program.name, flags=re.ASCII).strip("_")
            name = f"program_{len(self.views)}_{stem}"
            kernel = render_program(program, f"{name}_body" if line else name)
            self._by_program[program] = ProgramView(name, kernel, line)
            self.views.append(self._by_program[program])
        return self._by_program[program]
