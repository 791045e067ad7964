"""The passes that optimise a graph, in order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from edgekern.graph.graph import Graph
from edgekern.graph.passes.schedule import schedule
from edgekern.graph.setting import Setting


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Graph, Setting], None]
    # False for one that only makes the graph fit to be emitted.
    is_optional: bool = True


PASSES = (Pass("schedule", schedule),)
