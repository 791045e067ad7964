"""Runs one file of kernels under both real Triton and edgekern."""

import copy
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

from edgekern.frontend.loader import load_module
from support.tools import ENVIRONMENT, missing

_HEADER = "import triton\nimport triton.language as tl\n"
_SLOT_BYTES = 4096
_NOTE = """
@triton.jit
def note(values, types, slot: tl.constexpr, value):
    dtype: tl.constexpr = value.dtype
    kind: tl.constexpr = 0 if dtype.is_int_unsigned() else 1 if dtype.is_int() else 2
    tl.store(types + slot * 8, dtype.primitive_bitwidth * 4 + (3 if dtype.is_bf16() else kind))
    start = (values + slot * SLOT_BYTES).to(tl.pointer_type(dtype))
    if len(value.shape) == 0:
        tl.store(start, value)
    else:
        for axis in tl.static_range(len(value.shape)):
            tl.store(types + slot * 8 + 1 + axis, value.shape[axis])
        tl.store(start + tl.reshape(tl.arange(0, value.numel), value.shape), value)
"""
_UNITS = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}


def triton_environment(**variables):
    folder = Path(sys.prefix) / "triton-3.6.0"
    if not (folder / "triton").is_dir():
        missing("Triton 3.6.0", "`make test` installs it")
    return {**ENVIRONMENT, "PYTHONPATH": str(folder), **variables}


def kernel_source(parameters, body, helpers=""):
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return f"{_HEADER}{textwrap.dedent(helpers)}\n@triton.jit\ndef kernel({parameters}):\n{lines}\n"


class Oracle:
    """One process serves every test."""

    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("triton_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=triton_environment(TRITON_INTERPRET="1"),
        )

    def close(self):
        self._process.communicate()

    def ask(self, name, *arguments):
        pickle.dump((name, arguments), self._process.stdin)
        self._process.stdin.flush()
        answer, failure = pickle.load(self._process.stdout)
        assert failure is None, f"Triton failed:\n{failure}"
        return answer

    def both(self, path, name, grid, *args, options=None, **kwargs):
        """The arguments as edgekern leaves them, and as Triton does."""
        theirs = self.ask("launch", str(path), name, grid, args, kwargs)
        ours = copy.deepcopy(args)
        getattr(load_module(path), name)[grid](*ours, **kwargs, **(options or {}))
        return ours, theirs

    def check(self, path, name, grid, *args, tolerance=0.0, **kwargs):
        """Every array must end up the same, and at least one must change."""
        ours, theirs = self.both(path, name, grid, *args, **kwargs)
        arrays = [i for i, argument in enumerate(args) if isinstance(argument, np.ndarray)]
        for i in arrays:
            where = f"argument {i} of {name} in {path}"
            if tolerance and ours[i].dtype.kind == "f":
                np.testing.assert_allclose(ours[i], theirs[i], tolerance, tolerance, err_msg=where)
            else:
                np.testing.assert_array_equal(ours[i], theirs[i], err_msg=where)
        assert any(args[i].tobytes() != theirs[i].tobytes() for i in arrays)

    def check_expressions(self, path, setup, expressions, *, units=0, helpers="", **arguments):
        """Compares the dtype, shape and elements of each expression, all in one kernel.

        Floats may differ by `units` in the last place of the value, or of 1 if that is larger.
        """
        notes = (f"v = {text}\nnote(values, types, {i}, v)\n" for i, text in enumerate(expressions))
        body = textwrap.dedent(setup) + "\n" + "".join(notes)
        helpers = f"SLOT_BYTES = tl.constexpr({_SLOT_BYTES})\n{_NOTE}{textwrap.dedent(helpers)}"
        path.write_text(kernel_source(", ".join(["values", "types", *arguments]), body, helpers))
        values = np.zeros((len(expressions), _SLOT_BYTES), np.uint8)
        types = np.zeros((len(expressions), 8), np.int32)
        runs = self.both(path, "kernel", (1,), values, types, *arguments.values())
        faults = []
        for slot, text in enumerate(expressions):
            ours, theirs = (_decode(run[0][slot], run[1][slot]) for run in runs)
            if not _agree(ours, theirs, units):
                faults.append(f"{text}\n  edgekern: {ours}\n  Triton:   {theirs}")
        assert not faults, "\n".join(faults)


def _decode(data, type):
    bits, kind = divmod(int(type[0]), 4)
    name = "bool" if bits == 1 else f"{('uint', 'int', 'float', 'bfloat')[kind]}{bits}"
    if name == "bfloat16":
        elements = (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        elements = data != 0 if name == "bool" else data.view(name)
    shape = [size for size in type[1:] if size]
    return name, elements[: int(np.prod(shape))].reshape(shape)


def _agree(ours, theirs, units):
    (name, got), (wanted_name, wanted) = ours, theirs
    if (name, got.shape) != (wanted_name, wanted.shape):
        return False
    if name not in _UNITS:
        return np.array_equal(got, wanted)
    tolerance = units * _UNITS[name]
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    return np.allclose(got, wanted, rtol=tolerance, atol=tolerance, equal_nan=True)
