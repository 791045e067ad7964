"""Lets a launch be tried and timed, and then leaves its arrays as they were."""

from __future__ import annotations

import contextlib
import ctypes
import time
from collections.abc import Callable, Iterator, Sequence

from edgekern.launch.arrays import Span
from edgekern.toolchain.cuda_runtime import runtime

_ANY_DIRECTION = 4
# More than a card's L2 cache. Clearing it also keeps the card busy while Python launches.
_FLUSH_BYTES = 128 << 20


class Bench:
    """For arrays in the processor's memory."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self.before = self.contents()
        # Only these are ever written back, since another may be read-only without saying so.
        self._changed: set[int] = set()

    def contents(self) -> list[bytes]:
        """Of each span."""
        return [self._read(begin, end - begin) for begin, end, _ in self._spans]

    def outcome(self, run: Callable[[], None]) -> list[bytes]:
        try:
            run()
        finally:
            after = self.contents()
            self._changed.update(i for i, data in enumerate(after) if data != self.before[i])
            self._restore()
        return after

    def seconds(self, run: Callable[[], None]) -> float:
        """For a launch whose `outcome` is known."""
        try:
            return self._time(run)
        finally:
            self._restore()

    def _restore(self) -> None:
        for index in self._changed:
            self._write(self._spans[index][0], self.before[index])

    def _read(self, address: int, size: int) -> bytes:
        return bytes((ctypes.c_char * size).from_address(address)) if size else b""

    def _write(self, address: int, data: bytes) -> None:
        ctypes.memmove(address, data, len(data))

    def _time(self, run: Callable[[], None]) -> float:
        began = time.perf_counter()
        run()
        return time.perf_counter() - began


class _GpuBench(Bench):
    def __init__(self, spans: Sequence[Span], stream: int, stack: contextlib.ExitStack) -> None:
        self._cuda, self._stream = runtime(), stream
        self._flush = self._cuda.ask("cudaMalloc", _FLUSH_BYTES)
        stack.callback(self._cuda.call, "cudaFree", self._flush)
        self._events = [self._cuda.ask("cudaEventCreate") for _ in ("start", "stop")]
        for event in self._events:
            stack.callback(self._cuda.call, "cudaEventDestroy", event)
        super().__init__(spans)

    def _copy(self, target: object, source: object, size: int) -> None:
        self._cuda.call("cudaMemcpyAsync", target, source, size, _ANY_DIRECTION, self._stream)
        self._cuda.call("cudaStreamSynchronize", self._stream)

    def _read(self, address: int, size: int) -> bytes:
        self._copy(buffer := (ctypes.c_char * size)(), address, size)
        return bytes(buffer)

    def _write(self, address: int, data: bytes) -> None:
        self._copy(address, data, len(data))

    def _time(self, run: Callable[[], None]) -> float:
        (start, stop), milliseconds = self._events, ctypes.c_float()
        self._cuda.call("cudaMemsetAsync", self._flush, 0, _FLUSH_BYTES, self._stream)
        self._cuda.call("cudaEventRecord", start, self._stream)
        run()
        self._cuda.call("cudaEventRecord", stop, self._stream)
        self._cuda.call("cudaEventSynchronize", stop)
        self._cuda.call("cudaEventElapsedTime", ctypes.byref(milliseconds), start, stop)
        return milliseconds.value / 1e3


@contextlib.contextmanager
def bench_for(spans: Sequence[Span], gpu: int | None, stream: int) -> Iterator[Bench]:
    with contextlib.ExitStack() as stack:
        if gpu is None:
            yield Bench(spans)
        else:
            stack.enter_context(runtime().on(gpu))
            yield _GpuBench(spans, stream, stack)
