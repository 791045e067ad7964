"""What deploy/runner/harness.cpp reads and writes.

Both are streams of little-endian 64-bit numbers, and of byte strings that start with their length.
A request has the threads, the arena's bytes, the steps, the mode, the timed runs and the calls.
With a memory budget, the calls follow the transport's limit and the copies that it may put off. A
reply has records, each led by its kind.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from typing import Any

import numpy as np

from edgekern.graph.graph import Method
from edgekern.graph.values import NUMPY_DTYPES, Array, Number, Tensor, Value, in_logical_shape

_TENSOR_TAG = 1
_TAGS: dict[type, int] = {type(None): 0, int: 2, float: 3, bool: 4, str: 5}


class Mode(IntEnum):
    PLAIN = 0
    PROFILE = 1
    # With a memory budget, it also makes each transfer as late as it may.
    TRACE = 2


class _Record(IntEnum):
    OUTPUTS = 0
    TENSOR = 1
    TIME = 2
    STEP_TIME = 3
    FAILURE = 4
    STACK = 5
    NO_MEMORY = 6
    PROCESS = 7


@dataclass(frozen=True)
class Invocation:
    method: Method
    # Arrays in logical shape, and Python numbers.
    inputs: Sequence[Any]


@dataclass
class Reply:
    # For each call that succeeded.
    outputs: list[list[Any]] = field(default_factory=list)
    # Of each timed run, and of each step in it. On a board, an instruction takes a nanosecond.
    nanoseconds: list[int] = field(default_factory=list)
    step_nanoseconds: list[Array] = field(default_factory=list)
    # Each observed tensor's number, its sizes, and the memory that it lies in.
    tensors: list[tuple[int, tuple[int, ...], bytes]] = field(default_factory=list)
    # Where a call failed, its error's name, and the message.
    failure: tuple[str, ...] = ()
    # Only a board measures these.
    stack_bytes: int | None = None
    is_out_of_memory: bool = False
    # On Linux: the most resident memory that the process has had; and of that, its code, its
    # libraries and the data that it had before it began on the request.
    process_bytes: int | None = None
    program_bytes: int | None = None


def encode_request(head: Sequence[int], calls: Sequence[Invocation]) -> bytes:
    parts = [_numbers(*head, len(calls))]
    for call in calls:
        method = call.method
        parts += [_string(method.name.encode()), _numbers(len(method.inputs))]
        parts += map(_value, method.inputs, call.inputs)
        parts += [_numbers(len(method.outputs)), *(_value(port, None) for port in method.outputs)]
    return b"".join(parts)


def _value(port: Value | str | None, given: Any) -> bytes:
    if not isinstance(port, Tensor):
        kind = port.kind if isinstance(port, Number) else type(port)
        number = given if isinstance(port, Number) and given is not None else 0
        return struct.pack("<qd" if kind is float else "<qq", _TAGS[kind], number)
    shape = port.shape if given is None else given.shape
    head = _numbers(_TENSOR_TAG, port.dtype, port.rank)
    head += _string(struct.pack(f"<{port.rank}i", *shape)) + _string(bytes(port.order))
    if given is None:
        return head + _numbers(port.nbytes) + _string(b"")
    return head + _string(given.transpose(port.order).tobytes())


def _numbers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def _string(data: bytes) -> bytes:
    return _numbers(len(data)) + data


def decode_reply(data: bytes, calls: Sequence[Invocation], tick_nanoseconds: float) -> Reply:
    stream, reply = io.BytesIO(data), Reply()

    def number(form: str = "<q") -> Any:
        return struct.unpack(form, stream.read(8))[0]

    def string() -> bytes:
        return stream.read(number())

    def sizes() -> tuple[int, ...]:
        return tuple(np.frombuffer(string(), "<i4").tolist())

    def output(port: Value | str | None) -> Any:
        if isinstance(port, Tensor):
            return dense_array(port, sizes(), string())
        if isinstance(port, str):
            return string().decode()
        value = number("<d" if port and port.kind is float else "<q")
        return port and port.kind(value)

    while stream.tell() < len(data):
        match number():
            case _Record.OUTPUTS:
                reply.outputs.append([*map(output, calls[len(reply.outputs)].method.outputs)])
            case _Record.TENSOR:
                reply.tensors.append((number(), sizes(), string()))
            case _Record.TIME:
                reply.nanoseconds.append(round(number() * tick_nanoseconds))
            case _Record.STEP_TIME:
                reply.step_nanoseconds.append(np.frombuffer(string(), "<i8") * tick_nanoseconds)
            case _Record.STACK:
                reply.stack_bytes = max(reply.stack_bytes or 0, number())
            case _Record.NO_MEMORY:
                reply.is_out_of_memory = True
            case _Record.PROCESS:
                reply.program_bytes, reply.process_bytes = number(), number()
            case _Record.FAILURE:
                reply.failure = tuple(string().decode(errors="replace") for _ in range(3))
    return reply


def dense_array(tensor: Tensor, sizes: Sequence[int], memory: bytes) -> Array:
    """In logical shape, from memory in the tensor's dim order."""
    stored = np.frombuffer(memory, NUMPY_DTYPES[tensor.dtype], prod(sizes))
    return in_logical_shape(stored, sizes, tensor.order)
