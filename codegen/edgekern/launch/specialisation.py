"""A kernel compiled for one set of types, constants, overlaps and options."""

from __future__ import annotations

import struct
import sys
from collections.abc import Mapping, Sequence

from edgekern._config import Options
from edgekern.emit.tile import interface
from edgekern.emit.tile.kernel import render_kernel
from edgekern.errors import Diagnostic, LaunchError
from edgekern.frontend import Argument, compile_kernel
from edgekern.frontend.function import KernelFunction
from edgekern.ir.ops import Module, Print
from edgekern.launch import library
from edgekern.launch.arrays import Span
from edgekern.launch.dump import Dump
from edgekern.launch.failures import describe_failure
from edgekern.launch.kinds import Kind


class Specialisation:
    def __init__(
        self,
        function: KernelFunction,
        declared: Mapping[str, Argument],
        parameters: Sequence[tuple[str, Kind]],
        overlaps: frozenset[tuple[int, int]],
        options: Options,
    ) -> None:
        self._function = function
        self._parameters = parameters
        self._options = options

        module = compile_kernel(function, declared)
        dump = Dump(module, options, overlaps)
        back_end = interface.Options(
            overlaps, options.checked, dump=dump.after_pass if dump else None
        )
        self._kernel = render_kernel(module, library.PROGRAM, back_end)
        self._refuse_writes_to_read_only()
        self._prints = _prints(module)
        source = library.source(self._kernel, [kind for _, kind in parameters], self._prints)
        dump.write("kernel.cpp", source)

        self._entry = library.load_entry(source, options)
        self._threads = options.threads, library.parallel_for(options)
        # The layout of Launch, in host/entry.h.
        layout = "=4iQ" + "".join(kind.code for _, kind in parameters)
        self._pack = struct.Struct(layout + "QQ" * len(parameters) * options.checked).pack

    def run(self, counts: tuple[int, int, int], words: list[float], spans: list[Span]) -> None:
        if self._prints:
            sys.stdout.flush()
        extents = _extents(len(words), spans) if self._options.checked else ()
        if failure := self._entry(self._pack(*counts, *self._threads, *words, *extents)):
            raise describe_failure(
                failure, self._function, self._kernel, self._parameters, words, spans
            )

    def _refuse_writes_to_read_only(self) -> None:
        for position in sorted(self._kernel.written):
            name, kind = self._parameters[position]
            if kind.read_only:
                message = f"{self._function.name}: writes to argument '{name}', which is read-only"
                raise LaunchError(Diagnostic(message, self._function.location))


def _prints(module: Module) -> bool:
    functions = (module.kernel, *module.functions.values())
    return any(isinstance(op, Print) for function in functions for op in function.body.walk())


def _extents(count: int, spans: list[Span]) -> list[int]:
    extents = [0] * (2 * count)
    for begin, end, position in spans:
        extents[2 * position : 2 * position + 2] = begin, end
    return extents
