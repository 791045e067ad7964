"""Turns one C++ text into a loaded shared library, through the cache."""

from __future__ import annotations

import ctypes
import re
from dataclasses import dataclass
from pathlib import Path

from edgekern.errors import CppCompileError, Diagnostic, KernelError, Location
from edgekern.toolchain.cache import Cache, digest
from edgekern.toolchain.compiler import Compiler

_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
# Each takes tens of megabytes.
_PRECOMPILED_HEADERS_KEPT = 6


@dataclass(frozen=True)
class Build:
    compiler: Compiler
    cache: Cache
    flags: tuple[str, ...]
    include_dirs: tuple[Path, ...]

    def load(self, source: str, prelude: str = "") -> ctypes.CDLL:
        """`prelude` repeats those `#include` lines of the source that many others have too.

        It is compiled once for them all, since the intrinsics' headers take longer than a kernel.
        """
        try:
            return self._open(self._library(source, prelude))
        except KernelError:
            # The cached file was damaged, and is gone now.
            return self._open(self._library(source, prelude))

    def _open(self, library: Path) -> ctypes.CDLL:
        try:
            return ctypes.CDLL(str(library))
        except OSError as error:
            self.cache.discard(library)
            message = f"cannot load the library: {error}"
            raise KernelError(Diagnostic(message, Location(str(library)))) from None

    def _library(self, source: str, prelude: str) -> Path:
        stem = f"libraries/{self._digest(source)}"

        def build(output: Path) -> None:
            text = self.cache.text(f"{stem}.cpp", source)
            arguments = (*self._options(), "-shared", str(text), "-o", str(output))
            if not (prelude and self._run_after_prelude(prelude, arguments)):
                self.compiler.run(arguments)

        return self.cache.file(f"{stem}.so", build)

    def _run_after_prelude(self, prelude: str, arguments: tuple[str, ...]) -> bool:
        """Fails quietly: a compiler has many reasons to refuse a precompiled header."""
        name = f"preludes/{self._digest(prelude)}.h"
        header = self.cache.text(name, prelude)

        def precompile(output: Path) -> None:
            self.cache.keep_newest("preludes/*.gch", _PRECOMPILED_HEADERS_KEPT - 1)
            # Our digest covers the headers' text, so a new time on them does not matter.
            timeless = ("-Xclang", "-fno-pch-timestamp") if self.compiler.is_clang else ()
            language = ("-x", "c++-header")
            self.compiler.run(
                (*self._options(), *timeless, *language, str(header), "-o", str(output))
            )

        try:
            self.cache.file(f"{name}.gch", precompile)
            self.compiler.run(("-include", str(header), *arguments))
        except CppCompileError:
            return False
        return True

    def _options(self) -> tuple[str, ...]:
        folders = (f"-I{folder}" for folder in self.include_dirs)
        return ("-std=c++17", "-fPIC", "-pipe", *self.flags, *folders)

    def _digest(self, source: str) -> str:
        headers: dict[Path, str] = {}
        self._read_includes(source, self.include_dirs, headers)
        return digest(self.compiler.identity, self._options(), source, *headers.values())

    def _read_includes(self, text: str, folders: tuple[Path, ...], found: dict[Path, str]) -> None:
        """Follows every `#include`, whatever `#if` it is under. The system's are left out."""
        for name in _INCLUDE.findall(text):
            path = next((folder / name for folder in folders if (folder / name).is_file()), None)
            if path and (path := path.resolve()) not in found:
                found[path] = path.read_text(encoding="utf-8", errors="surrogateescape")
                self._read_includes(found[path], (path.parent, *self.include_dirs), found)
