"""How one instruction set runs one integer node."""

from __future__ import annotations

from dataclasses import dataclass, field

from edgekern.graph.node import Scratch
from edgekern.graph.values import Array


@dataclass(frozen=True, eq=False)
class Routine:
    """It becomes this call, where `kShape` is the node's record in kernels/model/integer/layers.h.

    struct Layer {
      static constexpr integer::Convolution kShape = {...};
      static constexpr int CONSTANT = ...;
    };
    integer::FUNCTION<Layer>(step, INPUT..., DATA..., [workspace,] out);
    """

    # For reports, as in "2x2 tiles".
    summary: str
    # Relative to kernels/model/integer/, as in "plain.h".
    header: str
    # As in "plain::convolution".
    function: str
    # Packed weights and tables, by parameter name. Each has the target's alignment.
    data: dict[str, Array] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)
    scratch: Scratch = field(default_factory=Scratch)
    # In assembly: the whole of `Layer::kInner`, a void(const void*, const int8_t*, int8_t*).
    inner: str = ""
    # Bytes for one thread to work in. Unlike scratch, they lie among the activations, and so cost
    # nothing at a step that has room to spare.
    workspace: int = 0
