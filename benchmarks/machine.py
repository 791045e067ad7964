"""The processor that a benchmark runs on: its name, and its multiply-add peak."""

import ctypes
import platform
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from edgekern._config import current
from edgekern.toolchain.cache import Cache
from edgekern.toolchain.compiler import find_compiler
from edgekern.toolchain.library import Build

HERE = Path(__file__).resolve().parent


def cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    text = listing.read_text() if listing.exists() else ""
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.+)$", text, re.MULTILINE))
    name = fields.pop("model name", platform.processor() or platform.machine())
    return ", ".join([name, *(f"{key} {value}" for key, value in fields.items())])


def load_peak(machine_flags: Sequence[str] = ("-march=native",)) -> Callable[[float], float]:
    """A function that does that many operations on registers alone, and says how many."""
    source = '#include <fma_peak.h>\nextern "C" double peak(double n) { return run_peak(n); }\n'
    flags, folders = ("-O2", *machine_flags), (HERE, HERE.parent / "kernels")
    with tempfile.TemporaryDirectory() as folder:
        peak = (
            Build(
                find_compiler(""), Cache(replace(current(), cache_dir=Path(folder))), flags, folders
            )
            .load(source)
            .peak
        )
    peak.argtypes, peak.restype = [ctypes.c_double], ctypes.c_double
    return peak
