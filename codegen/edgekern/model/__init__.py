"""Operators, kernel keys and kernel indices, as frozen data with no I/O and no C++ text.

The names below are public. The modules behind them are shared within edgekern only.
"""

from edgekern.model._device import Device
from edgekern.model._function import NativeFunction
from edgekern.model._index import BackendMetadata, ETKernelIndex, ETParsedYaml
from edgekern.model._key import ETKernelKey, ETKernelKeyOpArgMeta
from edgekern.model._scalar_type import ScalarType
from edgekern.model._schema import (
    Annotation,
    Argument,
    BaseType,
    FunctionSchema,
    ListType,
    OperatorName,
    OptionalType,
    Return,
    SchemaKind,
)

__all__ = [
    "Annotation",
    "Argument",
    "BackendMetadata",
    "BaseType",
    "Device",
    "ETKernelIndex",
    "ETKernelKey",
    "ETKernelKeyOpArgMeta",
    "ETParsedYaml",
    "FunctionSchema",
    "ListType",
    "NativeFunction",
    "OperatorName",
    "OptionalType",
    "Return",
    "ScalarType",
    "SchemaKind",
]
