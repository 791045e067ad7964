"""A generated registry in a shared library."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

from edgekern.errors import Diagnostic, KernelError, Location
from edgekern.model import FunctionSchema
from edgekern.native import c_api
from edgekern.native.boxing import Frame, TensorView, unbox
from edgekern.native.scratch import Scratch

_HOW_TO_BUILD = "edgekern_add_registry(NAME ... LOADABLE) builds a fitting libNAME.so"

# Like the dynamic loader's own table, this is per process: the builds of each file, as opened.
_opened: dict[Path, list[tuple[int, int]]] = {}


class LoadedRegistry:
    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        """`name` is the registry's; by default, that of the file, as in libNAME.so."""
        self.path = os.fspath(path)
        name = name or Path(path).name.partition(".")[0].removeprefix("lib")
        try:
            self._library = _open(Path(path).resolve())
            c_api.declare_functions(self._library)
        except (OSError, AttributeError) as error:
            raise self._error(f"cannot load the kernels: {error}", _HOW_TO_BUILD) from None
        try:
            get_registry = self._library[f"{name}_kernels"]
        except AttributeError:
            hint = "if the file is not named after its registry, pass registry='NAME'"
            raise self._error(f"the library has no registry '{name}'", hint) from None
        get_registry.restype = c_api.Registry
        self._registry = get_registry()
        if self._registry.abi_version != c_api.ABI_VERSION:
            raise self._error("another version of edgekern generated this library", "rebuild it")
        self._scratch = Scratch()

    def has(self, operator: str) -> bool:
        return self._find(operator) is not None

    def call(
        self, schema: FunctionSchema, arguments: Sequence[object], stream: int = 0
    ) -> TensorView | int | float | bool | None:
        """Runs a kernel. Gives its new value, if any; a tensor lasts until the next call.

        A CUDA kernel is only queued, on `stream`, which is a cudaStream_t of the current device.
        """
        operator = self._find(str(schema.name))
        if operator is None:
            raise self._error(f"the library has no {schema.name}", "was it left out by selection?")
        frame = Frame()
        for argument, value in zip(schema.arguments, arguments, strict=True):
            frame.add(argument.name, argument.type, value, argument.is_write)
        makes_value = any(not result.is_write for result in schema.returns)
        if makes_value:
            frame.add_result()
        stack = (c_api.Value * len(frame.values))(*frame.values)
        resources = self._scratch.lend()
        resources.stream = stream
        status = self._library.edgekern_invoke(operator, resources, stack, len(stack))
        if status.error != c_api.OK or frame.refused_sizes:
            raise KernelError(f"{schema.name}: {self._describe(status, schema, frame)}")
        self._scratch.wanted_size = status.scratch_peak
        if not makes_value:
            return None
        return unbox(stack[-1])

    def _find(self, name: str) -> c_api.Operator | None:
        found = c_api.Operator()
        status = self._library.edgekern_find(self._registry, name.encode(), found)
        return found if status.error == c_api.OK else None

    def _describe(self, status: c_api.Status, schema: FunctionSchema, frame: Frame) -> str:
        parts = []
        if status.error != c_api.OK:
            text = self._library.edgekern_error_name(status.error).decode()
            if status.message:
                text += f": {status.message.decode(errors='replace')}"
            if 0 <= status.argument < len(schema.arguments):
                text += f" ('{schema.arguments[status.argument].name}')"
            parts.append(text)
        for name, sizes in frame.refused_sizes.items():
            parts.append(f"the kernel wants '{name}' in the shape {list(sizes)}")
        return "; ".join(parts)

    def _error(self, message: str, hint: str) -> KernelError:
        return KernelError(Diagnostic(message, Location(self.path), hint))


def _open(path: Path) -> ctypes.CDLL:
    """The loader hands back the old code for a name that it knows, even after a rebuild.

    So each build gets another spelling of the same path: `dir/lib.so`, `dir/./lib.so` and so on.
    """
    status = path.stat()
    builds = _opened.setdefault(path, [])
    if (build := (status.st_ino, status.st_mtime_ns)) not in builds:
        builds.append(build)
    return ctypes.CDLL(f"{path.parent}/{'./' * builds.index(build)}{path.name}")
