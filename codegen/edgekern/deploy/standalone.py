"""Adds to a compiled model all the source that it needs, for a build without Python or CMake.

Every `.cpp` file of the result is compiled, each with the same flags, as an IDE would do it; and
for a GPU every `.cu` file, by nvcc.
"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator

from edgekern._resources import DATA_DIR
from edgekern.deploy.compiler import Compiled
from edgekern.deploy.targets import is_foreign
from edgekern.emit.host.curves import curves_file
from edgekern.emit.render import render

_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
_KERNELS, _RUNTIME = DATA_DIR / "kernels", DATA_DIR / "runtime"


def standalone_files(compiled: Compiled) -> dict[str, str | bytes]:
    """By path below the output folder."""
    name, target = compiled.job.name, compiled.job.target
    given = {path.removeprefix(f"{name}/"): text for path, text in compiled.files.items()}
    own = {path: text for path, text in given.items() if path.startswith(("model", "weights"))}
    # nvcc takes seconds even for a file that only keeps CMake's list the same.
    own = {p: text for p, text in own.items() if not p.endswith(".cu") or "#include" in str(text)}
    sources = [_RUNTIME / "src/platform.cpp", _RUNTIME / "src/error.cpp"]
    support: dict[str, str] = {}
    isa = f"#define EDGEKERN_ONLY_ISA {target.isa}\n#define EDGEKERN_SIMD_{target.isa.upper()}\n"
    if compiled.uses_library:
        sources = [*_RUNTIME.glob("src/*.cpp"), *_KERNELS.glob("tile/*.cpp")]
        sources += (path for path in _KERNELS.glob("cpu/**/*.cpp") if path.parent.name != "ops")
        support["curves.cpp"] = isa + curves_file()
        for path, text in given.items():
            if isinstance(text, str) and path.startswith(("builtin/", "python/")):
                # A file with no include is only there to keep CMake's list of files the same.
                for included in _INCLUDE.findall(text)[:1]:
                    is_stub = included.endswith(".cpp")
                    own[path] = isa + ((_KERNELS / included).read_text() if is_stub else text)
            elif path.endswith((".h", ".cpp")):
                own[path] = text
    support |= {p.relative_to(DATA_DIR).as_posix(): isa + p.read_text() for p in sorted(sources)}
    support |= _transports() if target.is_streamed else {}
    texts = [text for text in (*own.values(), *support.values()) if isinstance(text, str)]
    public = [f"#include <edgekern/{path.name}>" for path in _RUNTIME.glob("include/edgekern/*.h")]
    support |= _headers([*texts, *public] if compiled.uses_library else texts)

    files = {**own, **{f"support/{path}": text for path, text in support.items()}}
    listed = sorted(path for path in files if path.endswith((".cpp", ".cu")))
    compiler = target.cross_compiler.split() if is_foreign(target) else []
    words = {"compiler": _for_make(compiler or ["c++"]), "flags": _for_make(target.flags)}
    files["Makefile"] = render("model/Makefile", name=name, target=target, sources=listed, **words)
    return {f"{name}/{path}": text for path, text in files.items()}


def _transports() -> dict[str, str]:
    """The one for files compiles to nothing where there is no operating system."""
    hosted = ["hosted/waiting.h", "transports/checked_file.h"]
    hosted += ["transports/checked_file.cpp", "transports/file.cpp"]
    guard = "#if defined(__unix__) || defined(__APPLE__)\n{}#endif\n"
    texts = {path: guard.format((_RUNTIME / path).read_text()) for path in hosted}
    texts["transports/dma.cpp"] = (_RUNTIME / "transports/dma.cpp").read_text()
    return {f"runtime/{path}": text for path, text in texts.items()}


def _for_make(words: Iterable[str]) -> str:
    """As the shell will get them from a variable."""
    return shlex.join(words).replace("$", "$$").replace("#", "\\#").replace("\n", " ")


def _headers(texts: Iterable[str]) -> dict[str, str]:
    """Those of ours that the texts include, however indirectly, by their include paths."""
    found: dict[str, str] = {}
    pending = [("", text) for text in texts]
    while pending:
        for path, text in _included(*pending.pop()):
            if path not in found:
                found[path] = text
                pending.append((posixpath.dirname(path), text))
    return dict(sorted(found.items()))


def _included(folder: str, text: str) -> Iterator[tuple[str, str]]:
    for name in _INCLUDE.findall(text):
        for path in {name, posixpath.normpath(posixpath.join(folder, name))}:
            for root in (_KERNELS, _RUNTIME / "include"):
                if not path.startswith(".") and (root / path).is_file():
                    yield path, (root / path).read_text()
