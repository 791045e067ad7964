"""Writes what eager PyTorch does as a `.pte`, in milliseconds where an export takes seconds.

Each operator that a function dispatches becomes its out variant, and none is decomposed. Tensors
that the function closes over become constants.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from support.programs import encode_program, program_tables, tensor

_RENAMED = {"_unsafe_view": "view_copy", "_reshape_alias": "view_copy"}
_ABOUT_THE_OUTPUT = {"dtype", "layout", "device", "pin_memory", "memory_format"}


@dataclass
class Recording:
    inputs: tuple
    # Eager PyTorch's outputs.
    expected: list
    calls: list
    constants: dict
    ends: dict

    @property
    def operators(self):
        return {operator for operator, _ in self.calls}


def record(function, *inputs):
    recorder = _Recorder()
    ends = {"inputs": [*map(recorder.define, inputs)]}
    with torch.no_grad(), recorder:
        expected = tree_leaves(function(*inputs))
    ends["outputs"] = [*map(recorder.read, expected)]
    return Recording(inputs, expected, recorder.calls, recorder.constants, ends)


def record_program(path, methods):
    """Takes `{method name: (module, example inputs)}`, as `export_program` does."""
    recordings = {name: record(module, *inputs) for name, (module, inputs) in methods.items()}
    return write_recordings(path, recordings)


def write_recordings(path, recordings):
    """Each becomes the method of its name."""
    plans, offsets, data = [], [0], b""
    for name, each in recordings.items():
        count = len(each.ends["inputs"])
        inputs = [*each.ends["inputs"], *each.constants]
        tables = program_tables({name: each.calls}, inputs=inputs, outputs=each.ends["outputs"])
        (plan,) = tables["execution_plan"]
        for index, constant in zip(plan["inputs"][count:], each.constants.values(), strict=True):
            fields = plan["values"][index]["val"]
            del fields["allocation_info"]
            fields["data_buffer_idx"] = len(offsets)
            offsets.append(len(data))
            data += constant.contiguous().flatten().view(torch.uint8).numpy().tobytes()
            data += bytes(-len(data) % 16)
        plans.append({**plan, "inputs": plan["inputs"][:count]})
    tables["execution_plan"], tables["constant_segment"]["offsets"] = plans, offsets
    tables["segments"][0]["size"] = len(data)
    Path(path).write_bytes(encode_program(tables, data))
    return path


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.constants = [], {}
        # By id, with the tensor itself, which keeps that id from being used again.
        self._values = {}

    def define(self, value):
        planned = tensor(str(value.dtype).removeprefix("torch."), value.shape)
        self._values[id(value)] = (planned, value)
        return planned

    def read(self, value):
        if not torch.is_tensor(value):
            return int(tensor(str(value)[6:]).dtype) if isinstance(value, torch.dtype) else value
        if id(value) not in self._values:
            self.constants[self.define(value)] = value.clone()
        return self._values[id(value)][0]

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        given = dict(zip((a.name for a in function._schema.arguments), arguments, strict=False))
        given |= keywords or {}
        given.pop("memory_format", None)
        # Other namespaces' out variants are not loaded, but only add `out`.
        is_aten, stack = function.namespace == "aten", []
        schema = _out_variant(function) if is_aten else function._schema
        for argument in (a for a in schema.arguments if not a.is_out):
            value = given.get(argument.name, argument.default_value)
            if str(argument.type) == "Tensor" and not torch.is_tensor(value):
                value = torch.tensor(value)
            stack.append(tree_map(self.read, value))
        result = function(*arguments, **(keywords or {}))
        outs = tree_map(self.define, result)
        stack += outs if isinstance(outs, tuple) else [outs]
        overload = schema.overload_name if is_aten else "out"
        self.calls.append((f"{schema.name}.{overload}", (*stack, outs)))
        return result


@cache
def _out_variant(function):
    def signature(schema):
        own = (a for a in schema.arguments if not a.is_out and a.name not in _ABOUT_THE_OUTPUT)
        return [(a.name, str(a.type)) for a in own]

    name = function.overloadpacket.__name__
    name = _RENAMED.get(name, f"{name}_copy" if function.is_view else name.removesuffix("_"))
    packet = getattr(torch.ops.aten, name)
    schemas = (getattr(packet, overload)._schema for overload in packet.overloads())
    wanted = signature(function._schema)
    return next(s for s in schemas if s.arguments[-1].is_out and signature(s) == wanted)
