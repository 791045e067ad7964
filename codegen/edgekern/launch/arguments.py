"""Splits each argument into what the kernel is compiled for and what it gets at run time.

A reader appends the run-time part to `words`, and any memory to `spans`. It returns the other part
as a key: a Kind, a constant's key, or `(tuple type, *keys)` for a tuple of arguments.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from edgekern.frontend import Argument, Constexpr
from edgekern.frontend.function import Decorated
from edgekern.frontend.real_triton import adopt, is_tritons
from edgekern.ir.types import DType
from edgekern.language import constexpr
from edgekern.launch.arrays import Span, read_array, read_tensor
from edgekern.launch.gpu_arrays import INTERFACE, read_gpu_array
from edgekern.launch.kinds import SCALARS, BadArgument, Kind, pointer_kind

Reader = Callable[[Any, list[float], list[Span]], Hashable]

_BOOL, _INT32, _INT64, _UINT64, _FLOAT32 = (
    SCALARS[dtype] for dtype in (DType.BOOL, DType.INT32, DType.INT64, DType.UINT64, DType.FLOAT32)
)
_CONSTANT = "constant"
_PLAIN_CONSTANTS = frozenset({int, bool, str, type(None)})


def read_constant(value: Any, words: list[float], spans: list[Span]) -> Hashable:
    """Keeps apart what Python calls equal, such as 1, 1.0 and True, or 0.0 and -0.0."""
    if (cls := type(value)) in _PLAIN_CONSTANTS:
        key: tuple[object, ...] = _CONSTANT, cls, value
        return key
    value = _plain(value)
    if isinstance(value, float):
        return _CONSTANT, float, value.hex()
    if isinstance(value, tuple | list):
        return _CONSTANT, type(value), *(read_constant(item, words, spans) for item in value)
    is_array = _is_instance(value, "torch", "Tensor") or hasattr(type(value), INTERFACE)
    if is_array or not isinstance(value, Hashable):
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
        return _read_other(value, words, spans)
    return READERS[type(number)](number, words, spans)


def _read_other(value: object, words: list[float], spans: list[Span]) -> Hashable:
    if hasattr(value, INTERFACE):
        return read_gpu_array(value, words, spans)
    hint = (
        "pass an array, a tensor, a number, None or a tuple of them;\n"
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
        other = read_constant if is_tritons(cls.__module__) else _read_other
        self[cls] = next((reader for base, reader in choices if issubclass(cls, base)), other)
        return self[cls]


# By the argument's class, for a parameter with no annotation.
READERS = _Readers()


def _class_if_imported(module: str, name: str) -> type | tuple[()]:
    return getattr(sys.modules.get(module), name, ())


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, _class_if_imported(module, name))


def _plain(value: Any) -> Any:
    if isinstance(value := adopt(value), constexpr):
        return _plain(value.value)
    return value.item() if _is_instance(value, "numpy", "generic") else value


def annotated_reader(dtype: DType) -> Reader:
    """For a parameter such as `n: tl.int64`. As in Triton, a number takes that type."""
    # The front end narrows a float to 16 bits.
    kind = _FLOAT32 if dtype.is_float and dtype.bits == 16 else SCALARS[dtype]

    def read(value: Any, words: list[float], spans: list[Span]) -> Hashable:
        number = value if type(value) is int else _plain(value)
        if not isinstance(number, int | float):
            return READERS[type(value)](value, words, spans)
        words.append(convert(number))
        return kind

    convert = bool if dtype is DType.BOOL else _to_float if dtype.is_float else _to_integer(dtype)
    return read


def pointer_reader(pointee: DType) -> Reader:
    """For a parameter such as `p: tl.pointer_type(tl.int8)`, which takes an array of any dtype."""

    def read(value: Any, words: list[float], spans: list[Span]) -> Hashable:
        key = READERS[type(value)](value, words, spans)
        if isinstance(key, Kind) and key.pointee:
            return pointer_kind(pointee, key.read_only, key.gpu, key.is_aligned)
        return key

    return read


def _to_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        raise BadArgument("is too large for a float") from None


def _to_integer(dtype: DType) -> Callable[[float], float]:
    lowest = -(2 ** (dtype.bits - 1)) if dtype.is_signed else 0
    end = lowest + 2**dtype.bits

    def convert(number: float) -> float:
        if not isinstance(number, int):
            raise BadArgument(f"is {number}, but the parameter is {dtype.name.lower()}")
        if not lowest <= number < end:
            raise BadArgument(f"does not fit in {dtype.name.lower()}")
        return number

    return convert


def declare(name: str, value: Any, key: Any, parameters: list[tuple[str, Kind]]) -> Argument:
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


def named_constants(declared: Mapping[str, Argument]) -> Iterator[tuple[str, object]]:
    for name, argument in _flattened(declared):
        if isinstance(argument, Constexpr):
            yield name, argument.value


def arrays_in(arguments: Mapping[str, object]) -> list[tuple[str, Kind, Span]]:
    """An argument that cannot be read is left for the launch to refuse."""
    found = []
    for name, value in _flattened(arguments):
        spans: list[Span] = []
        with contextlib.suppress(BadArgument):
            if isinstance(kind := READERS[type(value)](value, [], spans), Kind) and spans:
                found.append((name, kind, spans[0]))
    return found


def _flattened(arguments: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for name, value in arguments.items():
        if isinstance(value, tuple):
            yield from _flattened({f"{name}[{index}]": item for index, item in enumerate(value)})
        else:
            yield name, value
