"""A method's inputs and outputs in `.npz` files: arr_0, arr_1, ... in call order."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edgekern._files import write_changed
from edgekern.emit.model.interface import Port, ports_of
from edgekern.errors import Diagnostic, EdgekernError, Location
from edgekern.graph.graph import Method
from edgekern.graph.values import NUMPY_DTYPES, Array, Number, Tensor
from edgekern.model import ScalarType

_NUMBER_KINDS: dict[type, str] = {bool: "b", int: "iu", float: "fiu"}


def read_inputs(path: str, method: Method) -> list[Any]:
    arrays = _load(path)
    ports = [port for port in ports_of(method) if not port.is_output]
    wanted = {f"arr_{i}": p for i, p in enumerate(ports) if isinstance(p.value, Tensor | Number)}
    faults = [
        f"{key} is missing: it is {p.name}, {p.requirement}"
        for key, p in wanted.items()
        if key not in arrays
    ]
    faults += [
        f"'{key}' is no input of '{method.name}', which takes {', '.join(wanted) or 'none'}"
        for key in arrays
        if key not in (f"arr_{i}" for i in range(len(ports)))
    ]
    inputs = {port: _fitted(arrays[key], port) for key, port in wanted.items() if key in arrays}
    faults += [
        f"{key} is {arrays[key].dtype}{list(arrays[key].shape)}, "
        f"but {port.name} must be {_wanted(port)}"
        for key, port in wanted.items()
        if key in arrays and inputs[port] is None
    ]
    if faults:
        raise EdgekernError(Diagnostic(fault, Location(path)) for fault in faults)
    return [inputs.get(port) for port in ports]


def example_inputs(method: Method) -> list[Any]:
    """Integers are 1, which suits most indices, masks and sizes. Dynamic sizes are their bounds."""
    random = np.random.default_rng(0)

    def example(value: object) -> Any:
        if isinstance(value, Number):
            return method.fixed.get(value, value.kind(1))
        if not isinstance(value, Tensor):
            return None
        dtype = NUMPY_DTYPES[value.dtype]
        is_whole = dtype.kind in "biu"
        return np.array(
            np.ones(value.shape) if is_whole else random.standard_normal(value.shape), dtype
        )

    return [example(value) for value in method.inputs]


def write_outputs(path: Path, outputs: Sequence[Any]) -> None:
    """NumPy's format has neither bfloat16 nor None: they become float32, and an empty array."""

    def stored(output: Any) -> Array:
        array = np.array(() if output is None else output, order="C")
        return array.astype(np.float32) if array.dtype.name == "bfloat16" else array

    buffer = io.BytesIO()
    np.savez(buffer, *map(stored, outputs))
    write_changed(path.parent, {path.name: buffer.getvalue()})


def _load(path: str) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except OSError as error:
        fault = f"cannot read the file: {error.strerror or error}"
    except (
        ValueError,
        EOFError,
        RuntimeError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        fault = f"this is not a readable .npz file: {error}"
    raise EdgekernError(
        Diagnostic(fault, Location(path), "write it with numpy.savez(FILE, *inputs)")
    )


def _fitted(array: Array, port: Port) -> Any:
    """As the port takes it, or None if it does not."""
    value, array = port.value, array.astype(array.dtype.newbyteorder("="), copy=False)
    if isinstance(value, Number):
        if array.size != 1 or array.dtype.kind not in _NUMBER_KINDS[value.kind]:
            return None
        number = value.kind(array.item())
        fits = value.kind is not int or -(2**63) <= number < 2**63
        return number if fits and port.fixed in (None, number) else None
    assert isinstance(value, Tensor)
    dtype = NUMPY_DTYPES[value.dtype]
    if value.dtype is ScalarType.BFloat16 and array.dtype in (np.float32, np.dtype("V2")):
        array = array.astype(dtype) if array.dtype == np.float32 else array.view(dtype)
    pairs = zip(array.shape, value.shape, strict=False)
    fits = all(size <= bound if value.is_dynamic else size == bound for size, bound in pairs)
    return array if fits and (array.dtype, array.ndim) == (dtype, value.rank) else None


def _wanted(port: Port) -> str:
    value = port.value
    if not isinstance(value, Tensor):
        return port.requirement
    bound = " of at most " if value.is_dynamic else ""
    return f"{NUMPY_DTYPES[value.dtype]}{bound}{list(value.shape)}"
