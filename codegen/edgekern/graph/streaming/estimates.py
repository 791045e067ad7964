"""How long each step and each transfer takes: as a profile measured it, or from a rough model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod

from edgekern._config import Options
from edgekern.graph.attention import Attention
from edgekern.graph.calls import Call, Prim, Resize
from edgekern.graph.crossing import is_on_host, tensors_of
from edgekern.graph.fused import terms
from edgekern.graph.fused.loop import Loop
from edgekern.graph.graph import Model
from edgekern.graph.integer.nodes import IntegerConvolution
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node, Origin
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor, Value
from edgekern.graph.view import View
from edgekern.graph.windowed.chain import Chain
from edgekern.graph.windowed.nodes import Convolution, Windowed

_FREE = frozenset({Start, StartRows, Wait, View, Prim, Resize})
# Library products: the arguments whose last size is the depth of a sum.
_LEFT_OPERANDS = {"mm": "self", "bmm": "self", "addmm": "mat1", "linear": "input"}


@dataclass(frozen=True)
class _Machine:
    """Rates are for one second, and delays are in seconds.

    The processor is taken at its peak, since too short a time only makes a start move further.
    """

    multiply_adds: float
    # That a step reads and writes.
    bytes: float
    step_delay: float
    transfer_bytes: float
    transfer_delay: float
    # For each row of a table.
    row_delay: float


def _processor(target: Target, threads: int) -> _Machine:
    if target.board:
        return _Machine(5e7 * target.lanes, 4e8, 1e-6, 32 << 20, 2e-6, 2e-6)
    return _Machine(6e9 * target.lanes * threads, 1e11 * threads, 1e-7, 1 << 30, 5e-6, 1e-6)


def _main(target: Target, threads: int) -> _Machine:
    if not target.gpu:
        return _processor(target, threads)
    count = target.gpu.multiprocessors
    return _Machine(6e10 * count, 1e10 * count, 4e-6, 8 << 30, 5e-6, 1e-7)


def step_key(node: Node) -> str:
    """Equal for steps that should take equally long, whether or not their weights stream."""

    def typed(values: list[Value]) -> str:
        return " ".join(f"{v.dtype.name}{list(v.shape)}" for v in values if isinstance(v, Tensor))

    calls = "+".join(origin.short_name for origin in node.origins)
    return f"{node.kernel} ({calls}) {typed(node.reads())} -> {typed(node.outputs)}"


class Estimates:
    def __init__(
        self, target: Target, options: Options, measured: Mapping[str, float], whole: Model
    ) -> None:
        """`whole` is the model as a profile would have seen it: without tiles or transfers."""
        self._main = _main(target, options.stream_threads)
        self._host = _processor(target, options.stream_threads)
        if options.transfer_rate:
            self._main = replace(self._main, transfer_bytes=options.transfer_rate)
        # By first output, which a node shares with its copy that reads buffers.
        self._known: dict[Value, float] = {}
        # By how much the model is off for the step that serves some calls. Its tiles share that.
        self._corrections: dict[tuple[Origin, ...], float] = {}
        self._measured = measured if options.stream_estimates == "measured" else {}
        for node in whole.nodes() if self._measured else ():
            seconds = self._measured.get(step_key(node))
            if seconds is not None and node.origins and type(node) not in _FREE:
                self._corrections[node.origins] = seconds / self._modelled(node)

    @property
    def is_measured(self) -> bool:
        return bool(self._corrections)

    def step(self, node: Node) -> float:
        """The seconds for which it keeps the processor busy."""
        if type(node) in _FREE or not node.outputs:
            return 0.0
        if (output := node.outputs[0]) not in self._known:
            seconds = self._measured.get(step_key(node)) if self._measured else None
            if seconds is None:
                seconds = self._modelled(node) * self._corrections.get(node.origins, 1.0)
            self._known[output] = seconds
        return self._known[output]

    def transfer(self, start: Start) -> float:
        """In seconds, once it has its turn."""
        machine, rows = self._main, start.indices.numel if isinstance(start, StartRows) else 0
        delay = machine.transfer_delay + rows * machine.row_delay
        return delay + start.output.nbytes / machine.transfer_bytes

    def _modelled(self, node: Node) -> float:
        tensors = tensors_of(node)
        machine = self._host if any(map(is_on_host, tensors)) else self._main
        touched = sum(tensor.nbytes for tensor in tensors)
        if isinstance(node, Loop):
            # A gather reads little of its table.
            touched = min(touched, 8 * sum(nest.volume for nest in node.nests))
        return machine.step_delay + _work(node) / machine.multiply_adds + touched / machine.bytes


def _work(node: Node) -> float:
    """In multiply-adds of floats, or what takes as long."""
    match node:
        case Matmul():
            return node.output.numel * (node.depth + node.epilogue_cost)
        case Windowed():
            g = node.geometry
            channels = g.inputs // g.groups if isinstance(node, Convolution) else 1
            return node.output.numel * (g.taps * channels + node.epilogue_cost)
        case Chain():
            return sum(map(_work, node.stages))
        case IntegerConvolution():
            return node.output.numel * node.depth / 2
        case Attention():
            return 2 * prod(node.queries.shape) * node.keys.shape[-2]
        case Loop():
            return sum(nest.volume * terms.cost(nest.value) for nest in node.nests)
        case Call() if node.is_standard:
            name, arguments = node.schema.name.name, node.arguments
            if name == "convolution":
                return float(node.output.numel * prod(arguments["weight"].shape[1:]))
            if name in _LEFT_OPERANDS:
                return float(node.output.numel * prod(arguments[_LEFT_OPERANDS[name]].shape[-1:]))
    return 0
