"""What a node on a CUDA device becomes: its kernels, and a host function that launches them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import singledispatch
from typing import ClassVar

from edgekern.emit.model.kernel import KernelSource
from edgekern.graph.node import Node
from edgekern.graph.target import Target


@dataclass(frozen=True)
class CudaSource(KernelSource):
    """The parts of this text, which nvcc compiles. Nodes whose parts are equal share it.

        namespace STEM_7 {
        DEFINITIONS                                       // __global__ and __device__ functions
        const char* set_up(const DeviceStep& step) {      // once, in NAME_init()
          STATE& state = ...;
          SET_UP
          return nullptr;
        }
        const char* run(const DeviceStep& step, const float* OPERAND, ..., float* OPERAND) {
          STATE& state = ...;
          BODY
          return nullptr;
        }
        }

    Both run on the host, see the names of edgekern::model (kernels/model/cuda/step.h), and fail by
    returning a message. The caller checks cudaGetLastError() after each.

    The body only puts work on `step.stream`. It must not wait, allocate or read device memory,
    since it may be captured into a CUDA graph, and then does not run again.

    Operands are device pointers, with 16-bit floats as uint16_t. Each base tensor, even a caller's
    input or output, starts at a multiple of PORT_ALIGNMENT, and all but those at a multiple of 256.
    A window is as aligned as its offset leaves it.
    """

    set_up: str = ""
    # A default-constructible type. Each instance of the model has one until it is released.
    state: str = ""
    # Device memory at `step.scratch`, such as cuBLASLt's workspace. It holds anything at first.
    scratch_bytes: int = 0
    # Whether it needs `step.cublas`, and so cuBLASLt's header and library.
    uses_cublas: bool = False

    step_type: ClassVar[str] = "DeviceStep"

    @property
    def text(self) -> tuple[str, ...]:
        return *super().text, self.set_up, self.state


# A method refuses an input or an output that is less aligned.
PORT_ALIGNMENT = 16


@singledispatch
def cuda_source(node: Node, target: Target) -> CudaSource | None:
    """None for a node that needs no function of its own. `kernels.py` imports all that register."""
    return None
