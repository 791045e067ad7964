"""Reads an entry's kernels, from `kernels` and `dispatch`, and checks that none is ambiguous."""

from __future__ import annotations

import itertools
import re
from dataclasses import replace
from functools import partial

from edgekern.declarations.arg_meta import PatternReader
from edgekern.declarations.nodes import Mapping, Node, Scalar, Sequence
from edgekern.declarations.python_kernels import PYTHON_KEYS, read_python_kernel
from edgekern.declarations.reader import Reader
from edgekern.model import FunctionSchema
from edgekern.model._device import CPU_ONLY, DEVICE_NAMES, Device, Devices
from edgekern.model._index import CPU_DISPATCH_KEYS
from edgekern.model._library import Kernel, Runtime
from edgekern.model._pattern import KeyPattern
from edgekern.model._pattern_builder import check_key_count

MAX_KERNELS = 1024
MAX_KERNEL_NAME_LENGTH = 200

KERNEL_KEYS = ("kernels", "dispatch", "signature", "device")
_NAMING_KEYS = ("kernel_name", *PYTHON_KEYS)
ITEM_KEYS = (*_NAMING_KEYS, "arg_meta", "signature", "device")

_QUALIFIED_NAME = re.compile(r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*", re.ASCII)
_SIGNATURES = tuple(runtime.value for runtime in Runtime)
# For each device, the dispatch keys whose kernel it can run, best first.
_KEYS_OF_DEVICE = {Device.CPU: CPU_DISPATCH_KEYS, Device.CUDA: ("CUDA",)}
_DISPATCH_KEYS = (
    *CPU_DISPATCH_KEYS,
    *("CompositeImplicitAutogradNestedTensor", "ZeroTensor", "MkldnnCPU"),
    *(
        f"{kind}{device}"
        for kind in ("", "Quantized", "Sparse", "SparseCsr", "NestedTensor")
        for device in ("CPU", "CUDA", "Meta", "MPS", "XPU", "MTIA", "HPU")
    ),
)


class KernelReader:
    def __init__(
        self, reader: Reader, entry: Mapping, schema: FunctionSchema | None, is_builtin: bool
    ) -> None:
        self._reader = reader
        self._entry = entry
        self._schema = schema
        self._is_builtin = is_builtin
        self._item_keys = (*ITEM_KEYS, "source") if is_builtin else ITEM_KEYS
        self._patterns = PatternReader(reader, entry, schema)
        self._signature = self._read_signature(entry)
        self._devices = self._read_devices(entry) or CPU_ONLY

    def read(self, is_provided: bool) -> tuple[Kernel, ...]:
        """`is_provided` says that the entry needs no kernel, since somebody else has one."""
        errors = self._reader.report.error_count
        items = self._reader.sequence(self._entry.get("kernels"), "'kernels'")
        if len(items) > MAX_KERNELS:
            message = f"the operator is over the limit of {MAX_KERNELS:,} kernels"
            self._reader.error(items[MAX_KERNELS], message)
            return ()
        kernels = [kernel for item in items for kernel in self._read_item(item)]
        kernels += self._read_dispatch(kernels)
        kernels.sort(key=lambda kernel: kernel.device)
        # After a fault, a pattern may be wider than was meant, and seem to clash.
        if self._reader.report.error_count > errors or self._schema is None:
            return tuple(kernels)
        if not kernels and not is_provided:
            return self._implied_kernel(self._schema)
        for _, group in itertools.groupby(kernels, lambda kernel: kernel.device):
            if len(rivals := list(group)) > 1:
                self._check_together(rivals)
        return tuple(kernels)

    def _read_item(self, node: Node) -> list[Kernel]:
        """One kernel for each device that the item names."""
        item = self._reader.mapping(node, "a kernel", self._item_keys)
        if item is None:
            return []
        kernel, devices = self._read_kernel(item), self._read_devices(item) or self._devices
        if kernel and kernel.python and kernel.python.pointwise and devices != CPU_ONLY:
            hint = "for CUDA, write a launcher, and name it under 'python'"
            self._reader.report.error("'pointwise' makes only CPU kernels", kernel.location, hint)
        return [kernel.on(device) for device in devices] if kernel else []

    def _read_kernel(self, item: Mapping) -> Kernel | None:
        pattern = self._patterns.read(item.get("arg_meta"))
        signature = self._read_signature(item) or self._signature
        source = self._reader.text(item.get("source"), "'source'")
        named = [(key, name) for key in _NAMING_KEYS if (name := item.get(key))]
        if len(named) != 1:
            message = "a kernel needs a 'kernel_name', or else one of 'python' and 'pointwise'"
            self._reader.error(item, message)
            return None
        key, name = named[0]
        if key in PYTHON_KEYS:
            read = partial(read_python_kernel, self._reader, self._schema, pattern)
            return read(key, name, is_builtin=self._is_builtin)
        kernel = self._named(name)
        return kernel and replace(kernel, pattern=pattern, signature=signature, source=source)

    def _read_signature(self, mapping: Mapping) -> Runtime | None:
        name = self._reader.choice(mapping.get("signature"), "signature", _SIGNATURES)
        return Runtime(name) if name else None

    def _read_devices(self, mapping: Mapping) -> Devices:
        node = mapping.get("device")
        if isinstance(node, Sequence) and not node.items:
            self._reader.error(node, "the list of devices is empty, so no call could match")
        names = self._reader.choices(node, "device", DEVICE_NAMES)
        return tuple(dict.fromkeys(DEVICE_NAMES[name] for name in names))

    def _named(self, node: Node) -> Kernel | None:
        """A default kernel. As in ExecuTorch, `a::f` is `a::native::f`; `f` is `at::native::f`."""
        text = self._reader.text(node, "a kernel's name")
        if text is None:
            return None
        if len(text) > MAX_KERNEL_NAME_LENGTH:
            message = f"the name is over the limit of {MAX_KERNEL_NAME_LENGTH} characters"
            self._reader.error(node, message)
            return None
        if not _QUALIFIED_NAME.fullmatch(text.removeprefix("::")):
            self._reader.error(node, f"'{text}' is not a C++ name", "write it as in my::add_out")
            return None
        namespace, _, function = text.removeprefix("::").rpartition("::")
        location = self._reader.location(node)
        cpp_namespace = f"{namespace or 'at'}::native"
        return Kernel(cpp_namespace, function, KeyPattern(), location, self._signature)

    def _read_dispatch(self, listed: list[Kernel]) -> list[Kernel]:
        dispatch = self._reader.mapping(self._entry.get("dispatch"), "'dispatch'")
        if dispatch is None or not dispatch.pairs:
            return []
        by_key = {
            name: self._named(value)
            for key, value in dispatch.pairs.values()
            for name in self._reader.choices(key, "dispatch key", _DISPATCH_KEYS)
        }
        found = []
        for device, keys in _KEYS_OF_DEVICE.items():
            kernel = next((by_key[key] for key in keys if key in by_key), None)
            default = next((k for k in listed if k.pattern == KeyPattern(device=device)), None)
            if kernel and not default:
                found.append(kernel.on(device))
            elif kernel and default and kernel.name != default.name:
                message = f"{kernel.name} is not used, since {default.name} is the default kernel"
                self._reader.report.warning(message, kernel.location)
        return found

    def _implied_kernel(self, schema: FunctionSchema) -> tuple[Kernel, ...]:
        """An entry that says nothing of kernels binds the name that ATen would use."""
        dispatch = self._entry.get("dispatch")
        if isinstance(dispatch, Mapping) and dispatch.pairs:
            self._reader.error(dispatch, "'dispatch' has no kernel for the CPU or for CUDA")
            return ()
        if "kernels" in self._entry.pairs:
            self._reader.error(self._entry.pairs["kernels"][0], "'kernels' lists no kernel")
            return ()
        name = schema.name.name + ("_out" if schema.out_arguments else "")
        kernel = self._named(Scalar(self._entry.line, self._entry.column, name))
        return tuple(map(kernel.on, sorted(self._devices))) if kernel else ()

    def _check_together(self, kernels: list[Kernel]) -> None:
        errors = self._reader.report.error_count
        total = sum(kernel.pattern.key_count for kernel in kernels if not kernel.pattern.is_default)
        self._reader.attempt(self._entry, lambda: check_key_count(total))
        if self._reader.report.error_count > errors:
            return
        for first, second in itertools.combinations(kernels, 2):
            is_same = (first.name, first.python) == (second.name, second.python)
            if not is_same and are_ambiguous(first.pattern, second.pattern):
                self._reader.report.error(
                    f"{second.name} and {first.name} (line {first.location.line}) overlap, "
                    "and neither is more specific, so some calls are ambiguous",
                    second.location,
                    "make their dtypes or dim orders disjoint, or one a subset of the other",
                )


def are_ambiguous(first: KeyPattern, second: KeyPattern) -> bool:
    return first.overlaps(second) and first.is_within(second) == second.is_within(first)
