"""Writes a `.pte` from the calls that modules make when they run, in milliseconds.

A real export takes a second for each method. This decomposes nothing that eager PyTorch does not.
"""

from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from edgekern.model import ScalarType
from support.programs import call, encode_program, program_tables, tensor

# The others are named NAME.out.
_OUT_VARIANTS = {
    **{f"aten::{name}": f"aten::{name}_copy.out" for name in ("view", "t", "permute")},
    "aten::_unsafe_view": "aten::view_copy.out",
    "aten::slice": "aten::slice_copy.Tensor_out",
}


def record_program(path, methods):
    """Takes `{method name: (module, example inputs)}`, and returns the path."""
    constants, plans = [], []
    for name, (module, inputs) in methods.items():
        with torch.no_grad(), _Recorder(inputs) as recorder:
            outputs = tree_leaves(module(*inputs))
        ends = {"inputs": recorder.values(inputs), "outputs": recorder.values(outputs)}
        tables = program_tables({name: recorder.calls}, **ends, constants=constants)
        plans += tables["execution_plan"]
    tables |= {"execution_plan": plans, "constant_segment": {}}
    tables["constant_buffer"] = [{"storage": list(data)} for data in (b"", *constants)]
    Path(path).write_bytes(encode_program(tables))
    return path


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs):
        super().__init__()
        self.calls = []
        self._values = {each: _value(each) for each in inputs}

    def values(self, held):
        """A tensor that is neither an input nor a result is a constant."""
        held = tree_map_only(torch.dtype, lambda dtype: int(_dtype(dtype)), held)
        return tree_map_only(torch.Tensor, self._known, held)

    def _known(self, each):
        return self._values.get(each) or _value(each, data=each.detach().numpy().tobytes())

    def __torch_dispatch__(self, function, types, positional=(), named=None):
        schema, named = function._schema, named or {}
        rest = [named.get(a.name, a.default_value) for a in schema.arguments[len(positional) :]]
        arguments = self.values([*positional, *rest])
        result = function(*positional, **named)
        outputs = {each: _value(each) for each in tree_leaves(result)}
        self._values |= outputs
        operator = _OUT_VARIANTS.get(schema.name, f"{schema.name}.out")
        self.calls.append(call(operator, *arguments, *outputs.values(), outs=len(outputs)))
        return result


def _dtype(dtype):
    return ScalarType.parse(str(dtype).removeprefix("torch."))


def _value(like, data=None):
    return tensor(_dtype(like.dtype), like.shape, data=data)
