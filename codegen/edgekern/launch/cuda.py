"""A launch on the GPU that holds its arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Set

from edgekern.emit.tile.cuda.interface import CudaKernel, CudaOptions, Facts
from edgekern.emit.tile.cuda.kernel import render_cuda_kernel
from edgekern.emit.tile.interface import Options
from edgekern.errors import Diagnostic, LaunchError
from edgekern.ir.ops import Module
from edgekern.launch.gpu_arrays import stream_for
from edgekern.launch.library import INCLUDE_DIRS, PROGRAM, Library
from edgekern.launch.signature import Signature
from edgekern.toolchain.cache import Cache
from edgekern.toolchain.cuda import find_toolkit
from edgekern.toolchain.cuda_runtime import OLDEST_ARCHITECTURE, runtime
from edgekern.toolchain.library import Build

_FLAGS = ("-O2", "-cudart=shared", "--expt-relaxed-constexpr", "-Xcompiler=-fvisibility=hidden")


class CudaLibrary(Library):
    kernel: CudaKernel
    suffix = ".cu"
    includes = "#include <cuda/tile/ops.h>\n#include <cuda_entry.h>\n"

    def __init__(
        self,
        module: Module,
        back_end: Options,
        signature: Signature,
        multiples_of_16: Set[int],
        not_negative: Set[int],
    ) -> None:
        assert signature.gpu is not None
        self._gpu, self._options = signature.gpu, signature.options
        aligned = (p for p, (_, kind) in enumerate(signature.parameters) if kind.is_aligned)
        options = CudaOptions(
            **vars(back_end),
            num_warps=signature.num_warps,
            num_stages=signature.num_stages,
            facts=Facts(
                frozenset({*aligned, *multiples_of_16}), not_negative=frozenset(not_negative)
            ),
        )
        self.kernel = render_cuda_kernel(module, PROGRAM, options)

    def place(self, arguments: Mapping[str, object]) -> tuple[int, int]:
        return self._gpu, stream_for(arguments.values(), self._gpu)

    def _need(self, prints: bool) -> str:
        return f"/*waits=*/{str(prints).lower()}"

    def _build(self, source: str) -> ctypes.CDLL:
        toolkit, arch = find_toolkit(self._options), runtime().architecture(self._gpu)
        if arch < OLDEST_ARCHITECTURE:
            message = f"GPU {self._gpu} is sm_{arch}, and kernels need sm_{OLDEST_ARCHITECTURE}"
            raise LaunchError(Diagnostic(f"{message} or newer"))
        # Only sm_90a has Hopper's own tensor-core instructions.
        name = "90a" if arch == 90 else arch
        code = f"-gencode=arch=compute_{name},code=[sm_{name},compute_{name}]"
        return Build(toolkit, Cache(self._options), (*_FLAGS, code), INCLUDE_DIRS).load(source)
