"""Each module here has the routines of one instruction set.

Its `routine(node, target)` gives None for a target or a node that it does not serve.
"""

from __future__ import annotations

from edgekern.graph.integer.nodes import IntegerNode
from edgekern.graph.integer.routine import Routine
from edgekern.graph.integer.routines import dsp, helium, plain, vector
from edgekern.graph.target import Target

_BEST_FIRST = (
    helium.routine,
    dsp.routine,
    vector.routine,
    # It serves all.
    plain.routine,
)


def best_routine(node: IntegerNode, target: Target) -> Routine:
    return next(found for offer in _BEST_FIRST if (found := offer(node, target)))
