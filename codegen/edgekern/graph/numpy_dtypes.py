"""NumPy's dtype for each of ours that it can hold."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

import numpy as np

from edgekern.ir.types import DType
from edgekern.model import ScalarType

K = TypeVar("K")

_NAMES = (
    *("bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "uint32", "uint64"),
    *("complex64", "complex128", "float16", "bfloat16", "float32", "float64"),
)


class _NumpyDtypes(Mapping[K, "np.dtype[Any]"]):
    """It imports ml_dtypes only for bfloat16, since that can take longer than a compilation."""

    def __init__(self, names: Mapping[K, str]) -> None:
        self._names = names

    def __getitem__(self, key: K) -> np.dtype[Any]:
        return _named(self._names[key])

    def __iter__(self) -> Iterator[K]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@cache
def _named(name: str) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(
        importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
    )
    return dtype


@cache
def scalar_type_of(dtype: np.dtype[Any]) -> ScalarType:
    return ScalarType.parse(dtype.name)


NUMPY_DTYPES = _NumpyDtypes({ScalarType.parse(name): name for name in _NAMES})
NUMPY_ELEMENTS = _NumpyDtypes({element: element.name.lower() for element in DType})
