"""Compiles many Python kernels for CUDA in one run of nvcc, and calls them on NumPy arrays."""

import ctypes
import itertools
from dataclasses import replace

import numpy as np

from edgekern.emit.tile.cuda.interface import CudaOptions, Facts
from edgekern.emit.tile.cuda.kernel import render_cuda_kernel
from edgekern.frontend import Constexpr, compile_kernel
from edgekern.ir.types import DType, Pointer, Tile
from support.tools import ROOT

INCLUDES = (f"-I{ROOT / 'kernels'}",)
# NumPy has no bfloat16, so an array of them holds their bits under this dtype.
BFLOAT16 = np.dtype(np.uint16, metadata={"name": "bfloat16"})
_OPTIONS = ("num_warps", "num_stages", "checked", "facts")


def as_dtype(values, name):
    """Also gives the numbers that the array then holds, as float64."""
    if name != "bfloat16":
        return values.astype(name), values.astype(name).astype(np.float64)
    bits = values.astype(np.float32).view(np.uint32)
    array = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16).view(BFLOAT16)
    return array, as_float64(array, name)


def as_float64(array, name):
    wide = (array.astype(np.uint32) << 16).view(np.float32) if name == "bfloat16" else array
    return wide.astype(np.float64)


class _Launch(ctypes.Structure):
    _fields_ = (
        ("count", ctypes.c_int32 * 3),
        ("stream", ctypes.c_void_p),
        ("extents", ctypes.c_void_p),
    )


class Outcome(ctypes.Structure):
    _fields_ = (
        ("fault", ctypes.c_int32),
        ("id", ctypes.c_int32 * 3),
        ("stray", ctypes.c_size_t),
        ("error", ctypes.c_char_p),
    )


class Case:
    """A kernel, compiled for what these arguments show. With `facts=None`, for any like them."""

    def __init__(self, kernel, *args, **kwargs):
        options = {name: kwargs.pop(name) for name in _OPTIONS if name in kwargs}
        function = kernel.function
        names = function.signature.parameters
        given = kernel.with_options(dict(zip(names, args, strict=False)) | kwargs)
        self.values = []
        declared = {name: self._declare(function, name, given[name]) for name in names}
        self.module = compile_kernel(function, declared)
        numbers = {i: v for i, v in enumerate(self.values) if type(v) is int}
        arrays = {i: v for i, v in enumerate(self.values) if isinstance(v, np.ndarray)}
        facts = Facts(
            frozenset([*arrays, *(i for i, v in numbers.items() if v % 16 == 0)]),
            frozenset(i for i, v in numbers.items() if v == 1),
            frozenset(i for i, v in numbers.items() if v >= 0),
        )
        same = (
            pair for pair in itertools.combinations(arrays, 2) if arrays[pair[0]] is arrays[pair[1]]
        )
        self.options = replace(CudaOptions(overlaps=frozenset(same), facts=facts), **options)

    def _declare(self, function, name, value):
        if name in function.constexpr_names or value is None:
            return Constexpr(value)
        if isinstance(value, tuple):
            return tuple(self._declare(function, "", item) for item in value)
        self.values.append(value)
        if isinstance(value, np.ndarray):
            dtype = DType[(value.dtype.metadata or {}).get("name", value.dtype.name).upper()]
            return Tile(Pointer(function.declared_pointees.get(name, dtype)))
        if isinstance(value, bool | float):
            return Tile(DType.BOOL if isinstance(value, bool) else DType.FLOAT32)
        fitting = DType.INT32 if -(2**31) <= value < 2**31 else DType.INT64
        return Tile(function.declared_dtypes.get(name, fitting))

    def launch(self, grid, values, stream=0):
        """On device arrays and numbers, one for each run-time parameter."""
        words = [getattr(value, "pointer", value) for value in values]
        sizes = [
            int(np.prod(v.shape)) * v.dtype.itemsize if hasattr(v, "pointer") else 0 for v in values
        ]
        extents = np.array(
            [(w, w + n) if n else (0, 0) for w, n in zip(words, sizes, strict=True)], np.uint64
        )
        launch = _Launch((*grid, 1, 1)[:3], stream, extents.ctypes.data)
        return self._entry(ctypes.byref(launch), *words)

    def run(self, grid, *values):
        """Gives the run-time arguments as the kernel leaves them. By default, the case's own."""
        values = values or self.values
        copies = {id(v): self._gpu.array(v) for v in values if isinstance(v, np.ndarray)}
        outcome = self.launch(grid, [copies.get(id(value), value) for value in values])
        assert (outcome.error, outcome.fault) == (None, 0)
        return [copies[id(v)].numpy() if id(v) in copies else v for v in values]

    def __getitem__(self, grid):
        """Stands in for the kernel, if its compile-time parameters come last."""

        def run_in_place(*args, **_):
            values = args[: len(self.values)]
            for value, after in zip(values, self.run(grid, *values), strict=True):
                if isinstance(value, np.ndarray):
                    value[...] = after

        return run_in_place

    def bind(self, gpu, entry):
        names = {"::edgekern::tile::Address": "size_t"}
        types = (names.get(t, t.removesuffix("_t")) for t in self.kernel.parameter_types)
        entry.argtypes = [ctypes.c_void_p, *(getattr(ctypes, f"c_{name}") for name in types)]
        entry.restype = Outcome
        self._gpu, self._entry = gpu, entry


def write_source(path, cases):
    """Each case's kernel has its key for a name."""
    parts = ["#include <cuda/tile/ops.h>\n"]
    for name, case in cases.items():
        case.kernel = render_cuda_kernel(case.module, name, case.options)
        parts += [f'extern "C" {case.kernel.declaration}', case.kernel.definition]
    path.write_text("\n".join(parts))
    return path


def build(gpu, folder, cases, *flags):
    """Makes a dict's cases ready to run."""
    named = {f"case_{number}": case for number, case in enumerate(cases.values())}
    source = write_source(folder / "cases.cu", named)
    library = ctypes.CDLL(
        gpu.build(folder / "cases.so", source, *INCLUDES, *flags, "-Werror=all-warnings")
    )
    for name, case in named.items():
        case.bind(gpu, library[name])
    return cases
