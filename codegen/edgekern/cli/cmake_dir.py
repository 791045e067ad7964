"""`edgekern cmake-dir`."""

from __future__ import annotations

import argparse
import hashlib
import os
import sys
from pathlib import Path

from edgekern._config import current
from edgekern._files import write_changed
from edgekern._report import Report
from edgekern._resources import DATA_DIR, PACKAGE_DIR
from edgekern.errors import ConfigError

_CMAKE_DIR = DATA_DIR / "cmake"


def run(_arguments: argparse.Namespace, _report: Report) -> None:
    print(_CMAKE_DIR if _is_beside_interpreter() else _write_forwarding_package())


def _is_beside_interpreter() -> bool:
    """Whether cmake/EdgekernPython.cmake can tell this interpreter from the package's path."""
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    prefix = Path(sys.prefix).resolve()
    expected = prefix / "lib" / python / "site-packages" / "edgekern"
    return expected == PACKAGE_DIR and (prefix / "bin" / python).exists()


def _write_forwarding_package() -> Path:
    """For other layouts, such as an editable install: a package that names the interpreter."""
    identity = hashlib.sha256(os.fsencode(f"{sys.executable}\0{_CMAKE_DIR}")).hexdigest()[:16]
    if (cache := current().cache_dir) is None:
        raise ConfigError("there is no home folder for the CMake package: set cache_dir")
    directory = cache / "cmake" / identity
    head = (
        "# Written by `edgekern cmake-dir`.\n"
        f"set(_edgekern_installed_python {_quoted(sys.executable)})\n"
    )
    names = ["edgekernConfig.cmake", "edgekernConfigVersion.cmake", "Codegen.cmake"]
    names += (f"toolchains/{path.name}" for path in _CMAKE_DIR.glob("toolchains/*.cmake"))
    files = {name: f"{head}include({_quoted(_CMAKE_DIR / name)})\n" for name in names}
    write_changed(directory, files)
    return directory


def _quoted(path: str | Path) -> str:
    escaped = Path(path).as_posix().replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$")
    return f'"{escaped}"'
