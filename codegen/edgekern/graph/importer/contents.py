"""A model's constants and mutable buffers, each read once for all its methods."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from edgekern import program
from edgekern.errors import Diagnostic, Location, LoweringException
from edgekern.graph.values import NUMPY_DTYPES, Array, Tensor, in_logical_shape


class Contents:
    def __init__(self, source: program.Program, data_files: Sequence[program.DataFile]) -> None:
        self._source, self._data_files = source, data_files
        self._arrays: dict[Hashable, Array] = {}
        self._buffers: dict[Hashable, Tensor] = {}
        self.state: dict[Tensor, Array | None] = {}

    def tensor(self, name: str, record: program.Tensor) -> Tensor:
        """One like `record`, without its elements."""
        about = f"value {record.index}"
        if record.dynamism is program.Dynamism.UNBOUNDED:
            hint = "give each dynamic dimension a max, and each data-dependent size a torch._check"
            raise self._refusal(f"{about} has no upper bound on its sizes", hint)
        if record.dtype not in NUMPY_DTYPES:
            raise self._refusal(f"{about} is {record.dtype.name}, which cannot be compiled")
        if record.device.type is not program.DeviceType.CPU:
            raise self._refusal(f"{about} is on {record.device.type.name}, and not on the CPU")
        return Tensor(name, record.dtype, record.sizes, record.dim_order, record.is_dynamic)

    def constant(self, record: program.Tensor) -> Tensor:
        tensor = self.tensor(record.name or f"constant_{record.index}", record)
        tensor.is_dynamic, tensor.data = False, self._array(record)
        return tensor

    def buffer(self, method: str, record: program.Tensor) -> Tensor:
        """Methods share a buffer only if it has a name."""
        key = (record.name or (method, record.index), record.dtype, record.sizes, record.dim_order)
        if key not in self._buffers:
            self._buffers[key] = self.tensor(record.name or f"buffer_{len(self.state)}", record)
            self._buffers[key].is_dynamic = False
            self.state[self._buffers[key]] = None
        if record.has_contents:
            self.state[self._buffers[key]] = self._array(record)
        return self._buffers[key]

    def _array(self, record: program.Tensor) -> Array:
        dtype = NUMPY_DTYPES[record.dtype]
        if not record.nbytes:
            return np.zeros(record.sizes, dtype)
        key = (record.data, record.name, record.dtype, record.sizes, record.dim_order)
        if key not in self._arrays:
            stored = np.frombuffer(
                program.tensor_bytes(self._source, record, self._data_files), dtype
            )
            self._arrays[key] = in_logical_shape(stored, record.sizes, record.dim_order)
        return self._arrays[key]

    def _refusal(self, message: str, hint: str = "") -> LoweringException:
        return LoweringException(Diagnostic(message, Location(self._source.path), hint))
