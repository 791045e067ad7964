"""An operator library as its YAML declares it: operators, each with its kernels in order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum

from edgekern.errors import Location
from edgekern.model._device import Device
from edgekern.model._function import NativeFunction
from edgekern.model._index import BackendMetadata, ETKernelIndex, ETParsedYaml
from edgekern.model._key import ETKernelKey, expand_keys
from edgekern.model._outputs import Output
from edgekern.model._pattern import KeyPattern
from edgekern.model._scalar_type import ScalarType


class Runtime(Enum):
    """A runtime that kernels are registered with. It also names the signature in its types."""

    EDGEKERN = "edgekern"
    EXECUTORCH = "executorch"


@dataclass(frozen=True, slots=True)
class PointwiseRule:
    """How a call's arguments reach a function of single elements."""

    # The arguments whose dtypes promote to the common one.
    operands: tuple[str, ...]
    is_int_to_float: bool = False
    # For each `str` argument, the values that it may have.
    choices: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # If the function takes the two halves of its tensor: the argument that gives the dimension.
    halves: str | None = None
    # Whether a Scalar, or a tensor of one element, is rounded to a 16-bit common dtype.
    rounds_scalars: bool = False
    # The common dtypes that the kernel is declared for. Selection does not narrow these.
    dtypes: frozenset[ScalarType] = frozenset()


@dataclass(frozen=True, slots=True)
class PythonSource:
    """The file that defines a Python kernel's function."""

    path: str
    file_name: str
    # Set if the function is one element's arithmetic. If not, it is a launcher.
    pointwise: PointwiseRule | None


@dataclass(frozen=True, slots=True)
class Kernel:
    """One C++ or Python function, and the calls that it takes."""

    cpp_namespace: str
    function: str
    pattern: KeyPattern
    location: Location = field(compare=False)
    # None means the signature of whichever runtime is chosen.
    signature: Runtime | None = None
    # For a built-in kernel, the file in kernels/cpu/ops/ that defines it.
    source: str | None = None
    python: PythonSource | None = None

    @property
    def name(self) -> str:
        if self.python:
            return f"{self.python.file_name}:{self.function}"
        return f"{self.cpp_namespace}::{self.function}"

    @property
    def device(self) -> Device:
        return self.pattern.device

    def on(self, device: Device) -> Kernel:
        return replace(self, pattern=replace(self.pattern, device=device))


@dataclass(frozen=True, slots=True)
class Operator:
    function: NativeFunction
    # By device, and then as declared.
    kernels: tuple[Kernel, ...]
    # Who serves the calls that `kernels` do not, if the entry says that somebody does.
    provided_by: str | None = None
    outputs: tuple[Output, ...] = ()

    def keys(self, kernel: Kernel) -> Iterator[ETKernelKey]:
        names = (argument.name for argument in self.function.func.tensor_arguments)
        return expand_keys(kernel.pattern, names)

    def kernels_by_key(self) -> dict[ETKernelKey, Kernel]:
        """Where two kernels have a key, the more specific one keeps it."""
        owners: dict[ETKernelKey, Kernel] = {}
        for kernel in self.kernels:
            outranked = {k for k in self.kernels if kernel.pattern.is_more_specific_than(k.pattern)}
            for key in self.keys(kernel):
                if key not in owners or owners[key] in outranked:
                    owners[key] = kernel
        return owners


@dataclass(frozen=True, slots=True)
class Library:
    # As the user gave it: a path, or "builtin".
    name: str
    operators: tuple[Operator, ...]

    def to_parsed_yaml(self) -> ETParsedYaml:
        index = {
            operator.function.name: {
                key: BackendMetadata(kernel.function, False, kernel.cpp_namespace)
                for key, kernel in operator.kernels_by_key().items()
            }
            for operator in self.operators
        }
        functions = tuple(operator.function for operator in self.operators)
        return ETParsedYaml(functions, ETKernelIndex(index))
