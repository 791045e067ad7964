"""The few calls into the CUDA runtime that Python makes itself."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator
from functools import cache

from edgekern._config import current
from edgekern.errors import KernelError
from edgekern.toolchain.cuda import find_toolkit

# The oldest that our kernels build for.
OLDEST_ARCHITECTURE = 80

# Of cudaDeviceAttr.
_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76
# More than any cudaDeviceProp takes. It starts with the name.
_PROPERTIES_BYTES = 4096
_UNREGISTERED = 0


class _PointerAttributes(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("device", ctypes.c_int), ("rest", ctypes.c_uint64 * 16))


class Runtime:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        library.cudaGetErrorString.restype = ctypes.c_char_p

    def call(self, name: str, *arguments: object) -> None:
        """Integers pass as 64 bits."""
        words = (ctypes.c_uint64(word) if isinstance(word, int) else word for word in arguments)
        if code := getattr(self._library, name)(*words):
            self._library.cudaGetLastError()
            raise KernelError(f"{name} failed: {self._library.cudaGetErrorString(code).decode()}")

    def ask(self, name: str, *arguments: object) -> int:
        """For a function whose first parameter gets an integer or a handle."""
        answer = ctypes.c_uint64()
        self.call(name, ctypes.byref(answer), *arguments)
        return answer.value

    def architecture(self, gpu: int) -> int:
        major, minor = (self.ask("cudaDeviceGetAttribute", part, gpu) for part in (_MAJOR, _MINOR))
        return 10 * major + minor

    def multiprocessors(self, gpu: int) -> int:
        return self.ask("cudaDeviceGetAttribute", _MULTIPROCESSORS, gpu)

    def name(self, gpu: int) -> str:
        properties = ctypes.create_string_buffer(_PROPERTIES_BYTES)
        self.call("cudaGetDeviceProperties", properties, gpu)
        return properties.value.decode(errors="replace")

    def gpu_of(self, address: int) -> int | None:
        """None if CUDA knows nothing of the memory. An empty array is on the current GPU."""
        if not address:
            return self.ask("cudaGetDevice")
        found = _PointerAttributes()
        self.call("cudaPointerGetAttributes", ctypes.byref(found), address)
        return None if found.type == _UNREGISTERED else int(found.device)

    def is_capturing(self, stream: int) -> bool:
        status = ctypes.c_int()
        self.call("cudaStreamIsCapturing", stream, ctypes.byref(status))
        return bool(status.value)

    @contextlib.contextmanager
    def on(self, gpu: int) -> Iterator[None]:
        before = self.ask("cudaGetDevice")
        self.call("cudaSetDevice", gpu)
        try:
            yield
        finally:
            self.call("cudaSetDevice", before)


@cache
def runtime() -> Runtime:
    """The copy that the process already has, such as torch's, or else the toolkit's.

    What we build names it without a folder, and so gets the same.
    """
    toolkit = find_toolkit(current())
    try:
        return Runtime(ctypes.CDLL(toolkit.cudart_name))
    except OSError:
        return Runtime(ctypes.CDLL(str(toolkit.cudart_dir / toolkit.cudart_name)))
