"""A text file as people save it, and places in it."""

from __future__ import annotations

import codecs
import re
from functools import cached_property
from pathlib import Path

from edgekern._report import Report
from edgekern.errors import DeclarationError, Diagnostic, Location

MAX_FILE_BYTES = 32 * 2**20

# The breaks that YAML counts as lines.
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @classmethod
    def read(cls, path: str, report: Report) -> Source:
        """Raises DeclarationError if the file is missing, too large or not text."""
        data = _read_bytes(path)
        encoding = _guess_encoding(data)
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            if encoding != "utf-8" or b"\0" in data:
                message = f"this is not {encoding.upper()} text: see byte {error.start}"
                raise DeclarationError(Diagnostic(message, Location(path))) from None
            text = data.decode("cp1252", errors="replace")
            location = cls(path, text).location_at(error.start)
            report.warning("this is not UTF-8; reading it as Windows-1252", location)
        # Joined files keep a byte order mark at each seam, and DOS tools end text with Ctrl-Z.
        return cls(path, text.replace("\ufeff", "").removesuffix("\x1a"))

    @cached_property
    def lines(self) -> list[str]:
        return _LINE_BREAK.split(self.text)

    def location(self, line: int, column: int) -> Location:
        """Takes a line and a column that count from 0, as YAML's marks do."""
        text = self.lines[line] if line < len(self.lines) else ""
        return Location(self.path, line + 1, column + 1, text)

    def location_at(self, offset: int) -> Location:
        before = _LINE_BREAK.split(self.text[:offset])
        return self.location(len(before) - 1, len(before[-1]))


def _read_bytes(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise DeclarationError(Diagnostic(message, Location(path))) from None
    if len(data) > MAX_FILE_BYTES:
        message = f"the file is over the limit of {MAX_FILE_BYTES // 2**20} MiB"
        raise DeclarationError(Diagnostic(message, Location(path)))
    return data


def _guess_encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, an ASCII first character still gives UTF-16 away.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8"
