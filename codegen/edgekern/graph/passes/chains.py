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
from edgekern.graph.windowed.alternatives import chosen_plan
from edgekern.graph.windowed.chain import Chain
from edgekern.graph.windowed.choice import best_plan, chain_cost
from edgekern.graph.windowed.nodes import Pool, Pooling, Windowed
from edgekern.graph.windowed.plan import FLOAT_BYTES

_MOST_STAGES = 12
# Tuning may join two layers whose chain is estimated to cost up to this much of their own costs.
_NEAR_MISS = 1.15


def form_chains(graph: Graph, setting: Setting) -> None:
    # A chain takes the place of its last stage.
    replacements: dict[Node, Node | None] = {}
    for line in _lines(graph):
        for stages in _chosen_cut(line, setting):
            if len(stages) > 1:
                replacements |= dict.fromkeys(stages)
                replacements[stages[-1]] = _chain(stages, setting)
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


def _cheapest_cut(line: Sequence[Windowed], setting: Setting) -> Iterator[Sequence[Windowed]]:
    target = setting.target
    by_rows = [best_plan(node, target, by_rows=True) for node in line]
    # For each beginning of the line: its least cost, and where its last piece then starts.
    best = [(0.0, 0)]
    for end, node in enumerate(line, 1):
        options = [(best[-1][0] + chain_cost([best_plan(node, target)]), end - 1)]
        for start in range(max(end - _MOST_STAGES, 0), end - 1):
            plans = by_rows[start:end]
            if setting.fits_a_tile(FLOAT_BYTES * sum(plan.weight_floats for plan in plans)):
                options.append((best[start][0] + chain_cost(plans), start))
        best.append(min(options))
    end = len(line)
    while end:
        yield line[best[end][1] : end]
        end = best[end][1]


def _chosen_cut(line: Sequence[Windowed], setting: Setting) -> Iterator[Sequence[Windowed]]:
    """A profile may cut a chain of the cheapest cut, or join two layers that are alone in it."""
    pieces = list(_cheapest_cut(line, setting))
    while pieces:
        layers = pieces.pop()
        if len(layers) > 1:
            yield from _pick("chain", layers, [len(layers)], setting)
        elif pieces and _is_near_miss(pair := [*layers, *pieces[-1]], setting.target):
            pieces.pop()
            yield from _pick("pair", pair, [1, 1], setting)
        else:
            yield layers


def _is_near_miss(layers: Sequence[Windowed], target: Target) -> bool:
    if len(layers) != 2:
        return False
    apart = sum(chain_cost([best_plan(node, target)]) for node in layers)
    return chain_cost([best_plan(n, target, by_rows=True) for n in layers]) <= _NEAR_MISS * apart


def _pick(
    kind: str, layers: Sequence[Windowed], default: list[int], setting: Setting
) -> Iterator[Sequence[Windowed]]:
    """A cut is the lengths of its pieces."""
    count, first = len(layers), layers[0].geometry
    halves = sorted(([n, count - n] for n in range(1, count)), key=max)
    cuts = {" + ".join(map(str, cut)): cut for cut in (default, [1] * count, [count], *halves)}
    channels = " to ".join(str(layer.geometry.outputs) for layer in layers)
    key = f"{kind} of layers {first.inputs}x{first.y.input}x{first.x.input} to {channels}"
    for length in setting.choices.pick(key, layers, default, lambda: cuts):
        yield layers[:length]
        layers = layers[length:]


def _chain(stages: Sequence[Windowed], setting: Setting) -> Chain:
    for stage in stages:
        stage.adopt(chosen_plan(stage, setting, by_rows=True))
    origins = tuple(origin for stage in stages for origin in stage.origins)
    return Chain(outputs=stages[-1].outputs, origins=origins, stages=tuple(stages))
