"""Kernels by operator and key, and the conversions from and to torchgen's backend indices."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from edgekern.errors import DeclarationError
from edgekern.model._device import Device
from edgekern.model._function import NativeFunction
from edgekern.model._key import ETKernelKey
from edgekern.model._schema import DEFAULT_NAMESPACE, OperatorName

# The dispatch keys whose kernel can run on a CPU, best first.
CPU_DISPATCH_KEYS = (
    "CPU",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    "CompositeImplicitAutograd",
)


@dataclass(frozen=True, slots=True)
class BackendMetadata:
    """A kernel's C++ name. torchgen's class of this name has the same fields, and serves too."""

    kernel: str
    structured: bool
    cpp_namespace: str


_Kernels: TypeAlias = dict[ETKernelKey, BackendMetadata]


def _name_of(operator: Any) -> OperatorName:
    """Takes a name, or a function or group of functions, ours or torchgen's."""
    if isinstance(operator, OperatorName):
        return operator
    function = getattr(operator, "functional", operator)
    if hasattr(function, "func"):
        return OperatorName.parse(str(function.func.name), function.namespace)
    return OperatorName.parse(str(operator))


@dataclass(frozen=True)
class ETKernelIndex:
    """Operators are identified with their namespace. A name without one is in `aten`."""

    index: Mapping[OperatorName, Mapping[ETKernelKey, BackendMetadata]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        copy = {_name_of(name): dict(kernels) for name, kernels in self.index.items()}
        object.__setattr__(self, "index", copy)

    def has_kernels(self, g: object) -> bool:
        """`g` is a NativeFunction (ours or torchgen's), an OperatorName or its text."""
        return bool(self.index.get(_name_of(g)))

    def get_kernels(self, g: object) -> _Kernels:
        """The kernels of `g`, by key; empty if it has none."""
        return dict(self.index.get(_name_of(g), {}))

    @staticmethod
    def merge_indices(index_a: ETKernelIndex, index_b: ETKernelIndex) -> ETKernelIndex:
        """A new index with the kernels of both. Where both have a key, `index_b` wins."""
        names = [*index_a.index, *index_b.index]
        return ETKernelIndex(
            {name: index_a.get_kernels(name) | index_b.get_kernels(name) for name in names}
        )

    @staticmethod
    def grow_from_backend_indices(
        kernel_index: MutableMapping[OperatorName, _Kernels],
        backend_indices: Mapping[Any, Any],
        namespace: str = DEFAULT_NAMESPACE,
    ) -> None:
        """Sets default kernels in a plain dictionary, from torchgen's indices by dispatch key.

        A value of `backend_indices` is a `BackendIndex` or its dictionary. Their names have no
        namespace, so they get `namespace`. Of several kernels for an operator, the CPU's wins.
        """
        rank = {key: -position for position, key in enumerate(CPU_DISPATCH_KEYS)}
        for key in sorted(backend_indices, key=lambda key: rank.get(str(key), -len(rank))):
            backend = backend_indices[key]
            for name, metadata in getattr(backend, "index", backend).items():
                kernels = kernel_index.setdefault(OperatorName.parse(str(name), namespace), {})
                kernels[ETKernelKey(default=True)] = metadata

    @staticmethod
    def from_backend_indices(
        backend_indices: Mapping[Any, Any], namespace: str = DEFAULT_NAMESPACE
    ) -> ETKernelIndex:
        """An index of default kernels. See `grow_from_backend_indices`."""
        index: dict[OperatorName, _Kernels] = {}
        ETKernelIndex.grow_from_backend_indices(index, backend_indices, namespace)
        return ETKernelIndex(index)

    def grow(
        self, backend_indices: Mapping[Any, Any], namespace: str = DEFAULT_NAMESPACE
    ) -> ETKernelIndex:
        """A new index, with default kernels added or replaced from torchgen's indices."""
        return self.merge_indices(self, self.from_backend_indices(backend_indices, namespace))

    def to_backend_index(self, namespace: str | None = None) -> Any:
        """A `torchgen.model.BackendIndex` for the CPU, of one namespace or of all. Needs torch.

        It has room for one kernel for each name, and none for keys or namespaces, so an operator
        with several kernels, or a name in two namespaces, raises `DeclarationError`.
        """
        from torchgen import model

        index: dict[Any, Any] = {}
        for name, by_key in self.index.items():
            kernels = [kernel for key, kernel in by_key.items() if key.device is Device.CPU]
            if not kernels or namespace not in (None, name.namespace):
                continue
            distinct = {(k.kernel, k.structured, k.cpp_namespace) for k in kernels}
            if len(distinct) > 1:
                raise DeclarationError(f"{name} has several kernels; a BackendIndex holds one")
            key = model.OperatorName.parse(name.unqualified)
            if key in index:
                raise DeclarationError(f"{key} is in two namespaces; pass the one to convert")
            index[key] = model.BackendMetadata(*distinct.pop())
        return model.BackendIndex(
            dispatch_key=model.DispatchKey.CPU,
            use_out_as_primary=False,
            device_guard=False,
            external=False,
            index=index,
        )


@dataclass(frozen=True)
class ETParsedYaml:
    """What one operator library declares."""

    native_functions: Sequence[NativeFunction]
    kernel_index: ETKernelIndex
