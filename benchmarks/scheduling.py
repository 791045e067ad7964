"""Times the scheduler on a long network of matrix products, each with weights of its own.

That covers the choice of resident weights, both passes, packing the arena, and the verifier.
"""

import argparse
import gc
import statistics
import time

import numpy as np

from edgekern._config import read_options
from edgekern._report import Report
from edgekern.deploy.budget import within_budget
from edgekern.deploy.targets import find_target
from edgekern.graph.graph import Graph, Method, Model
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Scratch
from edgekern.graph.passes.block_products import block_products
from edgekern.graph.setting import Setting
from edgekern.graph.values import Space, Tensor
from edgekern.model import ScalarType
from machine import cpu_name

ROWS, WIDTHS = 16, (16, 32, 48, 64)


def network(layers: int, setting: Setting) -> Model:
    """Each layer reads one of the three before it."""
    chance = np.random.default_rng(0)
    values, nodes = [Tensor.dense("x", ScalarType.Float, (ROWS, 32))], []
    for layer in range(layers):
        left, width = values[-min(chance.integers(1, 4), len(values))], int(chance.choice(WIDTHS))
        right = Tensor.constant(f"w{layer}", chance.random((left.shape[1], width), np.float32))
        values.append(Tensor.dense(f"y{layer}", ScalarType.Float, (ROWS, width)))
        nodes.append(Matmul(outputs=[values[-1]], origins=(), left=left, right=right))
    graph = Graph("forward", values[:1], nodes)
    block_products(graph, setting)
    return Model("network", [Method("forward", values[:1], values[-1:], [graph])], {})


def scratch_needs(model: Model, space: Space) -> list[Scratch]:
    return [node.scratch() for node in model.nodes()]


def timed(model: Model, setting: Setting, share: float) -> tuple[float, int]:
    """The seconds, and the steps with their starts and waits, in a share of the weights."""
    weights = sum(node.right.nbytes for node in model.nodes())
    options = read_options([f"memory_budget={int(share * weights)}"])
    gc.collect()
    start = time.perf_counter()
    streamed = within_budget(model, lambda _: model, scratch_needs, setting, options)
    return time.perf_counter() - start, sum(1 for _ in streamed.model.nodes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, nargs="+", default=(3500, 10_000))
    parser.add_argument("--shares", type=float, nargs="+", default=(0.5, 0.03), help="to budget")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    gc.disable()  # As every command does.
    setting = Setting(find_target("host", Report()), {}, {}, None)
    print(f"CPU: {cpu_name()}. Seconds.")
    print(f"{'layers':>8}{'budget':>8}{'steps':>8}{'median':>8}{'worst':>8}")
    for layers in arguments.layers:
        model = network(layers, setting)
        for share in arguments.shares:
            rounds = [timed(model, setting, share) for _ in range(arguments.rounds)]
            times, steps = [seconds for seconds, _ in rounds], rounds[0][1]
            figures = f"{statistics.median(times):8.1f}{max(times):8.1f}"
            print(f"{layers:8}{share:8.0%}{steps:8}{figures}", flush=True)


if __name__ == "__main__":
    main()
