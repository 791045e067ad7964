"""Runs the CUDA kernels of traced functions, each tensor in an allocation of its own.

So a stray access or an unwritten element shows, which an arena would hide.
"""

import ctypes
from dataclasses import dataclass, field

import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import as_strided

from edgekern._resources import DATA_DIR
from edgekern.emit.model.cuda.kernels import cuda_source
from edgekern.emit.model.functions import Functions
from edgekern.emit.render import render
from edgekern.graph.values import NUMPY_DTYPES
from edgekern.graph.view import View
from support.compiled import to_numpy
from support.disassembly import WHEEL_FOLDERS
from support.traced import optimised, setting_for

FLAGS = (
    *(f"-I{DATA_DIR / 'kernels'}", f"-I{DATA_DIR / 'runtime/include'}", "-Werror=all-warnings"),
    # For cuBLASLt, where the toolkit lacks it.
    *(f"-Xcompiler=-idirafter,{folder / 'include'}" for folder in WHEEL_FOLDERS),
)
# In relative L2, against float64 on the same rounded numbers.
TOLERANCES = {torch.float32: 2e-6, torch.float16: 2e-3, torch.bfloat16: 1.5e-2}

_CALLER = """
#include <cublasLt.h>
using namespace edgekern::model;

struct Pointer {{
  void* address;
  template <typename T> operator T*() const {{ return static_cast<T*>(address); }}
}};

static const char* run(int function, const DeviceStep& step, const Pointer* p) {{
  using namespace compiled_steps;
  const char* failure = nullptr;
{cases}
  return failure;
}}

extern "C" const char* run_step(int function, char* scratch, const Pointer* operands) {{
  static FaultRecord* record = nullptr;
  static cublasLtHandle_t cublas = nullptr;
  if (!record) EDGEKERN_TRY_CUDA(cudaHostAlloc(&record, sizeof *record, cudaHostAllocMapped));
  if ({uses_cublas} && !cublas) EDGEKERN_TRY_CUBLAS(cublasLtCreate(&cublas));
  record->message = nullptr;
  KernelState state{{}};
  const DeviceStep step{{nullptr, scratch, cublas, 1, record, "", &state}};
  const char* failure = run(function, step, operands);
  EDGEKERN_TRY_CUDA(cudaGetLastError());
  EDGEKERN_TRY_CUDA(cudaDeviceSynchronize());
  if (state.object) state.destroy(state.object);
  return failure ? failure : record->message;
}}
"""


class StepError(Exception):
    pass


@dataclass
class Case:
    """function(*inputs, *constants). A tuple stands for random floats of that shape."""

    function: object
    inputs: list
    constants: list = field(default_factory=list)
    dtype: torch.dtype = torch.float32
    # Fields to set on each node that has them, after the passes: so any method can be tried.
    forced: dict = field(default_factory=dict)

    def __post_init__(self):
        generator = torch.Generator().manual_seed(0)

        def made(value):
            value = torch.randn(value, generator=generator) if isinstance(value, tuple) else value
            return value.to(self.dtype) if value.dtype is torch.float32 else value

        self.inputs, self.constants = [*map(made, self.inputs)], [*map(made, self.constants)]

    def method(self, setting):
        method = optimised(self.function, self.inputs, self.constants, setting)
        for node in nodes_of(method):
            vars(node).update({k: v for k, v in self.forced.items() if vars(node).get(k)})
        return method

    def expected(self):
        wide = (t.double() if t.is_floating_point() else t for t in (*self.inputs, *self.constants))
        return [*map(to_numpy, torch.utils._pytree.tree_leaves(self.function(*wide)))]


def nodes_of(method):
    return [node for node in method.parts[0].nodes if not isinstance(node, View)]


def put(cache, places, values):
    return torch.ops.aten.index_put(cache, [None, places], values)


def on_image(function):
    """Its first argument and its result lie channels-last."""
    return lambda x, *rest: function(x.permute(0, 3, 1, 2), *rest).permute(0, 2, 3, 1)


def convolution(after=lambda y: y, **options):
    return on_image(lambda x, *weights: after(F.conv2d(x, *weights, **options)))


class Steps:
    """The kernels of several cases, in one file."""

    def __init__(self, cases, folder):
        setting, functions = setting_for("cuda"), Functions()
        self.cases = cases
        self.methods = {name: case.method(setting) for name, case in cases.items()}
        nodes = [node for method in self.methods.values() for node in nodes_of(method)]
        self._sources = {node: cuda_source(node, setting.target) for node in nodes}
        assert not [node.kernel for node, source in self._sources.items() if not source]
        self._functions = {node: functions.add(node, self._sources[node]) for node in nodes}
        self._all = functions.all()
        self.file = folder / "steps.cu"
        self.file.write_text(self._text())

    def _text(self):
        set_ups = [f for f in self._all if f.source.set_up]
        values = {
            "comment": str,
            "source": "",
            "name": "steps",
            "states": dict.fromkeys(set_ups, 0),
        }
        kernels = render("model/cuda/kernels.cu", functions=self._all, set_ups=set_ups, **values)
        cases = []
        for number, each in enumerate(self._all):
            pointers = "".join(f", p[{i}]" for i in range(len(each.source.operands)))
            ready = f" && !(failure = {each.name}::set_up(step))" * (each in set_ups)
            cases.append(
                f"  if (function == {number}{ready}) return {each.name}::run(step{pointers});"
            )
        uses_cublas = int(any(each.source.uses_cublas for each in self._all))
        return kernels + _CALLER.format(cases="\n".join(cases), uses_cublas=uses_cublas)

    def build(self, gpu):
        flags = [*FLAGS]
        if not gpu.simulated:
            flags += [f"-Xlinker=-L{f / 'lib'},-rpath={f / 'lib'}" for f in WHEEL_FOLDERS]
            flags += ["-Xlinker=-l:libcublasLt.so.13"]
        self._gpu = gpu
        self._library = ctypes.CDLL(gpu.build(self.file.with_suffix(".so"), self.file, *flags))
        self._library.run_step.restype = ctypes.c_char_p
        return self

    def kernels(self, name):
        return [node.kernel for node in nodes_of(self.methods[name])]

    def namespaces(self, name):
        return [self._functions[node].name for node in nodes_of(self.methods[name])]

    def body(self, name):
        return "".join(self._sources[node].body for node in nodes_of(self.methods[name]))

    def run(self, name, *inputs):
        method, memory = self.methods[name], _Memory(self._gpu)
        for variable, value in zip(method.inputs, inputs or self.cases[name].inputs, strict=True):
            memory[variable] = self._gpu.array(to_numpy(value))
        for node in nodes_of(method):
            for old, new in node.updated():
                memory[new.base] = self._gpu.array(memory[old.base].numpy())
            source = self._sources[node]
            operands = [memory.pointer(tensor) for tensor in source.operands.values()]
            pointers = (ctypes.c_void_p * len(operands))(*operands)
            scratch = self._gpu.empty(source.scratch_bytes, np.uint8)
            number = self._all.index(self._functions[node])
            if failure := self._library.run_step(number, scratch, pointers):
                self._gpu.synchronize()
                raise StepError(failure.decode())
        return [memory[out].numpy().reshape(out.shape) for out in method.outputs]

    def check(self, name):
        case = self.cases[name]
        for ours, theirs in zip(self.run(name), case.expected(), strict=True):
            ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
            finite = np.isfinite(theirs)
            np.testing.assert_array_equal(ours[~finite], theirs[~finite])
            distance = np.linalg.norm(ours[finite] - theirs[finite])
            assert distance <= TOLERANCES[case.dtype] * np.linalg.norm(theirs[finite])


class _Memory(dict):
    def __init__(self, gpu):
        self._gpu = gpu

    def __missing__(self, base):
        flat = np.full(base.nbytes, 0xFF, np.uint8).view(NUMPY_DTYPES[base.dtype])
        if base.data is not None:
            as_strided(flat, base.shape, [n * flat.itemsize for n in base.strides])[...] = base.data
        self[base] = self._gpu.array(flat)
        return self[base]

    def pointer(self, tensor):
        return self[tensor.base].pointer + tensor.offset * tensor.dtype.itemsize
