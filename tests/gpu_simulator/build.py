"""Builds the stand-ins for libcudart and libcublasLt, once for each version of their sources."""

import fcntl
import functools
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.tools import ROOT, WHEEL_FOLDERS, missing, require_tool, run

SOURCES = ROOT / "tests/gpu_simulator"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgekern-gpu-simulator"
_FLAGS = ["-std=c++20", "-fPIC", "-Wall", "-fno-semantic-interposition", "-ffp-contract=off"]
_FAST = ["-O2", "-march=native", "-fvect-cost-model=dynamic", "-fno-math-errno"]
_FAST += ["-fno-trapping-math", "-fwrapv"]
# Each folder is one translation unit, which saves parsing the standard headers for every file.
_UNITS = {"instructions": _FAST, "interpreter": _FAST, "runtime": [], "cublas": _FAST}


def built_simulator(toolkit):
    """The folder that has the libraries."""
    require_tool("g++", "g++")
    includes = [folder / "include" for folder in (toolkit, *WHEEL_FOLDERS)]
    if not any((folder / "cublasLt.h").exists() for folder in includes):
        missing("cublasLt.h", "`make test` installs it")
    flags = [*_FLAGS, *(f"-isystem{folder}" for folder in includes)]
    flags.append(f'-DREAL_RUNTIME="{toolkit / "lib64/libcudart.so.13"}"')
    with ThreadPoolExecutor() as pool:
        *runtime, cublas = pool.map(functools.partial(_compiled, flags), _UNITS)

    def link(folder):
        folder.mkdir(exist_ok=True)
        _link(folder / "libcudart.so.13", *runtime)
        _link(folder / "libcublasLt.so.13", cublas, folder / "libcudart.so.13")

    return _cached("lib", [*runtime, cublas], link)


def _compiled(flags, unit):
    sources = sorted((SOURCES / unit).glob("*.cpp"))
    options = [*flags, *_UNITS[unit]]
    processor = run("g++", "-march=native", "-Q", "--help=target").stdout
    texts = [path.read_text() for path in [*sources, *sorted(SOURCES.glob("*/*.h"))]]
    command = ["g++", *options, *(f"-include{path}" for path in sources), "-c", "-xc++", os.devnull]
    return _cached(unit, [options, processor, texts], lambda output: run(*command, "-o", output))


def _link(library, *inputs):
    # Programs ask for each symbol in a version that is named after the library.
    versions = library.with_suffix(".versions")
    versions.write_text(f"{library.name} {{ global: *; }};")
    options = f"-Wl,-soname={library.name},--version-script={versions},-Bsymbolic,-z,defs"
    run("g++", "-shared", options, "-o", library, *inputs)


def _cached(name, key, make):
    path = CACHE / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".state").open("a") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        if not os.fstat(state.fileno()).st_size:
            make(path)
            state.write("ready")
            state.flush()
    return path
