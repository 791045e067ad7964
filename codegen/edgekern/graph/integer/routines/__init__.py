"""Each module here has the routines of one instruction set.

Its `routines(node, target)` gives those that serve the node, the best first. No two have the same
summary, since a profile names them by it.
"""

from __future__ import annotations

from collections.abc import Iterator

from edgekern.graph.integer.nodes import IntegerNode
from edgekern.graph.integer.routine import Routine
from edgekern.graph.integer.routines import dsp, helium, plain, vector
from edgekern.graph.target import Target

_BEST_FIRST = (helium.routines, dsp.routines, vector.routines)


def routines(node: IntegerNode, target: Target) -> Iterator[Routine]:
    """The best first. Each is made, and its weights are packed, only when it is asked for."""
    is_served = False
    for offer in _BEST_FIRST:
        for routine in offer(node, target):
            is_served = True
            yield routine
    if not is_served:
        yield plain.routine(node, target)
