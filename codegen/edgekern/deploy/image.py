"""Measures the code in a built program."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from edgekern.deploy.build import Built


def code_bytes(built: Built) -> int:
    """All that is loaded from the file, less the weights."""
    with built.program.open("rb") as file:
        loaded = sum(
            section["sh_size"]
            for section in ELFFile(file).iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_NOBITS"
        )
    return int(loaded) - built.compiled.weight_bytes


@dataclass(frozen=True)
class Symbols:
    """The sizes of a program's functions and constants, by their mangled names."""

    sizes: Counter[str]

    @classmethod
    def of(cls, built: Built) -> Symbols:
        sizes: Counter[str] = Counter()
        with built.program.open("rb") as file:
            for section in ELFFile(file).iter_sections():
                if isinstance(section, SymbolTableSection) and section.name == ".symtab":
                    for symbol in section.iter_symbols():
                        sizes[symbol.name] += symbol["st_size"]
        return cls(sizes)

    def by_identifier(self, identifiers: set[str]) -> Counter[str]:
        """The bytes of the symbols that mention each: as a name, a namespace or a type."""
        found: Counter[str] = Counter()
        if identifiers:
            pattern = re.compile(
                "|".join(f"{len(name)}({re.escape(name)})" for name in identifiers)
            )
            for symbol, size in self.sizes.items():
                if match := pattern.search(symbol):
                    found[match[match.lastindex or 0]] += size
        return found
