"""What a node becomes: the text of one C++ function, specialised for its shapes and the target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import singledispatch
from typing import ClassVar

from edgekern.graph.node import Node
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor


@dataclass(frozen=True)
class KernelSource:
    """The parts of this text. Nodes whose parts are equal share it, so keep names out of them.

        namespace STEM_7 {
        DEFINITIONS
        const char* run(const Step& step, const float* OPERAND, ..., float* OPERAND) {
          BODY
          return nullptr;
        }
        }

    The body may return a message instead, which fails the call. It is compiled for the target
    alone, and sees the names of edgekern::simd and edgekern::model (kernels/model/step.h).
    """

    stem: str
    # By parameter name. Each points to the tensor's first element, and is const unless the tensor
    # is an output of the node. Memory that the model owns has the target's `alignment`. The
    # caller's inputs and outputs, and windows, are aligned only for their elements.
    operands: dict[str, Tensor]
    body: str
    definitions: str = ""
    # Relative to kernels/.
    includes: tuple[str, ...] = ()
    # An inline function that other kernels may need too. It goes before all the namespaces, once.
    common: str = ""

    step_type: ClassVar[str] = "Step"

    @property
    def text(self) -> tuple[str, ...]:
        """The parts that are in its namespace."""
        return self.definitions, self.body


@singledispatch
def kernel_source(node: Node, target: Target) -> KernelSource | None:
    """None for a node that needs no function of its own. `kernels.py` imports all that register."""
    return None
