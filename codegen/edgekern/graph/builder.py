"""Makes the calls that a pass puts around its own nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from edgekern.graph.calls import Call
from edgekern.graph.node import Node, Origin
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor


@dataclass
class Builder:
    setting: Setting
    origins: tuple[Origin, ...]
    nodes: list[Node] = field(default_factory=list)

    def call(self, operator: str, output: Tensor, /, **arguments: Any) -> Tensor:
        route = self.setting.builtin[operator]
        call = Call(
            schema=route.function.func,
            arguments=arguments,
            binding=route.bindings[0],
            outputs=[output],
            origins=self.origins,
        )
        self.nodes.append(call)
        return output

    def view(self, tensor: Tensor, shape: Sequence[int], output: Tensor | None = None) -> Tensor:
        output = output or like(tensor, shape)
        return self.call("aten::view_copy.out", output, self=tensor, size=tuple(shape))

    def transpose(self, tensor: Tensor) -> Tensor:
        """Swaps the last two dimensions."""
        if tensor.data is not None:
            return Tensor.constant(f"{tensor.name}.T", tensor.data.swapaxes(-1, -2))
        dims = (*range(tensor.rank - 2), tensor.rank - 1, tensor.rank - 2)
        output = like(tensor, [tensor.shape[dim] for dim in dims])
        return self.call("aten::permute_copy.out", output, self=tensor, dims=dims)


def like(tensor: Tensor, shape: Sequence[int] | None = None) -> Tensor:
    """A new, dense tensor."""
    return Tensor.dense(f"{tensor.name}'", tensor.dtype, tensor.shape if shape is None else shape)
