"""Wraps a kernel's C++ or CUDA in a shared library that ctypes can call, and loads it."""

from __future__ import annotations

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from edgekern._resources import DATA_DIR
from edgekern.emit.tile.cuda.interface import CudaKernel
from edgekern.emit.tile.interface import CpuKernel
from edgekern.launch.kinds import Kind

PROGRAM = "run_program"
HOST_DIR = Path(__file__).with_name("host")
INCLUDE_DIRS = (DATA_DIR / "kernels", DATA_DIR / "runtime" / "include", HOST_DIR)

# The definition comes last, since it leaves #line pointing at the Python.
_SOURCE = """\
{includes}
namespace edgekern::launch {{

{declaration}

extern "C" __attribute__((visibility("default")))
const Failure* edgekern_launch(const Launch* launch) {{
{unpack}
  const auto body = [=](const auto& program) {{ return {program}({arguments}); }};
  const Failure* failure = run(*launch, {count}, {need}, body);
{flush}  return failure;
}}

{definition}
}}  // namespace edgekern::launch
"""


class Library(ABC):
    kernel: CpuKernel | CudaKernel
    suffix: str
    # They declare a `Launch`, and a `run` that takes it.
    includes: str

    def source(self, kinds: Sequence[Kind], prints: bool) -> str:
        unpack = (
            f"  const auto a{i} = static_cast<{type}>(arguments(*launch)[{i}].{kind.member});"
            for i, (type, kind) in enumerate(zip(self.kernel.parameter_types, kinds, strict=True))
        )
        return _SOURCE.format(
            includes=self.includes,
            declaration=self.kernel.declaration,
            definition=self.kernel.definition,
            program=PROGRAM,
            unpack="\n".join(unpack),
            arguments=", ".join(["program", *(f"a{i}" for i in range(len(kinds)))]),
            count=len(kinds),
            need=self._need(prints),
            flush="  std::fflush(stdout);\n" if prints else "",
        )

    def load(self, source: str) -> Callable[[bytes], int | None]:
        """The function takes a packed Launch, and gives the address of a Failure or None."""
        entry = self._build(source).edgekern_launch
        entry.restype = ctypes.c_void_p
        return entry

    @abstractmethod
    def place(self, arguments: Mapping[str, object]) -> tuple[int, int]:
        """The two fields of a Launch that say where it runs."""

    @abstractmethod
    def _need(self, prints: bool) -> str:
        """The third argument of `run`."""

    @abstractmethod
    def _build(self, source: str) -> ctypes.CDLL: ...
