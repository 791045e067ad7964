"""The schedule and the memory plan, on random graphs, against a simulation of the arena."""

import random
from dataclasses import dataclass

import pytest

from edgekern.graph.graph import Graph, Method, Result
from edgekern.graph.memory import plan_memory
from edgekern.graph.node import Node
from edgekern.graph.passes.schedule import schedule
from edgekern.graph.values import Tensor
from edgekern.graph.verify import verify
from edgekern.model import ScalarType


@dataclass(eq=False, kw_only=True)
class Work(Node):
    operands: list[Tensor]
    is_elementwise: bool = False

    def overwritable(self):
        return self.operands if self.is_elementwise else []


def add(graph, size, *operands, is_elementwise=False):
    output = Tensor.dense(f"t{len(graph.nodes)}", ScalarType.Byte, [size])
    work = Work(outputs=[output], origins=(), operands=[*operands], is_elementwise=is_elementwise)
    graph.nodes.append(work)
    return output


def planned(graph):
    return plan_memory(Method("f", [], [], [graph]), (), 16, reuse=True)


@pytest.mark.parametrize("seed", range(100))
def test_nothing_is_overwritten_before_its_last_read(seed):
    chance, graph, values = random.Random(seed), Graph("f"), []
    for _ in range(40):
        operands = chance.sample(values[-8:], min(len(values), chance.randrange(4)))
        size = chance.choice([0, 5, 16, 48, 48, 48, 200])
        values.append(add(graph, size, *operands, is_elementwise=chance.random() < 0.5))
    graph.results = [Result(value, value) for value in chance.sample(values, 3)]
    schedule(graph, None)
    verify(graph)
    assert len(graph.nodes) == 40

    plan = planned(graph)
    offsets, arena = plan.offsets(), [None] * plan.size

    def bytes_of(tensor):
        assert offsets[tensor] % 16 == 0
        assert offsets[tensor] + tensor.nbytes <= plan.size
        return slice(offsets[tensor], offsets[tensor] + tensor.nbytes)

    def is_intact(tensor):
        return arena[bytes_of(tensor)] == [tensor] * tensor.nbytes

    for node in graph.nodes:
        assert all(map(is_intact, node.operands))
        arena[bytes_of(node.output)] = [node.output] * node.output.nbytes
        for operand in node.operands:
            is_in_place = node.is_elementwise and bytes_of(operand) == bytes_of(node.output)
            assert is_in_place or is_intact(operand)
    assert all(is_intact(result.value) for result in graph.results)


def test_a_chain_takes_its_largest_pair_or_works_in_place():
    graph = Graph("f")
    value = add(graph, 160)
    for size in (480, 320, 640, 160, 800, 16):
        value = add(graph, size, add(graph, value.nbytes, value, is_elementwise=True))
    assert planned(graph).size == 960


def test_the_schedule_finishes_one_branch_before_the_next():
    graph = Graph("f")
    wide = [add(graph, 1600) for _ in range(4)]
    add(graph, 16, *[add(graph, 16, value) for value in wide])
    assert planned(graph).size > 6400
    schedule(graph, None)
    assert planned(graph).size == 1600 + 4 * 16
