"""Splits each argument into what the kernel is compiled for and what it gets at run time.

A reader appends the run-time part to `words`, and any memory to `spans`. It returns the other part
as a key: a Kind, a constant's key, or `(tuple type, *keys)` for a tuple of arguments.
"""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable, Hashable
from typing import Any

from edgekern.frontend import Constexpr
from edgekern.frontend.function import Decorated
from edgekern.ir.types import DType
from edgekern.language import constexpr
from edgekern.launch.arrays import Span, read_array, read_tensor
from edgekern.launch.kinds import DTYPES_BY_NAME, SCALARS, BadArgument, Kind

Reader = Callable[[Any, list[float], list[Span]], Hashable]

_BOOL, _INT32, _INT64, _UINT64, _FLOAT32 = (
    SCALARS[dtype] for dtype in (DType.BOOL, DType.INT32, DType.INT64, DType.UINT64, DType.FLOAT32)
)
_CONSTANT = "constant"
_PLAIN_CONSTANTS = frozenset({int, bool, str, type(None)})


def read_constant(value: Any, words: list[float], spans: list[Span]) -> Hashable:
    """Keeps apart what Python calls equal, such as 1, 1.0 and True, or 0.0 and -0.0."""
    if type(value) in _PLAIN_CONSTANTS:
        return _CONSTANT, type(value), value
    value = _plain(value)
    if isinstance(value, float):
        return _CONSTANT, float, value.hex()
    if isinstance(value, tuple | list):
        return _CONSTANT, type(value), *(read_constant(item, words, spans) for item in value)
    if _is_instance(value, "torch", "Tensor") or not isinstance(value, Hashable):
        raise BadArgument(f"is a constexpr, which a {type(value).__name__} cannot be")
    return _CONSTANT, type(value), value


def _read_bool(value: bool, words: list[float], spans: list[Span]) -> Kind:
    words.append(value)
    return _BOOL


def _read_int(value: int, words: list[float], spans: list[Span]) -> Kind:
    words.append(value)
    if -(2**31) <= value < 2**31:
        return _INT32
    if -(2**63) <= value < 2**63:
        return _INT64
    if 0 <= value < 2**64:
        return _UINT64
    raise BadArgument("does not fit in 64 bits")


def _read_float(value: float, words: list[float], spans: list[Span]) -> Kind:
    words.append(value)
    return _FLOAT32


def _read_tuple(value: tuple[Any, ...], words: list[float], spans: list[Span]) -> Hashable:
    return type(value), *(READERS[type(item)](item, words, spans) for item in value)


def _read_numpy_scalar(value: Any, words: list[float], spans: list[Span]) -> Hashable:
    number = value.item()
    if type(number) not in (bool, int, float):
        return _refuse(value, words, spans)
    return READERS[type(number)](number, words, spans)


def _refuse(value: object, words: list[float], spans: list[Span]) -> Hashable:
    hint = (
        "pass a NumPy array, a CPU tensor, a number, None or a tuple of them;\n"
        "for anything else, annotate the parameter with tl.constexpr"
    )
    raise BadArgument(f"cannot be a {type(value).__name__}", hint)


class _Readers(dict[type, Reader]):
    def __missing__(self, cls: type) -> Reader:
        choices: list[tuple[type | tuple[type, ...], Reader]] = [
            (bool, _read_bool),
            (int, _read_int),
            (float, _read_float),
            (tuple, _read_tuple),
            ((type(None), constexpr, Decorated), read_constant),
            (_class_if_imported("numpy", "ndarray"), read_array),
            (_class_if_imported("numpy", "generic"), _read_numpy_scalar),
            (_class_if_imported("torch", "Tensor"), read_tensor),
        ]
        self[cls] = next((reader for base, reader in choices if issubclass(cls, base)), _refuse)
        return self[cls]


# By the argument's class, for a parameter with no annotation.
READERS = _Readers()


def _class_if_imported(module: str, name: str) -> type | tuple[()]:
    return getattr(sys.modules.get(module), name, ())


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, _class_if_imported(module, name))


def _plain(value: Any) -> Any:
    if isinstance(value, constexpr):
        return _plain(value.value)
    return value.item() if _is_instance(value, "numpy", "generic") else value


def annotated_reader(dtype: DType) -> Reader:
    """For a parameter such as `n: tl.int64`. As in Triton, a number takes that type."""
    kind = SCALARS[dtype]

    def read(value: Any, words: list[float], spans: list[Span]) -> Hashable:
        number = _plain(value)
        if not isinstance(number, int | float):
            return READERS[type(value)](value, words, spans)
        words.append(_convert(number, dtype))
        return kind

    return read


def _convert(number: float, dtype: DType) -> float:
    name = dtype.name.lower()
    if dtype is DType.BOOL:
        return bool(number)
    if dtype.is_float:
        try:
            return _round_to_16_bits(number, dtype) if dtype.bits == 16 else float(number)
        except OverflowError:
            raise BadArgument(f"does not fit in {name}") from None
    if not isinstance(number, int):
        raise BadArgument(f"is {number}, but the parameter is {name}")
    lowest = -(2 ** (dtype.bits - 1)) if dtype.is_signed else 0
    if not lowest <= number < lowest + 2**dtype.bits:
        raise BadArgument(f"does not fit in {name}")
    return number


def _round_to_16_bits(number: float, dtype: DType) -> float:
    """A kernel holds such a scalar as a float that is already rounded."""
    if dtype is DType.FLOAT16:
        return float(struct.unpack("e", struct.pack("e", number))[0])
    (bits,) = struct.unpack("=I", struct.pack("=f", number))
    bits = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return float(struct.unpack("=f", struct.pack("=I", bits))[0])


def annotated_dtype(annotation: object) -> DType | None:
    """Takes `tl.int64`, `"tl.int64"`, `"i64"` and `int`."""
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    return _ANNOTATIONS.get(text.rpartition(".")[2])


_ANNOTATIONS = {
    **DTYPES_BY_NAME,
    **{dtype.value: dtype for dtype in DType},
    **{"int": DType.INT32, "float": DType.FLOAT32, "int1": DType.BOOL, "u1": DType.BOOL},
}


def declare(name: str, value: Any, key: Any, parameters: list[tuple[str, Kind]]) -> Any:
    """What the front end takes for an argument. Appends the run-time parameters that it makes."""
    if isinstance(key, Kind):
        parameters.append((name, key))
        return key.tile
    if key[0] is _CONSTANT:
        return Constexpr(_plain(value))
    items = [
        declare(f"{name}[{index}]", item, item_key, parameters)
        for index, (item, item_key) in enumerate(zip(value, key[1:], strict=True))
    ]
    return value._make(items) if hasattr(value, "_make") else tuple(items)
