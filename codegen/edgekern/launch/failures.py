"""Tells why a launch stopped, in the terms of its Python."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from edgekern.emit.tile.interface import Site
from edgekern.errors import Diagnostic, KernelError
from edgekern.launch.arrays import Span
from edgekern.launch.signature import Signature


class _Failure(ctypes.Structure):
    """As in host/packet.h."""

    _fields_ = (
        ("fault", ctypes.c_int32),
        ("id", ctypes.c_int32 * 3),
        ("stray", ctypes.c_size_t),
        ("message", ctypes.c_char_p),
    )


def describe_failure(
    address: int,
    signature: Signature,
    sites: Sequence[Site],
    words: Sequence[float],
    spans: Sequence[Span],
) -> KernelError:
    failure, function = _Failure.from_address(address), signature.function
    if not failure.fault:
        message = f"{function.name}: {failure.message.decode()}"
        return KernelError(Diagnostic(message, function.location))
    site = sites[failure.fault - 1]
    program = f"in program {tuple(failure.id)} of {function.name}"
    if not site.is_access:
        said = f": {site.message}" if site.message else ""
        return KernelError(Diagnostic(f"assertion failed {program}{said}", site.location))
    message = f"{site.message} {program}"
    own = [span for span in spans if span[2] in site.parameters] or spans
    if own:
        begin, end, position = min(own, key=lambda span: _distance(failure.stray, span))
        name, kind = signature.parameters[position]
        assert kind.pointee
        size, base = kind.pointee.itemsize, int(words[position])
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
