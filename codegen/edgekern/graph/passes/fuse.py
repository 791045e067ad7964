"""Merges loops into those that read them, so that what lies between stays in registers."""

from __future__ import annotations

from collections import defaultdict
from math import prod

from edgekern.graph.fused import terms
from edgekern.graph.fused.inline import inlined
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Literal, Load
from edgekern.graph.graph import Graph, Result
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.target import Target
from edgekern.graph.values import Value

# This bounds the registers that a loop wants, and the work of fusing a long chain.
_MOST_TERMS = 200
# What writing an element and reading it back is taken to cost.
_ROUND_TRIP = 3
# On a GPU: the instructions that each multiprocessor can run in a small part of a launch's time.
_LAUNCH = 32_000


def fuse(graph: Graph, setting: Setting) -> None:
    readers: dict[Value, set[Node | Result]] = defaultdict(set)
    readers.update((value, set(each)) for value, each in graph.readers().items())
    loops: dict[Value, tuple[int, Loop]] = {}
    absorbed: set[Node] = set()
    for position, loop in enumerate(graph.nodes):
        if not isinstance(loop, Loop):
            continue
        # The parts of a concatenation can be written in place, by an epilogue too.
        takes_only_copies = len(loop.nests) > 1
        tried: set[Value] = set()
        # The latest first: once it is in, this loop may be the only reader of an earlier one.
        while waiting := [loops[v] for v in loop.reads() if v in loops and v not in tried]:
            start, producer = max(waiting, key=lambda entry: entry[0])
            tensor = producer.output
            tried.add(tensor)
            is_alone = readers[tensor] == {loop} and not takes_only_copies
            if not (_is_free(producer) or (is_alone and _pays(producer, loop, setting.target))):
                continue
            if setting.is_frugal and _holds_more(producer, graph):
                between = (graph.nodes[i] for i in range(start + 1, position))
                if not absorbed.issuperset(between):
                    continue
            nests = inlined(producer, loop.nests)
            if nests is None or any(len(terms.walk(n.value)) > _MOST_TERMS for n in nests):
                continue
            loop.nests = nests
            loop.origins = tuple(dict.fromkeys((*producer.origins, *loop.origins)))
            readers[tensor].discard(loop)
            for value in producer.reads():
                readers[value].add(loop)
                if not readers[tensor]:
                    readers[value].discard(producer)
            if not readers[tensor]:
                absorbed.add(producer)
        loops[loop.output] = (position, loop)
    graph.nodes = [node for node in graph.nodes if node not in absorbed]


def _is_free(loop: Loop) -> bool:
    """Whether a reader does no more work with it than without."""
    nests = loop.nests
    return len(nests) == 1 and bool(nests[0].copied or isinstance(nests[0].value, Literal))


def _holds_more(loop: Loop, graph: Graph) -> bool:
    """Whether its operands take more of the arena than its output does."""
    operands = {load.tensor for load in loop.loads()}.difference(graph.inputs)
    return sum(tensor.nbytes for tensor in operands if tensor.data is None) > loop.output.nbytes


def _pays(producer: Loop, reader: Loop, target: Target) -> bool:
    """A reader that broadcasts the producer's output, or reads it twice, repeats its work."""
    if not producer.nests:
        return False
    reduces = any(nest.reduced for nest in producer.nests)
    uses = sum(
        _evaluations(load, nest, reduces=reduces)
        for nest in reader.nests
        for load in terms.loads(nest.value)
        if load.tensor is producer.output
    )
    repeats = uses / producer.output.numel - 1
    if reduces:
        return repeats <= 0
    saved = _LAUNCH * target.gpu.multiprocessors / producer.output.numel if target.gpu else 0
    cost = max(terms.cost(nest.value) - 1 for nest in producer.nests)
    return repeats * cost <= _ROUND_TRIP + saved


def _evaluations(load: Load, nest: Nest, *, reduces: bool) -> int:
    if reduces:
        # The axes that the load ignores become the reduced ones.
        return prod(nest.shape[axis] for axis in load.address.axes)
    return nest.volume if load.address.axes & nest.reduced else nest.volume // nest.row_length
