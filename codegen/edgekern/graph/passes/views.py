"""Does without copies: the copy becomes a window on its source, or the source a window on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import address
from edgekern.graph.fused.epilogue import WithEpilogue
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest, covers_once, strides_for
from edgekern.graph.graph import Graph, Result
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor, Window
from edgekern.graph.view import View


def make_views(graph: Graph, setting: Setting) -> None:
    copies = _Copies(graph, setting.is_frugal)
    loops = [node for node in graph.nodes if isinstance(node, Loop)]
    # A tensor can move only while there is no window on it. So an outer concatenation comes before
    # an inner one, and both before the views of their parts.
    for loop in reversed(loops):
        if len(loop.nests) > 1 or copies.is_result(loop.output):
            copies.place_sources(loop)
    for loop in loops:
        if loop not in copies.replaced and not copies.read_in_place(loop):
            copies.place_sources(loop)
    graph.nodes = [new for node in graph.nodes for new in copies.replaced.get(node, [node])]


class _Copies:
    def __init__(self, graph: Graph, is_frugal: bool) -> None:
        self._is_frugal, self._inputs = is_frugal, set(graph.inputs)
        self._readers = graph.readers()
        self._producers = graph.producers()
        self._bases: set[Tensor] = set()
        self.replaced: dict[Node, list[Node]] = {}

    def is_result(self, tensor: Tensor) -> bool:
        return any(isinstance(reader, Result) for reader in self._readers[tensor])

    def read_in_place(self, loop: Loop) -> bool:
        output = loop.output
        load = loop.nests[0].copied if len(loop.nests) == 1 else None
        if load is None or not self._can_move(output) or self._is_wasteful(output, load.tensor):
            return False
        strides = strides_for(loop.nests[0].index, load.address, output.strides)
        if strides is None or not _all_accept(self._readers[output], output, strides):
            return False
        self._move(output, load.tensor, load.address.offset, strides)
        self.replaced[loop] = [View(outputs=[output], origins=loop.origins, sources=(load.tensor,))]
        return True

    def place_sources(self, loop: Loop) -> None:
        """Has their producers write straight into the loop's output."""
        placed = {nest: source for nest in loop.nests if (source := self._place(loop, nest))}
        if not placed:
            return
        nodes: list[Node] = []
        sources = list(placed.values())
        if rest := tuple(nest for nest in loop.nests if nest not in placed):
            # The same memory under another name, so that each tensor has one node that writes it.
            others = replace(loop.output, name=f"{loop.output.name}.rest")
            self._move(others, loop.output, 0, loop.output.strides)
            nodes.append(Loop(outputs=[others], origins=loop.origins, nests=rest))
            sources.append(others)
        origins = () if rest else loop.origins
        self.replaced[loop] = [
            *nodes,
            View(outputs=[loop.output], origins=origins, sources=(*sources,)),
        ]

    def _place(self, loop: Loop, nest: Nest) -> Tensor | None:
        load = nest.copied
        if load is None or not covers_once(load, nest) or not self._can_move(load.tensor):
            return None
        source, target = load.tensor, address(nest.index, loop.output.strides)
        if self._is_wasteful(source, loop.output) and not self.is_result(loop.output):
            return None
        producer = self._producers.get(source)
        if producer is None or not producer.is_static or producer in self.replaced:
            return None
        strides = strides_for(load.index, target, source.strides)
        if strides is None or not _all_accept([producer, *self._readers[source]], source, strides):
            return None
        self._move(source, loop.output, target.offset, strides)
        return source

    def _is_wasteful(self, tensor: Tensor, onto: Tensor) -> bool:
        """A window keeps all of its base alive."""
        is_in_arena = onto.base.data is None and onto.base not in self._inputs
        return self._is_frugal and is_in_arena and onto.base.nbytes > tensor.nbytes

    def _can_move(self, tensor: Tensor) -> bool:
        return tensor.window is None and tensor not in self._bases

    def _move(self, tensor: Tensor, onto: Tensor, offset: int, strides: tuple[int, ...]) -> None:
        tensor.window = Window(onto.base, onto.offset + offset, strides)
        self._bases.add(onto.base)


def _all_accept(users: Iterable[Node | Result], tensor: Tensor, strides: tuple[int, ...]) -> bool:
    return all(isinstance(user, Node) and _accepts(user, tensor, strides) for user in users)


def _accepts(node: Node, tensor: Tensor, strides: tuple[int, ...]) -> bool:
    if isinstance(node, Loop):
        return True
    if isinstance(node, WithEpilogue) and node.epilogue:
        own = [load for load in terms.loads(node.epilogue.value) if load.tensor is tensor]
        if not all(node.epilogue.can_read(address(load.index, strides)) for load in own):
            return False
        if tensor not in (*node.outputs, *replace(node, epilogue=None).reads()):
            return True
    return min(strides, default=0) >= 0 and node.accepts(tensor, strides)
