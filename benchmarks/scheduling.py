"""Times the scheduler on a long network of matrix products, each with weights of its own.

That covers the choice of resident weights, both passes, packing the arena, and the verifier.
"""

import argparse
import time

import numpy as np

from edgekern._config import read_options
from edgekern._report import Report
from edgekern.deploy.budget import within_budget
from edgekern.deploy.targets import find_target
from edgekern.graph.graph import Graph, Method, Model
from edgekern.graph.matmul import Matmul
from edgekern.graph.passes.block_products import block_products
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor
from edgekern.model import ScalarType
from machine import cpu_name

ROWS, WIDTHS = 16, (16, 32, 48, 64)


def network(steps: int, setting: Setting) -> Model:
    """Each layer reads one of the three before it."""
    chance = np.random.default_rng(0)
    values, nodes = [Tensor.dense("x", ScalarType.Float, (ROWS, 32))], []
    for step in range(steps):
        left, width = values[-min(chance.integers(1, 4), len(values))], int(chance.choice(WIDTHS))
        right = Tensor.constant(f"w{step}", chance.random((left.shape[1], width), np.float32))
        values.append(Tensor.dense(f"y{step}", ScalarType.Float, (ROWS, width)))
        nodes.append(Matmul(outputs=[values[-1]], origins=(), left=left, right=right))
    graph = Graph("forward", values[:1], nodes)
    block_products(graph, setting)
    return Model("network", [Method("forward", values[:1], values[-1:], [graph])], {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=(1000, 10_000))
    parser.add_argument(
        "--shares", type=float, nargs="+", default=(0.5, 0.01), help="of the weights"
    )
    arguments = parser.parse_args()

    setting = Setting(find_target("host", Report()), {}, {}, None)
    print(f"CPU: {cpu_name()}")
    print(f"{'steps':>8}{'budget':>8}{'transfers':>11}{'seconds':>9}")
    for steps in arguments.steps:
        model = network(steps, setting)
        weights = sum(node.right.nbytes for node in model.nodes())
        for share in arguments.shares:
            options = read_options([f"memory_budget={int(share * weights)}"])
            start = time.perf_counter()
            streamed = within_budget(model, lambda _, m=model: m, scratch_needs, setting, options)
            seconds = time.perf_counter() - start
            transfers = sum(len(timeline.transfers) for timeline in streamed.after.values())
            print(f"{steps:8}{share:8.0%}{transfers:11}{seconds:9.2f}", flush=True)


def scratch_needs(model: Model, space: object) -> list:
    return [node.scratch() for node in model.nodes()]


if __name__ == "__main__":
    main()
