"""A kernel compiled for one signature, and for what may be assumed of each integer."""

from __future__ import annotations

import struct
import sys
from collections.abc import Mapping
from enum import Enum
from pathlib import PurePath
from typing import TypeAlias

from edgekern.emit.tile.interface import Options
from edgekern.errors import Diagnostic, LaunchError
from edgekern.frontend import compile_kernel
from edgekern.ir.ops import Module, Print
from edgekern.ir.passes.fix_parameters import fix_parameters
from edgekern.launch.arrays import Span
from edgekern.launch.cpu import CpuLibrary
from edgekern.launch.dump import Dump
from edgekern.launch.failures import describe_failure
from edgekern.launch.library import Library
from edgekern.launch.signature import Signature


class Dynamic(Enum):
    ANY = "of any value"
    NOT_NEGATIVE = "of any value from 0 up"
    MULTIPLE_OF_16 = "of any multiple of 16 from 0 up"

    def __str__(self) -> str:
        return self.value


Assumption: TypeAlias = int | Dynamic


class Form:
    def __init__(self, signature: Signature, assumptions: Mapping[int, Assumption]) -> None:
        """`assumptions` are by the positions of the integers."""
        self.signature, options = signature, signature.options
        module = compile_kernel(signature.function, signature.declared)
        fix_parameters(module.kernel, {p: n for p, n in assumptions.items() if isinstance(n, int)})
        self._prints = _prints(module)

        dump = Dump(module, signature, assumptions)
        # A file's name without its folder, so that checkouts share their libraries.
        back_end = Options(
            signature.overlaps,
            options.checked,
            line_name=lambda path: PurePath(path).name,
            dump=dump.after_pass if dump else None,
        )
        library = self._library = _library(module, back_end, signature, assumptions)
        self._refuse_writes_to_read_only()
        source = library.source([kind for _, kind in signature.parameters], self._prints)
        dump.write(f"kernel{library.suffix}", source)

        self._entry, self._place = library.load(source), library.place
        # The layout of a Launch, in host/packet.h.
        layout = "=4iQ" + "".join(kind.code for _, kind in signature.parameters)
        self._is_checked = options.checked
        self._pack = struct.Struct(layout + "QQ" * len(signature.parameters) * options.checked).pack

    def run(
        self,
        counts: tuple[int, int, int],
        words: list[float],
        spans: list[Span],
        arguments: Mapping[str, object],
    ) -> None:
        if self._prints:
            sys.stdout.flush()
        extents = _extents(len(words), spans) if self._is_checked else ()
        if failure := self._entry(self._pack(*counts, *self._place(arguments), *words, *extents)):
            raise describe_failure(
                failure, self.signature, self._library.kernel.sites, words, spans
            )

    def _refuse_writes_to_read_only(self) -> None:
        function = self.signature.function
        for position in sorted(self._library.kernel.written):
            name, kind = self.signature.parameters[position]
            if kind.read_only:
                message = f"{function.name}: writes to argument '{name}', which is read-only"
                raise LaunchError(Diagnostic(message, function.location))


def _library(
    module: Module, back_end: Options, signature: Signature, assumptions: Mapping[int, Assumption]
) -> Library:
    if signature.gpu is None:
        return CpuLibrary(module, back_end, signature.options)
    from edgekern.launch.cuda import CudaLibrary

    multiples = {p for p, assumed in assumptions.items() if assumed is Dynamic.MULTIPLE_OF_16}
    others = {p for p, assumed in assumptions.items() if assumed is Dynamic.NOT_NEGATIVE}
    return CudaLibrary(module, back_end, signature, multiples, multiples | others)


def _prints(module: Module) -> bool:
    functions = (module.kernel, *module.functions.values())
    return any(isinstance(op, Print) for function in functions for op in function.body.walk())


def _extents(count: int, spans: list[Span]) -> list[int]:
    extents = [0] * (2 * count)
    for begin, end, position in spans:
        extents[2 * position : 2 * position + 2] = begin, end
    return extents
