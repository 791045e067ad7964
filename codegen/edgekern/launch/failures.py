"""Tells why a launch stopped, in the terms of its Python."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from edgekern.emit.tile.interface import CpuKernel
from edgekern.errors import Diagnostic, KernelError
from edgekern.frontend.function import KernelFunction
from edgekern.ir.types import Pointer
from edgekern.launch.arrays import Span
from edgekern.launch.kinds import Kind


class _Failure(ctypes.Structure):
    """As in host/entry.h."""

    _fields_ = (
        ("fault", ctypes.c_int32),
        ("id", ctypes.c_int32 * 3),
        ("stray", ctypes.c_size_t),
        ("message", ctypes.c_char_p),
    )


def describe_failure(
    address: int,
    function: KernelFunction,
    kernel: CpuKernel,
    parameters: Sequence[tuple[str, Kind]],
    words: Sequence[float],
    spans: Sequence[Span],
) -> KernelError:
    failure = _Failure.from_address(address)
    if not failure.fault:
        message = f"{function.name}: {failure.message.decode()}"
        return KernelError(Diagnostic(message, function.location))
    site = kernel.sites[failure.fault - 1]
    program = f"in program {tuple(failure.id)} of {function.name}"
    if not site.is_access:
        said = f": {site.message}" if site.message else ""
        return KernelError(Diagnostic(f"assertion failed {program}{said}", site.location))
    message = f"{site.message} {program}"
    own = [span for span in spans if span[2] in site.parameters] or spans
    if own:
        begin, end, position = min(own, key=lambda span: _distance(failure.stray, span))
        name, kind = parameters[position]
        assert isinstance(kind.tile.element, Pointer)
        size, base = kind.tile.element.element.itemsize, int(words[position])
        first, last = (begin - base) // size, (end - base) // size - 1
        holds = f"has the offsets {first} to {last}" if begin < end else "is empty"
        message += f": offset {_signed(failure.stray - base) // size} of '{name}', which {holds}"
    return KernelError(Diagnostic(message, site.location))


def _distance(address: int, span: Span) -> int:
    begin, end, _ = span
    return min(abs(_signed(address - begin)), abs(_signed(address - end + 1)))


def _signed(difference: int) -> int:
    """Addresses wrap."""
    return ctypes.c_ssize_t(difference).value
