"""The passes that optimise a graph, in order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from edgekern.graph.graph import Graph
from edgekern.graph.passes.attention import recover_attention
from edgekern.graph.passes.block_products import block_products
from edgekern.graph.passes.dynamic_views import resize_in_place
from edgekern.graph.passes.products import lower_products
from edgekern.graph.passes.results import copy_results, write_results_in_place
from edgekern.graph.passes.schedule import schedule
from edgekern.graph.setting import Setting


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Graph, Setting], None]
    # False for one that only makes the graph fit to be emitted.
    is_optional: bool = True


PASSES = (
    Pass("attention", recover_attention),
    Pass("products", lower_products),
    Pass("block_products", block_products, is_optional=False),
    Pass("dynamic_views", resize_in_place),
    Pass("schedule", schedule),
    Pass("results_in_place", write_results_in_place),
    Pass("copy_results", copy_results, is_optional=False),
)
