"""Builds against an ExecuTorch wheel, and runs models in its runtime."""

import fcntl
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgekern.model import ScalarType
from support.native import compile_cpp, shared_library
from support.programs import executorch_dir
from support.tools import missing, run

VERSIONS = ("1.5.1", "1.6.0")

_DTYPES = {
    np.dtype(name): ScalarType.parse(name)
    for name in (
        "bool",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "float32",
        "float64",
    )
}


@dataclass(frozen=True)
class ExecuTorch:
    """One version's wheel. `cache` is a folder that keeps the runner between tests."""

    root: Path
    cache: Path

    @classmethod
    def find(cls, version, cache):
        root = Path(sys.prefix) / f"executorch-{version}/executorch"
        if version == VERSIONS[0]:
            root = executorch_dir()
        elif not root.is_dir():
            missing(f"ExecuTorch {version}", "`make test` installs it")
        cache = Path(cache) / f"executorch-{version}"
        cache.mkdir(parents=True, exist_ok=True)
        return cls(root, cache)

    @property
    def stock_kernels(self):
        return self.root / "lib/libexecutorch_kernels_optimized.so"

    @property
    def cmake_option(self):
        return f"-Dexecutorch_DIR={self.root / 'share/cmake'}"

    @property
    def compile_flags(self):
        c10 = self.root / "include/executorch/runtime/core/portable_type/c10"
        defines = ("-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_EVENT_TRACER_ENABLED")
        return ("-isystem", self.root / "include", "-isystem", c10, *defines)

    @property
    def link_flags(self):
        return (f"-L{self.root / 'lib'}", f"-Wl,-rpath,{self.root / 'lib'}", "-lexecutorch")

    def shared_library(self, output, *arguments, compiler="g++"):
        flags = (*self.compile_flags, *arguments, *self.link_flags)
        return shared_library(output, *flags, compiler=compiler)

    def runner(self):
        """Built once, even if several test processes ask at the same time."""
        program = self.cache / "runner"
        with (self.cache / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                source = Path(__file__).with_name("executorch_runner.cpp")
                compile_cpp(*self.compile_flags, source, "-o", program, *self.link_flags, "-ldl")
        return program

    def run(self, setup, model, inputs, folder, *, then=(), status=0):
        """Runs a model after the runner's `setup` actions. Returns its outputs and the process.

        Inputs are NumPy arrays, whose strides give their dim order, or pairs of array and order.
        """
        folder.mkdir(parents=True, exist_ok=True)
        for stale in [*folder.glob("input_*"), *folder.glob("output_*")]:
            stale.unlink()
        for index, value in enumerate(inputs):
            _write_tensor(folder / f"input_{index}", value)
        done = run(self.runner(), *setup, "run", model, folder, *then, status=status)
        count = len(list(folder.glob("output_*.txt")))
        return [_read_tensor(folder / f"output_{index}") for index in range(count)], done


def _write_tensor(stem, value):
    if not isinstance(value, tuple):
        value = value, sorted(range(value.ndim), key=lambda dim: -value.strides[dim])
    array, order = value
    numbers = [int(_DTYPES[array.dtype]), array.ndim, *array.shape, *order]
    stem.with_suffix(".txt").write_text(" ".join(map(str, numbers)))
    stem.with_suffix(".bin").write_bytes(array.transpose(order).tobytes())


def _read_tensor(stem):
    number, rank, *rest = map(int, stem.with_suffix(".txt").read_text().split())
    sizes, order = rest[:rank], rest[rank:]
    dtype = next(dtype for dtype, scalar_type in _DTYPES.items() if scalar_type == number)
    stored = np.fromfile(stem.with_suffix(".bin"), dtype).reshape([sizes[dim] for dim in order])
    return stored.transpose(np.argsort(order))
