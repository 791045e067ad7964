"""Puts each result into its variable's memory: by computing it there if that is safe, or else by
copying it at the end.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from edgekern.graph.calls import Copy
from edgekern.graph.graph import Graph, Result
from edgekern.graph.lifetimes import Lifetimes, lie_alike, may_share
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor, Value, Window


def write_results_in_place(graph: Graph, setting: Setting) -> None:
    lifetimes = Lifetimes(graph)
    on_base: dict[Tensor, list[Tensor]] = defaultdict(list)
    touched = (v for node in graph.nodes for v in (*node.reads(), *node.outputs))
    for value in dict.fromkeys([*touched, *(value for _, _, value in _of_tensors(graph))]):
        if isinstance(value, Tensor):
            on_base[value.base].append(value)
    variables = {*graph.inputs, *(result.variable for result in graph.results)}

    for _, variable, value in _of_tensors(graph):
        if value.base in variables or value.offset or not lie_alike(value, variable):
            continue
        for base in _fitting(graph, lifetimes, value.base, variable, variables):
            for tensor in dict.fromkeys([*on_base[base], base]):
                tensor.window = Window(variable, tensor.offset, tensor.strides)


def _fitting(
    graph: Graph, lifetimes: Lifetimes, base: Tensor, variable: Tensor, variables: set[Value]
) -> list[Tensor]:
    """`base`, and those that it is an update of, if they can all lie in the variable."""
    if base.data is not None or base.nbytes != variable.nbytes:
        return []
    chain = [base]
    while True:
        node = graph.nodes[lifetimes.first[chain[-1]]]
        earlier = [old.base for old, new in node.updated() if new.base is chain[-1]]
        if not earlier or earlier[0] in variables or earlier[0].data is not None:
            break
        is_last_use = lifetimes.last[earlier[0]] == lifetimes.first[chain[-1]]
        if not (is_last_use and may_share(node, earlier[0], chain[-1])):
            break
        chain.append(earlier[0])
    start, last_read = lifetimes.first[chain[-1]], lifetimes.last.get(variable, -1)
    is_free = last_read < start or (last_read == start and may_share(node, variable, chain[-1]))
    return chain if is_free else []


def copy_results(graph: Graph, setting: Setting) -> None:
    """After this, a result has only numbers and sizes left to assign."""
    pending = [
        (result, variable, value)
        for result, variable, value in _of_tensors(graph)
        if value.base is not variable or value.offset or not lie_alike(value, variable)
    ]
    overwritten = {variable for _, variable, _ in pending}
    saves, stores = [], []
    for result, variable, value in pending:
        if value.base in overwritten:
            saved = replace(variable, name=f"old_{value.name}")
            saves.append(Copy(outputs=[saved], origins=(), source=value))
            value = saved
        result.value = replace(variable, window=Window(variable, 0, variable.strides))
        stores.append(Copy(outputs=[result.value], origins=(), source=value))
    graph.nodes += [*saves, *stores]


def _of_tensors(graph: Graph) -> list[tuple[Result, Tensor, Tensor]]:
    return [
        (result, result.variable, result.value)
        for result in graph.results
        if isinstance(result.variable, Tensor) and isinstance(result.value, Tensor)
    ]
