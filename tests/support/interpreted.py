"""Runs a graph of loops and views with NumPy, in memory laid out as the passes have decided."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edgekern.graph.calls import Copy
from edgekern.graph.fused.evaluate import run_nest
from edgekern.graph.values import NUMPY_DTYPES
from edgekern.graph.view import View
from support.compiled import to_numpy


class _Memory(dict):
    def __missing__(self, tensor):
        if tensor.window:
            flat = as_strided(self[tensor.base], [tensor.base.numel], [tensor.dtype.itemsize])
        else:
            flat = np.full(tensor.numel, 77, NUMPY_DTYPES[tensor.dtype])
        strides = [stride * flat.itemsize for stride in tensor.strides]
        self[tensor] = as_strided(flat[tensor.offset :], tensor.shape, strides)
        if tensor.data is not None and not tensor.window:
            self[tensor][...] = tensor.data
        return self[tensor]


def interpret(method, inputs):
    memory = _Memory()
    for variable, value in zip(method.inputs, inputs, strict=True):
        memory[variable][...] = to_numpy(value)
    (graph,) = method.graphs()
    for node in graph.nodes:
        if isinstance(node, Copy):
            memory[node.output][...] = memory[node.source]
        elif not isinstance(node, View):
            for nest in node.nests:
                run_nest(nest, memory, memory[node.output])
    return [memory[variable] for variable in method.outputs]
