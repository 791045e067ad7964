"""The first bytes of a file: what it is, and where its tables and segments lie."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

from edgekern.program._faults import NEWER, Fault
from edgekern.program._flatbuffer import WORD
from edgekern.program._records import ByteRange

HEAD_SIZE = 48
"""Enough for either header."""

_IDENTIFIER = slice(4, 8)
_HEADER_START = 8
_HEADER_MAGIC = slice(8, 12)
_HEADER_FIELDS = 16
_NO_SEGMENTS = ByteRange(0, 0)
_TRUNCATED = "copy or download it again"

# A pattern for the start of a file, what such a file is, and what to do about it.
_LOOKALIKES = (
    (rb"....ET\d\d", "a .pte program", "give the .ptd file that was exported with it"),
    (rb"....FT\d\d", "a .ptd data file", "give the .pte file that was exported with it"),
    (rb"....BP\d\d", "a bundled program", "give the .pte file that it was made from"),
    (rb"....ED\d\d", "an ETDump profile", ""),
    (rb"....TFL3", "a TensorFlow Lite model", "export the model with to_executorch()"),
    (rb"PK\x03\x04", "a zip archive, such as a .pt or .pt2 file", "export with to_executorch()"),
    (rb"GGUF", "a GGUF model", "export the model with to_executorch()"),
    (rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a]", "an ONNX model", "export with to_executorch()"),
    (rb"version https://git-lfs", "a Git LFS pointer", "run 'git lfs pull'"),
    (rb"(\xef\xbb\xbf)?[\t\n\r -~]+\Z", "text", ""),
)


@dataclass(frozen=True, slots=True)
class Extents:
    """The tables run from byte 0 to `tables_end`. Segment offsets count from `segments.offset`."""

    tables_end: int
    segments: ByteRange


@dataclass(frozen=True, slots=True)
class Format:
    suffix: str
    identifier: bytes
    root: str
    newest_version: int
    read_header: Callable[[bytes, int], Extents]

    def extents(self, head: bytes, file_size: int) -> Extents:
        if not head:
            raise Fault("the file is empty", hint="")
        if head[_IDENTIFIER] != self.identifier:
            raise self._not_this_format(head)
        return self.read_header(head, file_size)

    def _not_this_format(self, head: bytes) -> Fault:
        found, wanted = head[_IDENTIFIER], self.identifier
        if re.fullmatch(wanted[:2] + rb"\d\d", found):
            age, hint = ("newer", NEWER) if found > wanted else ("older", "export the model again")
            cause = f"the format {found.decode()} is {age} than {wanted.decode()}"
            return Fault(f"{cause}, which edgekern reads", _IDENTIFIER.start, hint)
        for pattern, what, hint in _LOOKALIKES:
            if re.match(pattern, head, re.DOTALL):
                return Fault(f"not a {self.suffix} file: it looks like {what}", hint=hint)
        if len(head) < _IDENTIFIER.stop:
            return _truncated("its identifier", _IDENTIFIER.stop, len(head))
        cause = f"not a {self.suffix} file: the identifier {wanted.decode()} is missing"
        return Fault(cause, _IDENTIFIER.start, hint="")


def _program_header(head: bytes, file_size: int) -> Extents:
    if not re.fullmatch(rb"eh\d\d", head[_HEADER_MAGIC]):
        # No header gives the size, but writers pad to whole words: this finds a cut in the padding.
        if file_size % WORD:
            raise _truncated("its last word", file_size + -file_size % WORD, file_size)
        return Extents(file_size, _NO_SEGMENTS)
    tables_end, base, *size = _header_fields(head, b"eh00", least=2, most=3)
    if not size:  # The first form of the header lacks it.
        size = [max(file_size - base, 0) if base else 0]
    return _checked_extents(tables_end, ByteRange(base, size[0]), file_size)


def _data_header(head: bytes, file_size: int) -> Extents:
    tables_start, tables_size, base, size = _header_fields(head, b"FH01", least=4, most=4)
    return _checked_extents(tables_start + tables_size, ByteRange(base, size), file_size)


def _header_fields(head: bytes, magic: bytes, least: int, most: int) -> tuple[int, ...]:
    """The 64-bit fields that follow a header's magic and length."""
    if len(head) < _HEADER_FIELDS:
        raise _truncated("its header", _HEADER_FIELDS, len(head))
    found = head[_HEADER_MAGIC]
    if re.fullmatch(magic[:2] + rb"\d\d", found) and found > magic:
        cause = f"the header {found.decode()} is newer than {magic.decode()}, which edgekern reads"
        raise Fault(cause, _HEADER_START, NEWER)
    if found != magic:
        raise Fault(f"the header {magic.decode()} is missing", _HEADER_START)
    (length,) = struct.unpack_from("<I", head, _HEADER_MAGIC.stop)
    count = min((_HEADER_START + length - _HEADER_FIELDS) // 8, most)
    if count < least:
        raise Fault(f"a header cannot be {length} bytes long", _HEADER_MAGIC.stop)
    if len(head) < (end := _HEADER_FIELDS + 8 * count):
        raise _truncated("its header", end, len(head))
    return struct.unpack_from(f"<{count}Q", head, _HEADER_FIELDS)


def _checked_extents(tables_end: int, segments: ByteRange, file_size: int) -> Extents:
    if tables_end <= _HEADER_FIELDS:
        raise Fault(f"the header ends the tables at byte {tables_end}, inside itself")
    if segments.size and segments.offset < tables_end:
        cause = f"the header starts the segments at byte {segments.offset}, inside the tables"
        raise Fault(cause)
    if (end := max(tables_end, segments.offset + segments.size)) > file_size:
        raise _truncated("its contents", end, file_size)
    return Extents(tables_end, segments)


def _truncated(what: str, needed: int, size: int) -> Fault:
    cause = f"the file is truncated: it has {size} bytes, and needs {needed} for {what}"
    return Fault(cause, hint=_TRUNCATED)


PTE = Format(".pte", b"ET12", "Program", 0, _program_header)
PTD = Format(".ptd", b"FT01", "FlatTensor", 0, _data_header)
