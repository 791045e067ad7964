"""A CUDA device for tests: the card if there is one, else the simulator in tests/gpu_simulator.

Tests take it as the fixture `gpu`, or as `simulator` for what only the simulator can do.
"""

import contextlib
import ctypes
import functools
import importlib.util
import os
import shutil
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from gpu_simulator.build import built_simulator
from support.card import has_card
from support.tools import ENVIRONMENT, missing, run

_TO_DEVICE, _TO_HOST = 1, 2
_MAJOR, _MINOR = 75, 76
_MAX_DYNAMIC_SHARED = 8
# In the order of `Counters` in gpu_simulator/interpreter/program.h.
_COUNTERS = (
    "launches", "instructions", "global_requests", "global_sectors", "global_bytes",
    "shared_requests", "bank_conflicts", "mma", "copied_bytes", "graph_launches", "allocations",
    "synchronizations",
)  # fmt: skip


class DeviceError(Exception):
    """A call into the CUDA runtime failed. `code` is its cudaError_t."""

    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def require_nvcc():
    if shutil.which("nvcc", path=ENVIRONMENT["PATH"]) is None:
        missing("nvcc", "install the CUDA toolkit, version 13")
    return "nvcc"


@functools.cache
def toolkit_folder():
    plan = run(require_nvcc(), "--dryrun", "-E", "-x", "cu", os.devnull).stderr
    return Path(plan.partition("#$ TOP=")[2].splitlines()[0]).resolve()


def _require_torch_without_cuda():
    """A build for CUDA brings the real runtime, and one process cannot have both."""
    torch = importlib.util.find_spec("torch")
    if torch and Path(torch.origin).with_name("lib").joinpath("libtorch_cuda.so").exists():
        missing("a GPU, or a CPU-only torch for the simulator", "see docs/cuda-checks.md")


class DeviceArray:
    """An array in device memory. Indexing and `.T` give views, as in NumPy."""

    def __init__(self, memory, layout):
        # `layout` is a view of `memory.mirror`, and keeps shape, strides and offset for us.
        self._memory, self._layout = memory, layout
        self.shape, self.dtype, self.strides = layout.shape, layout.dtype, layout.strides
        self.pointer = memory.pointer + layout.ctypes.data - memory.mirror.ctypes.data
        self._as_parameter_ = ctypes.c_void_p(self.pointer)

    @property
    def __cuda_array_interface__(self):
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.pointer, False),
            "strides": None if self._layout.flags.c_contiguous else self.strides,
        }

    def __getitem__(self, index):
        return DeviceArray(self._memory, self._layout[index])

    @property
    def T(self):
        return DeviceArray(self._memory, self._layout.T)

    def numpy(self):
        """Waits for the device, and returns a copy."""
        self._memory.download()
        return self._layout.copy()


class _Memory:
    def __init__(self, device, size):
        self._device, self.mirror = device, np.empty(size, np.uint8)
        pointer = ctypes.c_void_p()
        device.call("cudaMalloc", ctypes.byref(pointer), size)
        self.pointer = pointer.value or 0
        weakref.finalize(self, device.runtime.cudaFree, pointer).atexit = False

    def upload(self):
        self._copy(self.pointer, self.mirror.ctypes.data, _TO_DEVICE)
        self._device.synchronize()

    def download(self):
        self._device.synchronize()
        self._copy(self.mirror.ctypes.data, self.pointer, _TO_HOST)

    def _copy(self, target, source, kind):
        self._device.call("cudaMemcpy", target, source, self.mirror.size, kind)


class Device:
    """`environment` is for other processes. This one's, and `support.tools.run`'s, match it."""

    def __init__(self):
        self.simulated = not has_card()
        libraries = toolkit_folder() / "lib64"
        if self.simulated:
            _require_torch_without_cuda()
            libraries = built_simulator(toolkit_folder())
            search = filter(None, [str(libraries), os.environ.get("LD_LIBRARY_PATH")])
            os.environ["LD_LIBRARY_PATH"] = ENVIRONMENT["LD_LIBRARY_PATH"] = ":".join(search)
        self.environment = ENVIRONMENT
        # Whatever asks for these by name from now on gets the ones that are already loaded.
        self.runtime = ctypes.CDLL(str(libraries / "libcudart.so.13"), ctypes.RTLD_GLOBAL)
        self.runtime.cudaGetErrorName.restype = ctypes.c_char_p
        if self.simulated:
            ctypes.CDLL(str(libraries / "libcublasLt.so.13"), ctypes.RTLD_GLOBAL)
            self.runtime.simulator_message.restype = ctypes.c_char_p
        self.arch = 10 * self._attribute(_MAJOR) + self._attribute(_MINOR)

    def call(self, name, *arguments):
        """Calls the CUDA runtime. Python integers pass as 64 bits."""
        words = [ctypes.c_int64(word) if isinstance(word, int) else word for word in arguments]
        if code := getattr(self.runtime, name)(*words):
            self.runtime.cudaGetLastError()
            cause = self.runtime.simulator_message().decode() if self.simulated else ""
            error = self.runtime.cudaGetErrorName(code).decode()
            raise DeviceError(code, f"{name}: {error}. {cause}")

    def synchronize(self):
        self.call("cudaDeviceSynchronize")

    def empty(self, shape, dtype):
        """On the simulator all its bits are set, so floats are NaN."""
        memory = _Memory(self, int(np.prod(shape)) * np.dtype(dtype).itemsize)
        return DeviceArray(memory, memory.mirror.view(dtype).reshape(shape))

    def array(self, values):
        """A contiguous copy on the device."""
        values = np.asarray(values)
        array = self.empty(values.shape, values.dtype)
        array._layout[...] = values
        array._memory.upload()
        return array

    def stream(self):
        """A new stream that does not wait for the default one, as an integer."""
        stream = ctypes.c_void_p()
        self.call("cudaStreamCreateWithFlags", ctypes.byref(stream), 1)
        return stream.value

    def build(self, output, *arguments):
        """Runs nvcc for this device. An `output` that ends in .so is a shared library."""
        code = "compute_87,code=compute_87" if self.simulated else "compute_{0},code=sm_{0}"
        arch = "90a" if self.arch == 90 else self.arch
        flags = ["-std=c++17", "-cudart=shared", f"-gencode=arch={code.format(arch)}"]
        flags += ["-Xlinker", f"-rpath={toolkit_folder() / 'lib64'}"]
        flags += ["-shared", "-Xcompiler=-fPIC"] if output.suffix == ".so" else []
        run("nvcc", *flags, "-o", output, *arguments)
        return output

    def kernels(self, ptx):
        """Loads PTX text: `launch = gpu.kernels(ptx)`, `launch(name, grid, block, *arguments)`.

        Arguments are device arrays and NumPy scalars.
        """
        library, text = ctypes.c_void_p(), ctypes.create_string_buffer(ptx.encode())
        self.call("cudaLibraryLoadData", ctypes.byref(library), text, 0, 0, 0, 0, 0, 0)
        return functools.partial(self._launch, library)

    def _launch(self, library, name, grid, block, *arguments, shared=0, stream=0):
        kernel = ctypes.c_void_p()
        self.call("cudaLibraryGetKernel", ctypes.byref(kernel), library, name.encode())
        if shared:
            self.call("cudaFuncSetAttribute", kernel, _MAX_DYNAMIC_SHARED, shared)
        values = [np.array(getattr(argument, "pointer", argument)) for argument in arguments]
        addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        self.call("cudaLaunchKernel", kernel, _dim3(grid), _dim3(block), addresses, shared, stream)

    def _attribute(self, number):
        value = ctypes.c_int()
        self.call("cudaDeviceGetAttribute", ctypes.byref(value), number, 0)
        return value.value

    def allow_races(self):
        """Lets the rest of the test race in global memory, as a scatter with repeats does."""
        if self.simulated:
            self.runtime.simulator_allow_global_races()

    # The rest is for the simulator alone.

    def reset(self):
        """Forgets faults, planted failures and work not yet done. Memory stays."""
        self.runtime.simulator_reset()

    @contextlib.contextmanager
    def as_hopper(self):
        """A binary whose first launch is in the block runs its PTX for sm_90a, if it has that."""
        self.runtime.simulator_take_hopper_ptx(True)
        try:
            yield
        finally:
            self.runtime.simulator_take_hopper_ptx(False)

    def fail(self, function, code, after=0):
        """Makes one call of a runtime or cuBLASLt function return `code`, `after` good ones."""
        self.runtime.simulator_fail(function.encode(), code, after)

    def failing_environment(self, function, code, after=0):
        """`fail`, for another process."""
        return {**self.environment, "GPU_SIMULATOR_FAIL": f"{function} {code} {after}"}

    @contextlib.contextmanager
    def counting(self):
        """Yields an object that has the `_COUNTERS` of the block's work once the block ends."""
        counts = SimpleNamespace()
        self.synchronize()
        self.runtime.simulator_start_counting()
        yield counts
        self.synchronize()
        values = (ctypes.c_uint64 * len(_COUNTERS))()
        self.runtime.simulator_stop_counting(values)
        vars(counts).update(zip(_COUNTERS, values, strict=True))
        counts.synchronizations -= 1


class _Dim3(ctypes.Structure):
    _fields_ = tuple((axis, ctypes.c_uint) for axis in "xyz")


def _dim3(sizes):
    return _Dim3(*(*np.atleast_1d(sizes).tolist(), 1, 1)[:3])
