"""What a `.pte` or `.ptd` file holds. Every index and byte range in a record has been checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from typing import TypeAlias

from edgekern.model import ScalarType


class Dynamism(IntEnum):
    """What a tensor's sizes mean: its shape, an upper bound on its shape, or nothing."""

    STATIC = 0
    BOUNDED = 1
    UNBOUNDED = 2


class DeviceType(IntEnum):
    CPU = 0
    CUDA = 1


@dataclass(frozen=True, slots=True)
class Device:
    type: DeviceType = DeviceType.CPU
    index: int = 0


@dataclass(frozen=True, slots=True)
class ByteRange:
    """Bytes that stay in the file until they are asked for. `offset` counts from its start."""

    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class PlannedBuffer:
    """Memory that the caller provides, in which export has placed tensors."""

    size: int
    device: Device


@dataclass(frozen=True, slots=True)
class Allocation:
    """A place in `Method.planned_buffers[buffer]`. The file's memory id is `buffer + 1`."""

    buffer: int
    offset: int


@dataclass(frozen=True, slots=True)
class TensorLayout:
    dtype: ScalarType
    sizes: tuple[int, ...]
    dim_order: tuple[int, ...]

    @property
    def nbytes(self) -> int:
        return prod(self.sizes) * self.dtype.itemsize


@dataclass(frozen=True, slots=True)
class Tensor(TensorLayout):
    """A tensor among a method's values.

    Its contents, if it has any, are at `data` in the `.pte`, or under `name` in a `.ptd`.
    Contents alone make a constant; with an `allocation` they are a mutable tensor's initial value.
    A tensor with neither gets its memory at run time: an unplanned input or output, or a view.
    """

    index: int
    """Its place in `Method.values`, which tells apart tensors that are otherwise alike."""
    dynamism: Dynamism
    allocation: Allocation | None
    data: ByteRange | None
    is_external: bool
    name: str
    """The fully qualified name, such as `linear.weight`; empty unless export recorded it."""
    device: Device
    requires_grad: bool
    torch_layout: int
    """The number of its `torch.layout`; 0 is strided."""

    @property
    def is_dynamic(self) -> bool:
        return self.dynamism is not Dynamism.STATIC

    @property
    def has_contents(self) -> bool:
        return self.is_external or self.data is not None

    @property
    def is_constant(self) -> bool:
        return self.has_contents and self.allocation is None


@dataclass(frozen=True, slots=True)
class IntList:
    """Refers to other values, since an element may be a size that is computed at run time."""

    indices: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class TensorList:
    indices: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class OptionalTensorList:
    indices: tuple[int | None, ...]


@dataclass(frozen=True, slots=True)
class DoubleList:
    items: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class BoolList:
    items: tuple[bool, ...]


Element: TypeAlias = bool | int | float | str | Tensor | None
Value: TypeAlias = Element | IntList | TensorList | OptionalTensorList | DoubleList | BoolList
Argument: TypeAlias = Element | tuple[Element, ...]
"""A value as it stands when the method is loaded, with a list replaced by its elements.

A number that is an input of the method, or that an instruction writes, is only a placeholder.
"""


@dataclass(frozen=True, slots=True)
class Delegate:
    """A part of the model that was compiled for another backend."""

    backend: str
    data: ByteRange
    compile_specs: tuple[tuple[str, ByteRange], ...]


@dataclass(frozen=True, slots=True)
class Scratch:
    """Planned memory that a delegate may use during one call."""

    allocation: Allocation
    size: int


@dataclass(frozen=True, slots=True)
class _Step:
    """The place of an instruction: `Method.chains[chain].instructions[index]`."""

    chain: int
    index: int


@dataclass(frozen=True, slots=True)
class KernelCall(_Step):
    """`stack` holds the value indices, return slot included; `arguments` holds their values."""

    operator: str
    stack: tuple[int, ...]
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class DelegateCall(_Step):
    delegate: Delegate
    stack: tuple[int, ...]
    arguments: tuple[Argument, ...]
    scratch: tuple[Scratch, ...]


@dataclass(frozen=True, slots=True)
class Move(_Step):
    """Makes the value `target` the same as the value `source`. A tensor is aliased, not copied."""

    source: int
    target: int


@dataclass(frozen=True, slots=True)
class JumpIfFalse(_Step):
    """Jumps if the value `condition` is false, or is a tensor with any false element.

    `destination` is an instruction of the same chain, or the chain's length to leave it.
    """

    condition: int
    destination: int


@dataclass(frozen=True, slots=True)
class Free(_Step):
    """Releases the memory of the tensor whose value index is `tensor`."""

    tensor: int


Instruction: TypeAlias = KernelCall | DelegateCall | Move | JumpIfFalse | Free


@dataclass(frozen=True, slots=True)
class Frame:
    """A line of the model's Python source."""

    filename: str
    line: int
    function: str
    source: str


@dataclass(frozen=True, slots=True)
class Chain:
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    instructions: tuple[Instruction, ...]
    stack_traces: tuple[tuple[Frame, ...], ...]
    """Empty unless export was asked for them."""


@dataclass(frozen=True, slots=True)
class Method:
    """An entry point. `inputs` and `outputs` are indices into `values`."""

    name: str
    values: tuple[Value, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    chains: tuple[Chain, ...]
    operators: tuple[str, ...]
    """As the runtime names them: `aten::add.out`, or `aten::sym_numel` for an empty overload."""
    delegates: tuple[Delegate, ...]
    planned_buffers: tuple[PlannedBuffer, ...]
    input_tree: str
    """How the Python arguments were flattened into `inputs`, in ExecuTorch's pytree encoding."""
    output_tree: str

    def instructions(self) -> Iterator[Instruction]:
        for chain in self.chains:
            yield from chain.instructions

    def kernel_calls(self) -> Iterator[KernelCall]:
        return (step for step in self.instructions() if isinstance(step, KernelCall))


@dataclass(frozen=True, slots=True)
class NamedData:
    """A blob that tensors and delegates look up by key. Only a `.ptd` records layouts."""

    data: ByteRange
    layout: TensorLayout | None


@dataclass(frozen=True, slots=True)
class FileStamp:
    """Finds a file again, and shows whether it has changed since it was read."""

    absolute_path: str
    size: int
    modified_ns: int


@dataclass(frozen=True, slots=True)
class ModelFile:
    path: str
    """As the user spelt it."""
    stamp: FileStamp = field(compare=False, repr=False)
    version: int
    segments: tuple[ByteRange, ...]
    named_data: Mapping[str, NamedData] = field(hash=False)


@dataclass(frozen=True, slots=True)
class DataFile(ModelFile):
    """A `.ptd` file."""


@dataclass(frozen=True, slots=True)
class Program(ModelFile):
    """A `.pte` file."""

    methods: tuple[Method, ...]
