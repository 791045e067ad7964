"""Orders the nodes so that fewer bytes are live at the peak.

Two orders compete with the present one. The lazy order computes each value just before its first
reader, the costliest operand first, as a compiler does for registers. The eager order also runs
any ready node that frees at least as much as it takes.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor


def schedule(graph: Graph, setting: Setting) -> None:
    needs = _Needs(graph)
    lazy = needs.lazy_order()
    graph.nodes = min(graph.nodes, lazy, needs.eager_order(lazy), key=needs.peak)


class _Needs:
    def __init__(self, graph: Graph) -> None:
        self._nodes = graph.nodes
        producers = graph.producers()
        self._before: dict[Node, list[Node]] = {}
        self._read: dict[Node, list[Tensor]] = {}
        self._written: dict[Node, list[Tensor]] = {}
        effects: list[Node] = []
        for node in graph.nodes:
            reads = node.reads()
            before = [producers[value] for value in reads if value in producers]
            if node.has_effects:
                before, effects = before + effects, [node]
            self._before[node] = list(dict.fromkeys(before))
            self._read[node], self._written[node] = _memory(reads), _memory(node.outputs)
        self._own = {base for bases in self._written.values() for base in bases}
        self._own -= set(graph.inputs)
        self._kept = _memory([result.value for result in graph.results])

    def peak(self, order: list[Node]) -> int:
        readers, live, size, peak = self._reader_counts(), set(), 0, 0
        for node in order:
            size += sum(b.nbytes for b in self._written[node] if b in self._own and b not in live)
            live.update(self._written[node])
            peak = max(peak, size)
            readers.subtract(self._read[node])
            touched = {*self._read[node], *self._written[node]} & self._own
            size -= sum(base.nbytes for base in touched if not readers[base])
        return peak

    def lazy_order(self) -> list[Node]:
        # What computing a node takes beyond what it leaves behind, as if the graph were a tree.
        cost: dict[Node, int] = {}
        for node in self._nodes:
            self._before[node].sort(key=lambda operand: self._size(operand) - cost[operand])
            held = peak = 0
            for operand in self._before[node]:
                peak, held = max(peak, held + cost[operand]), held + self._size(operand)
            cost[node] = max(peak, held + self._size(node))
        needed = {operand for before in self._before.values() for operand in before}
        order: dict[Node, None] = {}
        stack: list[tuple[Node | None, Iterator[Node]]] = [
            (None, (node for node in self._nodes if node not in needed))
        ]
        while stack:
            reader, operands = stack[-1]
            if first := next((n for n in operands if n not in order), None):
                stack.append((first, iter(self._before[first])))
            elif stack.pop() and reader:
                order[reader] = None
        return list(order)

    def eager_order(self, lazy: list[Node]) -> list[Node]:
        readers, order = self._reader_counts(), dict[Node, None]()
        by_memory: dict[Tensor, list[Node]] = defaultdict(list)
        for node in lazy:
            for base in self._own.intersection(self._read[node]):
                by_memory[base].append(node)

        def pays(node: Node) -> bool:
            freed = sum(b.nbytes for b in self._read[node] if b in self._own and readers[b] == 1)
            return all(n in order for n in self._before[node]) and freed >= self._size(node)

        for start in lazy:
            pending = [start]
            while pending:
                node = pending.pop()
                if node not in order and (node is start or pays(node)):
                    order[node] = None
                    readers.subtract(self._read[node])
                    for base in (*self._read[node], *self._written[node]):
                        pending += by_memory[base] if readers[base] == 1 else []
        return list(order)

    def _size(self, node: Node) -> int:
        return sum(base.nbytes for base in self._written[node] if base not in self._read[node])

    def _reader_counts(self) -> Counter[Tensor]:
        return Counter(base for bases in (*self._read.values(), self._kept) for base in bases)


def _memory(values: Iterable[object]) -> list[Tensor]:
    bases = (value.base for value in values if isinstance(value, Tensor))
    return list(dict.fromkeys(base for base in bases if base.data is None))
