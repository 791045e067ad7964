"""Compiles, builds and calls a model, as `edgekern run` does."""

import numpy as np
import torch

from edgekern._config import read_options
from edgekern._report import Report
from edgekern.deploy.build import build_model
from edgekern.deploy.card import for_this_card
from edgekern.deploy.compiler import compile_model
from edgekern.deploy.execute import execute
from edgekern.deploy.job import Job
from edgekern.deploy.protocol import Invocation
from edgekern.deploy.targets import find_target, runs_here
from edgekern.graph.values import NUMPY_DTYPES
from edgekern.model import ScalarType
from support.tools import require_tool

PACKAGES = {
    "aarch64-linux-gnu-g++": "g++-aarch64-linux-gnu",
    "arm-none-eabi-g++": "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev",
    "riscv64-unknown-elf-g++": "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    "qemu-aarch64": "qemu-user",
    "qemu-system-riscv32": "qemu-system-misc",
}


class Function(torch.nn.Module):
    """Makes a function exportable. `parts` become its submodules and parameters."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self.function(*inputs)


def compiled(path, target="host", *settings, name="model", **job):
    """`settings` are as after --set. Needs no C++ compiler."""
    return compile_model(_job(path, target, *settings, name=name, **job), Report(), print)


def _job(path, target, *settings, name="model", **job):
    return Job(str(path), name, find_target(target, Report()), read_options(settings), **job)


class Program:
    """One build of a model. CXX and CXXFLAGS apply. For "cuda", ask for the fixture `gpu` first."""

    def __init__(self, path, target="host", *settings, **job):
        self.compiled = compile_model(
            for_this_card(_job(path, target, *settings, **job)), Report(), print
        )
        require_tools_for(self.compiled.job.target)
        self.built = build_model(self.compiled, lambda _: None)
        self.methods = {method.name: method for method in self.compiled.model.methods}

    def nodes(self, method="forward"):
        return [node for graph in self.methods[method].graphs() for node in graph.nodes]

    def call(self, method, *inputs, threads=1):
        return self.calls([(method, inputs)], threads=threads)[0]

    def calls(self, calls, threads=1):
        """The outputs of each (method, inputs), called in order on one instance."""
        made = [Invocation(self.methods[m], [*map(to_numpy, inputs)]) for m, inputs in calls]
        return execute(self.built, made, threads=threads).outputs


def require_tools_for(target):
    if not runs_here(target):
        for name in (target.cross_compiler, *target.emulator[:1]):
            require_tool(name, PACKAGES.get(name, name))


def to_numpy(value):
    if not torch.is_tensor(value):
        return value
    if value.dtype == torch.bfloat16:
        return value.detach().float().numpy().astype(NUMPY_DTYPES[ScalarType.BFloat16])
    return value.detach().numpy()


def assert_close(outputs, expected, tolerance=1e-4):
    """Each output has eager PyTorch's shape and dtype, and is within `tolerance` in relative L2."""
    leaves = torch.utils._pytree.tree_leaves(expected)
    for ours, theirs in zip(outputs, map(to_numpy, leaves), strict=True):
        if not isinstance(theirs, np.ndarray):
            assert ours == theirs
            continue
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
        finite = np.isfinite(theirs)
        np.testing.assert_array_equal(ours[~finite], theirs[~finite])
        distance = np.linalg.norm(ours[finite] - theirs[finite])
        assert distance <= tolerance * np.linalg.norm(theirs[finite])
