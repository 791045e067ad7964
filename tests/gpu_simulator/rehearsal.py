"""The GPU benchmarks' stage without a card. Our kernels and Triton's both run on the simulator.

PyTorch stays on the CPU, and the times mean nothing. It patches classes, so it needs a process of
its own.
"""

import os
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch

from edgekern.frontend.decorators import Kernel
from gpu_stage import Stage
from support.compiled import to_numpy
from support.gpu import Device
from support.triton_oracle import triton_environment

_SCALARS = {"i32": np.int32, "i64": np.int64, "u1": np.bool_, "fp32": np.float32}


class _SeemsOnGpu(torch.Tensor):
    is_cuda = True


class Rehearsal(Stage):
    is_rehearsal = True

    def __init__(self):
        super().__init__()
        self._device = Device()
        self._redirect_ours()
        self._redirect_triton()

    def place(self, value):
        return value

    def inputs(self, make, dtype):
        tensors = [x.to(dtype) if x is not None and x.is_floating_point() else x for x in make()]
        return [x if x is None else x.as_subclass(_SeemsOnGpu) for x in tensors]

    def compile(self, function):
        return function

    def captured(self, call, repeats):
        return lambda: None

    def device_seconds(self, replay):
        return 1.0

    latency_seconds = device_seconds

    def _on_copies(self, launch, arguments):
        """Calls `launch` with device arrays in place of the tensors, and copies them back."""
        arrays = [self._device.array(to_numpy(x)) if torch.is_tensor(x) else x for x in arguments]
        launch(*arrays)
        for tensor, array in zip(arguments, arrays, strict=True):
            if torch.is_tensor(tensor):
                tensor.view(torch.uint8).copy_(torch.from_numpy(array.numpy().view(np.uint8)))

    def _redirect_ours(self):
        launcher = Kernel.__getitem__

        def launch(kernel, grid, *arguments, **options):
            self._on_copies(partial(launcher(kernel, grid), **options), arguments)

        Kernel.__getitem__ = lambda kernel, grid: partial(launch, kernel, grid)

    def _redirect_triton(self):
        sys.path.append(triton_environment()["PYTHONPATH"])
        os.environ["TRITON_CACHE_DIR"] = os.environ["EDGEKERN_CACHE_DIR"] + "-triton"
        import triton

        target = triton.backends.compiler.GPUTarget("cuda", self._device.arch, 32)
        triton.runtime.driver.set_active(
            SimpleNamespace(
                get_current_device=lambda: 0,
                get_current_stream=lambda _: 0,
                get_current_target=lambda: target,
            )
        )

        def launch(kernel, grid, *arguments, **options):
            compiled = kernel.warmup(*arguments, grid=grid, **options)
            self._on_copies(partial(self._launch_compiled, compiled, grid), arguments)

        triton.JITFunction.__getitem__ = lambda kernel, grid: partial(launch, kernel, grid)

    def _launch_compiled(self, compiled, grid, *arguments):
        words = [*_words([*compiled.src.signature.values()], arguments), *[np.uint64(0)] * 2]
        threads, shared = 32 * compiled.metadata.num_warps, compiled.metadata.shared
        self._device.kernels(compiled.asm["ptx"])(
            compiled.name, grid, threads, *words, shared=shared
        )


def _words(kinds, arguments):
    """Triton leaves out constants, and spreads tuples."""
    for kind, argument in zip(kinds, arguments, strict=False):
        if isinstance(kind, tuple):
            yield from _words(kind, argument)
        elif kind != "constexpr":
            yield argument if kind.startswith("*") else _SCALARS[kind](argument)
