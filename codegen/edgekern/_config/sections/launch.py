import os
from dataclasses import dataclass

from edgekern._config.kinds import BOOL, TEXT, one_of, whole
from edgekern._config.option import computed_option, option


@dataclass(frozen=True)
class Launch:
    """[Running kernels from Python](python-kernels.md). `threads` and `cxx` serve `run` too."""

    threads: int = option(1, whole(1, 1024), "How many threads share the work.")
    checked: bool = option(False, BOOL, "Tests every access of a kernel.", is_forcible=True)
    autotune_launches: bool = option(
        True, BOOL, "Times `@autotune` configurations. Off, a launch takes the first."
    )
    isa: str = option(
        "auto",
        one_of("auto", "generic", "avx2", "avx512", "neon"),
        "The instruction set, which this machine must run.",
    )
    cxx: str = computed_option(
        lambda: os.environ.get("CXX", ""),
        "`$CXX`, `c++`, `g++` or `clang++`",
        TEXT,
        "The C++ compiler for this machine, with any flags of its own.",
    )
