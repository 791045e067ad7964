"""Makes `.pte` and `.ptd` files for tests: synthetic ones in milliseconds, or by a real export.

    x, out = tensor("Float", (2, 3)), tensor("Float", (2, 3))
    write_program(tmp_path / "add.pte", [call("aten::add.out", x, x, 1, out)])

Synthetic files are encoded by the `flatc` and the schemas in ExecuTorch's wheel, so they owe
nothing to our reader. Only `export_program` imports torch.
"""

import importlib.util
import json
import math
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from edgekern.model import ScalarType

CHANNELS_LAST = (0, 2, 3, 1)

_ALIGNMENT = 16
_SCALARS = {
    bool: ("Bool", "bool_val"),
    int: ("Int", "int_val"),
    float: ("Double", "double_val"),
    str: ("String", "string_val"),
}


def executorch_dir():
    """The installed wheel's folder, found without importing it."""
    return Path(next(iter(importlib.util.find_spec("executorch").submodule_search_locations)))


@dataclass(frozen=True, eq=False)
class PlannedTensor:
    """One value of the method, however many calls it is passed to."""

    dtype: ScalarType
    sizes: tuple
    dim_order: tuple
    dynamic: bool


@dataclass(frozen=True, eq=False)
class Constant(PlannedTensor):
    data: bytes


@dataclass(frozen=True)
class Backend:
    """Stands in place of an operator's name, to make a delegate call."""

    name: str


def tensor(dtype="Float", sizes=(2, 3), dim_order=None, *, dynamic=False):
    dtype = ScalarType.parse(dtype) if isinstance(dtype, str) else dtype
    dim_order = range(len(sizes)) if dim_order is None else dim_order
    return PlannedTensor(dtype, tuple(sizes), tuple(dim_order), dynamic)


def call(operator, *arguments, outs=1):
    """A call whose last `outs` arguments are outputs, with the return slot that export adds.

    For any other stack, write the pair `(operator, stack)` itself.
    """
    return operator, (*arguments, arguments[-1] if outs == 1 else list(arguments[-outs:]))


def delegate_call(backend, *arguments):
    """A call to a delegate with an empty blob, which no real backend will accept."""
    return Backend(backend), arguments


def write_program(path, calls, *, inputs=(), outputs=()):
    """Writes a program that the real runtime can load, and returns its path.

    `calls` is a list for the method `forward`, or a dict of lists by method name. An argument is
    None, a bool, int, float or str, a `tensor()`, or a list of those; an empty list holds ints.
    """
    Path(path).write_bytes(encode_program(program_tables(calls, inputs=inputs, outputs=outputs)))
    return path


def program_tables(calls, *, inputs=(), outputs=(), segment=b""):
    """What `write_program` encodes, as flatc's JSON, for a test that wants to alter it first.

    The data of each `Constant` is added to `segment`, which must then be a bytearray.
    """
    methods = calls if isinstance(calls, dict) else {"forward": calls}
    offsets = [0]
    plans = [_Plan(segment, offsets).build(*method, inputs, outputs) for method in methods.items()]
    return {
        "execution_plan": plans,
        "backend_delegate_data": [{"data": []}],
        "segments": [{"offset": 0, "size": len(segment)}],
        "constant_segment": {"segment_index": 0, "offsets": offsets},
    }


def encode_program(tables, segment_data=b"", *, schema=None):
    """The bytes of a `.pte`. `schema` is text to use in place of the wheel's `program.fbs`."""
    body = _flatc(tables, executorch_dir() / "schema/program.fbs", schema)
    return with_segment(body, segment_data)


def with_segment(body, segment_data):
    if not segment_data:
        return body
    end = 32 + len(body)
    header = struct.pack("<4sI3Q", b"eh00", 32, end, _aligned(end), len(segment_data))
    return _with_header(body, header) + segment_data


def encode_data(tables, segment_data):
    """The bytes of a `.ptd`."""
    body = _flatc(tables, executorch_dir() / "extension/flat_tensor/serialize/flat_tensor.fbs")
    base = _aligned(48 + len(body))
    header = struct.pack("<4sI4Q8x", b"FH01", 40, 48, len(body), base, len(segment_data))
    return _with_header(body, header) + segment_data


def export_program(path, methods, *, dynamic_shapes=None, partitioner=None, getters=None, **config):
    """Exports `{method name: (module, example inputs)}`, and returns the path. Takes seconds.

    A third item gives one method its own dynamic shapes.
    `config` is for `ExecutorchBackendConfig`. Any `.ptd` files are written beside the program.
    """
    import torch
    from executorch import exir

    graphs = {
        name: torch.export.export(module.eval(), inputs, dynamic_shapes=(*own, dynamic_shapes)[0])
        for name, (module, inputs, *own) in methods.items()
    }
    edge = exir.to_edge_transform_and_lower(
        graphs,
        partitioner=partitioner and [partitioner],
        constant_methods=getters,
        compile_config=exir.EdgeCompileConfig(_check_ir_validity=False),
    )
    program = edge.to_executorch(exir.ExecutorchBackendConfig(**config))
    Path(path).write_bytes(program.buffer)
    program.write_tensor_data_to_file(str(Path(path).parent))
    return path


class _Plan:
    """Builds one method, giving each tensor its own place in one planned buffer."""

    def __init__(self, segment, offsets):
        self.segment, self.offsets = segment, offsets
        self.values = []
        self.tensors = {}
        self.operators = {}
        self.backends = {}
        self.planned_bytes = 0

    def build(self, name, calls, inputs, outputs):
        instructions = [self._instruction(*pair) for pair in calls]
        ends = {"inputs": self._indices(inputs), "outputs": self._indices(outputs)}
        names = (operator.partition(".") for operator in self.operators)
        return {
            "name": name,
            "values": self.values,
            **ends,
            "chains": [{"inputs": [], "outputs": [], "instructions": instructions}],
            "operators": [{"name": name, "overload": overload} for name, _, overload in names],
            "delegates": [
                {"id": backend.name, "processed": {}, "compile_specs": []}
                for backend in self.backends
            ],
            "non_const_buffer_sizes": [0, max(self.planned_bytes, _ALIGNMENT)],
        }

    def _instruction(self, callee, stack):
        kind, field, known = ("KernelCall", "op_index", self.operators)
        if isinstance(callee, Backend):
            kind, field, known = ("DelegateCall", "delegate_index", self.backends)
        fields = {field: known.setdefault(callee, len(known)), "args": self._indices(stack)}
        return {"instr_args_type": kind, "instr_args": fields}

    def _indices(self, values):
        return [self._index(value) for value in values]

    def _index(self, value):
        if value is None:
            return self._add("Null", {})
        if isinstance(value, PlannedTensor):
            if value not in self.tensors:
                self.tensors[value] = self._add("Tensor", self._tensor(value))
            return self.tensors[value]
        if isinstance(value, list | tuple):
            kind, items = self._list(value)
            return self._add(kind, {"items": items})
        kind, field = next(names for type_, names in _SCALARS.items() if isinstance(value, type_))
        return self._add(kind, {field: value})

    def _add(self, kind, fields):
        self.values.append({"val_type": kind, "val": fields})
        return len(self.values) - 1

    def _list(self, items):
        kinds = set(map(type, items))
        if type(None) in kinds:
            indices = [-1 if item is None else self._index(item) for item in items]
            return "OptionalTensorList", indices
        if kinds in ({bool}, {float}):
            return "BoolList" if bool in kinds else "DoubleList", list(items)
        return "TensorList" if PlannedTensor in kinds else "IntList", self._indices(items)

    def _tensor(self, value):
        return {
            "scalar_type": int(value.dtype),
            "sizes": list(value.sizes),
            "dim_order": list(value.dim_order),
            "shape_dynamism": int(value.dynamic),
            **(self._stored(value) if isinstance(value, Constant) else self._planned(value)),
        }

    def _stored(self, value):
        self.offsets.append(len(self.segment))
        self.segment += value.data.ljust(_aligned(len(value.data)), b"\0")
        return {"data_buffer_idx": len(self.offsets) - 1}

    def _planned(self, value):
        offset = self.planned_bytes
        self.planned_bytes += _aligned(math.prod(value.sizes) * value.dtype.itemsize)
        high, low = divmod(offset, 2**32)
        place = {"memory_id": 1, "memory_offset_low": low, "memory_offset_high": high}
        return {"allocation_info": place}


def _aligned(size):
    return size + -size % _ALIGNMENT


def _with_header(body, header):
    """Inserts a header after the identifier, and pads the result to where the segments start."""
    (root,) = struct.unpack_from("<I", body)
    data = struct.pack("<I", root + len(header)) + body[4:8] + header + body[8:]
    return data.ljust(_aligned(len(data)), b"\0")


def _flatc(tables, schema_path, schema_text=None):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "schema.fbs").write_text(schema_text or schema_path.read_text())
        (folder / "file.json").write_text(json.dumps(tables))
        flatc = executorch_dir() / "data/bin/flatc"
        command = [flatc, "--binary", "-I", schema_path.parent, "schema.fbs", "file.json"]
        subprocess.run(command, cwd=folder, check=True)
        return next(folder.glob("file.pt?")).read_bytes()
