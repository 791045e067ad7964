"""Joins layers that follow each other into chains, where running them row by row costs less.

A chain saves the trips of large images through the outer caches, and the meetings of threads
between layers. In return its threads both compute the rows about their border.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.target import Target
from edgekern.graph.windowed.chain import Chain
from edgekern.graph.windowed.choice import best_plan, chain_cost
from edgekern.graph.windowed.nodes import Pool, Pooling, Windowed

_MOST_STAGES = 12


def form_chains(graph: Graph, setting: Setting) -> None:
    # A chain takes the place of its last stage.
    replacements: dict[Node, Node | None] = {}
    for line in _lines(graph):
        for stages in _cheapest_cut(line, setting.target):
            if len(stages) > 1:
                replacements |= dict.fromkeys(stages)
                replacements[stages[-1]] = _chain(stages, setting.target)
    graph.nodes = [new for node in graph.nodes if (new := replacements.get(node, node))]


def _lines(graph: Graph) -> list[list[Windowed]]:
    """The longest chains that there could be."""
    readers, producers = graph.readers(), graph.producers()
    by_last: dict[Node | None, list[Windowed]] = {}
    for node in graph.nodes:
        if isinstance(node, Windowed) and not node.plan and _has_rows(node):
            image = node.input
            is_operand = node.epilogue and image in node.epilogue.operands
            is_private = readers[image] == [node] and not image.window and not is_operand
            by_last[node] = by_last.pop(producers.get(image), []) if is_private else []
            by_last[node].append(node)
    return list(by_last.values())


def _has_rows(node: Windowed) -> bool:
    is_adaptive = isinstance(node, Pool) and node.pooling is Pooling.ADAPTIVE_AVERAGE
    return not is_adaptive and node.geometry.batch == 1 and node.geometry.x.output > 1


def _cheapest_cut(line: Sequence[Windowed], target: Target) -> Iterator[Sequence[Windowed]]:
    by_rows = [best_plan(node, target, by_rows=True) for node in line]
    # For each beginning of the line: its least cost, and where its last piece then starts.
    best = [(0.0, 0)]
    for end, node in enumerate(line, 1):
        options = [(best[-1][0] + chain_cost([best_plan(node, target)]), end - 1)]
        for start in range(max(end - _MOST_STAGES, 0), end - 1):
            options.append((best[start][0] + chain_cost(by_rows[start:end]), start))
        best.append(min(options))
    end = len(line)
    while end:
        yield line[best[end][1] : end]
        end = best[end][1]


def _chain(stages: Sequence[Windowed], target: Target) -> Chain:
    for stage in stages:
        stage.adopt(best_plan(stage, target, by_rows=True))
    origins = tuple(origin for stage in stages for origin in stage.origins)
    return Chain(outputs=stages[-1].outputs, origins=origins, stages=tuple(stages))
