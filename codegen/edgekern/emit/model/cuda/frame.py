"""Where each value of one method is, when some are on a device and some on the host."""

from __future__ import annotations

from collections.abc import Mapping

from edgekern.emit.model import literals
from edgekern.emit.model.constants import Lists, Weights
from edgekern.emit.model.frame import Frame
from edgekern.graph.crossing import is_on_host
from edgekern.graph.values import Tensor


class CudaFrame(Frame):
    def __init__(
        self,
        ports: Mapping[Tensor, str],
        offsets: Mapping[Tensor, int],
        weights: Weights,
        host_weights: Weights,
        lists: Lists,
    ) -> None:
        """Each offset is in the arena of its tensor's own space."""
        super().__init__(ports, offsets, weights, lists)
        self._host_weights = host_weights

    def pointer(self, tensor: Tensor) -> str:
        if not is_on_host(tensor):
            return super().pointer(tensor)
        element, base = literals.c_type(tensor.dtype), tensor.base
        offset = tensor.offset * tensor.dtype.itemsize
        if base.data is not None:
            return f"at<{element}>(host_weights, {self._host_weights.offset(base) + offset})"
        return f"at<{element}>(host_arena, {self._offsets[base] + offset})"

    def tensor(self, tensor: Tensor, is_written: bool = False) -> str:
        view = super().tensor(tensor, is_written)
        return view if is_on_host(tensor) else f"{view}.on(Device::CUDA)"
