"""Turns one C++ or CUDA text into a loaded shared library, through the cache."""

from __future__ import annotations

import ctypes
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from edgekern.errors import CppCompileError, Diagnostic, KernelError, Location
from edgekern.toolchain.cache import Cache, digest
from edgekern.toolchain.compiler import Compiler, search_paths
from edgekern.toolchain.cuda import Toolkit

_LOG = logging.getLogger("edgekern.cache")
_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


@dataclass(frozen=True)
class Build:
    compiler: Compiler | Toolkit
    cache: Cache
    flags: tuple[str, ...]
    include_dirs: tuple[Path, ...]

    def load(self, source: str, prelude: str = "") -> ctypes.CDLL:
        """`prelude` repeats those `#include` lines of the source that many others have too.

        It is compiled once for them all, since the headers take longer than a kernel.
        """

        def build(folder: Path) -> None:
            suffix = ".cu" if isinstance(self.compiler, Toolkit) else ".cpp"
            text = _write(folder / f"source{suffix}", source)
            arguments = (*self._options(), "-shared", str(text), "-o", str(folder / "library.so"))
            if not (prelude and self._run_after_prelude(prelude, arguments)):
                self.compiler.run(arguments)

        entry = self.cache.entry("libraries", self._digest(source), build)
        library = entry.folder / "library.so"
        _LOG.debug("%s %s", "found" if entry.was_cached else "built", library)
        try:
            return ctypes.CDLL(str(library))
        except OSError as error:
            message = f"cannot load the library: {error}"
            raise KernelError(Diagnostic(message, Location(str(library)))) from None

    def _run_after_prelude(self, prelude: str, arguments: tuple[str, ...]) -> bool:
        """Fails quietly: a compiler has many reasons to refuse a precompiled header."""

        def precompile(folder: Path) -> None:
            header = _write(folder / "prelude.h", prelude)
            # Our digest covers the headers' text, so a new time on them does not matter.
            is_clang = isinstance(self.compiler, Compiler) and self.compiler.is_clang
            timeless = ("-Xclang", "-fno-pch-timestamp") if is_clang else ()
            files = ("-x", "c++-header", str(header), "-o", f"{header}.gch")
            self.compiler.run((*self._options(), *timeless, *files))

        # A precompiled header knows the others by their paths.
        key = digest(self._digest(prelude), self._options())
        try:
            entry = self.cache.entry("preludes", key, precompile)
            self.compiler.run(("-include", str(entry.folder / "prelude.h"), *arguments))
        except CppCompileError:
            return False
        return True

    def _options(self) -> tuple[str, ...]:
        own = ("-Xcompiler=-fPIC",) if isinstance(self.compiler, Toolkit) else ("-fPIC", "-pipe")
        return ("-std=c++17", *own, *self.flags, *(f"-I{path}" for path in self.include_dirs))

    def _digest(self, source: str) -> str:
        """It has no path of a header, so that checkouts share their libraries."""
        headers: dict[Path, str] = {}
        self._read_includes(source, self.include_dirs, headers)
        return digest(self.compiler.identity, search_paths(), self.flags, source, *headers.values())

    def _read_includes(self, text: str, folders: tuple[Path, ...], found: dict[Path, str]) -> None:
        """Follows every `#include`, whatever `#if` it is under. The system's are left out."""
        for name in _INCLUDE.findall(text):
            path = next((folder / name for folder in folders if (folder / name).is_file()), None)
            if path and (path := path.resolve()) not in found:
                found[path] = path.read_text(encoding="utf-8", errors="surrogateescape")
                self._read_includes(found[path], (path.parent, *self.include_dirs), found)


def _write(path: Path, text: str) -> Path:
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path
