"""The stages of compiling that only a model for a CUDA device has."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from edgekern._config import Options
from edgekern.deploy import library
from edgekern.emit.model.cuda.backend import CudaBackend
from edgekern.emit.model.cuda.kernels import cuda_source
from edgekern.emit.model.cuda.source import CudaSource
from edgekern.emit.model.cuda.streaming import StreamedCudaBackend
from edgekern.errors import LoweringException
from edgekern.graph.arena import Arena
from edgekern.graph.calls import Call
from edgekern.graph.crossing import runs_on_host, touches_data
from edgekern.graph.faults import blaming_node
from edgekern.graph.graph import Model
from edgekern.graph.node import Node, Scratch
from edgekern.graph.pipeline import PASSES
from edgekern.graph.placement import place
from edgekern.graph.printer import to_text
from edgekern.graph.target import Target
from edgekern.graph.values import Space
from edgekern.graph.verify import verify
from edgekern.model import Device

_WAY_ROUND = "--set disabled_passes=NAME may get round it"


def place_steps(model: Model, target: Target, dump: Callable[[str, str], None] | None) -> None:
    """The calls must be bound."""

    def has_device_kernel(node: Node) -> bool:
        if isinstance(node, Call):
            return bool(node.binding and node.binding.kernel.device is Device.CUDA)
        return cuda_source(node, target) is not None

    with blaming_node(
        LoweringException, "dividing the steps between GPU and CPU", model.path, _WAY_ROUND
    ):
        place(model, has_device_kernel)
        for graph in model.graphs():
            verify(graph)
    if dump:
        dump(f"{len(PASSES) + 1}_place", "\n".join(map(to_text, model.graphs())))


def scratch_needs(model: Model, target: Target, options: Options, space: Space) -> list[Scratch]:
    if space is Space.MAIN:
        return [Scratch(shared=source.scratch_bytes) for source in _sources(model, target).values()]
    # A context's scratch is the host's, even for a CUDA kernel.
    on_host = (node for node in model.nodes() if runs_on_host(node) or isinstance(node, Call))
    return [library.step_scratch(node, options, target) for node in on_host]


def cuda_backend(
    model: Model, target: Target, options: Options, arenas: Mapping[Space, Arena], is_observed: bool
) -> CudaBackend:
    """For a model whose steps are placed, and whose calls are bound."""
    arena, host_arena, sources = arenas[Space.MAIN], arenas[Space.HOST], _sources(model, target)
    # The runner could not look between the steps of a graph.
    uses_graphs = options.cuda_graphs and not is_observed
    kind = StreamedCudaBackend if target.is_streamed else CudaBackend
    return kind(model, target, arena, host_arena, sources, uses_graphs)


def _sources(model: Model, target: Target) -> dict[Node, CudaSource]:
    on_device = [node for node in model.nodes() if touches_data(node) and not runs_on_host(node)]
    with blaming_node(LoweringException, "writing a kernel", model.path, _WAY_ROUND):
        return {node: source for node in on_device if (source := cuda_source(node, target))}
