"""The passes that optimise a graph, in order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from edgekern.graph.graph import Graph
from edgekern.graph.passes.attention import recover_attention
from edgekern.graph.passes.block_products import block_products
from edgekern.graph.passes.chains import form_chains
from edgekern.graph.passes.common import merge_common
from edgekern.graph.passes.convolutions import lower_convolutions
from edgekern.graph.passes.dead_code import remove_dead_code
from edgekern.graph.passes.decompose import decompose
from edgekern.graph.passes.dynamic_views import resize_in_place
from edgekern.graph.passes.epilogues import fuse_epilogues
from edgekern.graph.passes.fold import fold_constants
from edgekern.graph.passes.fuse import fuse
from edgekern.graph.passes.in_place import update_in_place
from edgekern.graph.passes.integer_routines import choose_routines
from edgekern.graph.passes.integers import lower_to_integers
from edgekern.graph.passes.layouts import choose_layouts, conform
from edgekern.graph.passes.merge_products import merge_products
from edgekern.graph.passes.plan_for_gpu import plan_for_gpu
from edgekern.graph.passes.plan_windows import plan_windows
from edgekern.graph.passes.pools import lower_pools
from edgekern.graph.passes.products import lower_products
from edgekern.graph.passes.results import copy_results, write_results_in_place
from edgekern.graph.passes.scales import fold_scales
from edgekern.graph.passes.schedule import schedule
from edgekern.graph.passes.views import make_views
from edgekern.graph.passes.winograd import use_winograd
from edgekern.graph.setting import Setting
from edgekern.graph.streaming.tiles import cut_into_tiles
from edgekern.graph.target import Target


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Graph, Setting], None]
    # False for one that only makes the graph fit to be emitted.
    is_optional: bool = True
    # Empty if it is for both.
    only_for: Literal["", "cpu", "gpu"] = ""

    def suits(self, target: Target) -> bool:
        return self.only_for in ("", "gpu" if target.gpu else "cpu")


PASSES = (
    Pass("dead_code", remove_dead_code),
    Pass("fold", fold_constants),
    Pass("common", merge_common),
    Pass("integers", lower_to_integers),
    Pass("attention", recover_attention),
    Pass("dead_code", remove_dead_code),
    Pass("products", lower_products),
    Pass("convolutions", lower_convolutions),
    Pass("pools", lower_pools),
    Pass("scales", fold_scales),
    Pass("in_place", update_in_place),
    Pass("decompose", decompose),
    Pass("dead_code", remove_dead_code),
    Pass("fold", fold_constants),
    Pass("layouts", choose_layouts),
    Pass("conform", conform, is_optional=False),
    Pass("fuse", fuse),
    Pass("dead_code", remove_dead_code),
    Pass("epilogues", fuse_epilogues),
    Pass("merge_products", merge_products, only_for="gpu"),
    Pass("views", make_views),
    Pass("tiles", cut_into_tiles, is_optional=False),
    Pass("block_products", block_products, is_optional=False, only_for="cpu"),
    Pass("winograd", use_winograd, only_for="cpu"),
    Pass("chains", form_chains, only_for="cpu"),
    Pass("plan_windows", plan_windows, is_optional=False, only_for="cpu"),
    Pass("plan_for_gpu", plan_for_gpu, is_optional=False, only_for="gpu"),
    Pass("integer_routines", choose_routines, is_optional=False),
    Pass("dynamic_views", resize_in_place),
    Pass("schedule", schedule),
    Pass("results_in_place", write_results_in_place),
    Pass("copy_results", copy_results, is_optional=False),
)
