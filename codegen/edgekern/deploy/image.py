"""Measures a built program."""

from __future__ import annotations

import io
import re
from collections import Counter
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

# Of a section's flags.
_WRITTEN, _ALLOCATED, _EXECUTED = 1, 2, 4
# The start of a 64-bit ELF file whose machine is 190, CUDA.
_CUBIN = re.compile(rb"\x7fELF\x02.{13}\xbe\x00", re.DOTALL)


class Image:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            sections = [s for s in _elf(file).iter_sections() if s["sh_flags"] & _ALLOCATED]
        # What comes from the file, which on a board is flash; and what needs RAM.
        self.loaded_bytes: int = sum(s["sh_size"] for s in sections if s["sh_type"] != "SHT_NOBITS")
        self.written_bytes: int = sum(
            s["sh_size"]
            for s in sections
            if s["sh_flags"] & _WRITTEN and not s["sh_flags"] & _EXECUTED
        )

    @cached_property
    def symbols(self) -> list[tuple[str, int, int]]:
        """Each one's mangled name, address and size."""
        with self._path.open("rb") as file:
            return _symbols(file)

    @cached_property
    def device_symbols(self) -> list[tuple[str, int, int]]:
        """Of its machine code for GPUs. Each is there once, with its largest size on any."""
        with self._path.open("rb") as file:
            section = _elf(file).get_section_by_name(".nv_fatbin")
            data = section.data() if section else b""
        cubins = (io.BytesIO(data[found.start() :]) for found in _CUBIN.finditer(data))
        by_size = sorted((each for cubin in cubins for each in _symbols(cubin)), key=itemgetter(2))
        return list({symbol[0]: symbol for symbol in by_size}.values())

    def function_at(self, address: int) -> str | None:
        # A Thumb function's address has its lowest bit set.
        found = (name for name, at, size in self.symbols if 0 <= address - (at & ~1) < size)
        return next(map(_qualified_name, found), None)

    def bytes_by_identifier(self, identifiers: set[str]) -> Counter[str]:
        """Of the symbols that mention each: as a name, a namespace or a type."""
        found: Counter[str] = Counter()
        if identifiers:
            pattern = re.compile(
                "|".join(f"{len(name)}({re.escape(name)})" for name in identifiers)
            )
            for symbol, _, size in (*self.symbols, *self.device_symbols):
                if match := pattern.search(symbol):
                    found[match[match.lastindex or 0]] += size
        return found


def _elf(file: BinaryIO) -> Any:
    # `make gpu-check` runs models where pyelftools may be missing.
    from elftools.elf.elffile import ELFFile

    return ELFFile(file)


def _symbols(file: BinaryIO) -> list[tuple[str, int, int]]:
    table = _elf(file).get_section_by_name(".symtab")
    found = table.iter_symbols() if table else ()
    return [(symbol.name, symbol["st_value"], symbol["st_size"]) for symbol in found]


def _qualified_name(symbol: str) -> str:
    """The start of a mangled name is its namespaces and its own name, each led by its length."""
    parts, rest = [], re.sub(r"^_Z[A-Z]*", "", symbol)
    while symbol.startswith("_Z") and (length := re.match(r"[0-9]+", rest)):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(parts) or symbol
