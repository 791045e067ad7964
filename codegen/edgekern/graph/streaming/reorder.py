"""Runs both passes on a method, so that the packed arena keeps within each space's limit.

Moves count live bytes, but blocks seldom pack without gaps. So each result is packed, and if it
does not fit, the passes start again with less room. The order that they began with is known to fit.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edgekern.graph.graph import Graph, Method
from edgekern.graph.memory import MemoryPlan, live_bytes
from edgekern.graph.streaming.estimates import Estimates
from edgekern.graph.streaming.ledger import Ledger
from edgekern.graph.streaming.moves import Move, Mover, Stop
from edgekern.graph.streaming.nodes import Start
from edgekern.graph.streaming.policy import Policy
from edgekern.graph.streaming.steps import places, steps_of
from edgekern.graph.values import Space

# Of the bytes between the first order's peak and the limit, those that each attempt may use.
_SHARES = (1.0, 0.9, 0.8, 0.65, 0.5, 0.3, 0.0)


@dataclass(frozen=True)
class Pass:
    policy: Policy
    # The most bytes of activations and buffers.
    limits: Mapping[Space, int]

    def after(self, moves: Sequence[Move]) -> Pass:
        """With what these leave of its cap."""
        policy = self.policy
        if policy.most_moves is None:
            return self
        made = sum(move.passed > 0 for move in moves if move.is_hoist == policy.is_hoist)
        return replace(self, policy=replace(policy, most_moves=policy.most_moves - made))


def reorder(
    method: Method,
    plans: Mapping[Space, MemoryPlan],
    passes: Sequence[Pass],
    estimates: Estimates,
    pack: Callable[[Space, int], MemoryPlan],
) -> tuple[Mapping[Space, MemoryPlan], list[Move]]:
    """`plans` are of the method as it is. `pack` plans it anew, within some bytes if it can."""
    first_order = {graph: graph.nodes for graph in method.graphs()}
    starts = [node for nodes in first_order.values() for node in nodes if isinstance(node, Start)]
    peaks = {s: max(live_bytes(p.blocks, len(p.steps)), default=0) for s, p in plans.items()}
    limits = {space: max(each.limits[space] for each in passes) for space in plans}
    for share in _SHARES if starts else ():
        tighter = [
            replace(p, limits={s: n + int(share * (p.limits[s] - n)) for s, n in peaks.items()})
            for p in passes
        ]
        moves = _moved(method, plans, tighter, estimates)
        if not any(move.passed for move in moves):
            return plans, moves
        packed = {space: pack(space, limit) for space, limit in limits.items()}
        if all(packed[space].size <= limit for space, limit in limits.items()):
            return packed, moves
        for graph, nodes in first_order.items():
            graph.nodes = nodes
    return plans, [Move(p.policy.is_hoist, s, 0, 0, Stop.MEMORY) for p in passes for s in starts]


def _moved(
    method: Method, plans: Mapping[Space, MemoryPlan], passes: Sequence[Pass], estimates: Estimates
) -> list[Move]:
    blocks = {t: block for plan in plans.values() for block in plan.blocks for t in block.tensors}
    moves: list[Move] = []
    first = 0
    for part in method.parts:
        if isinstance(part, Graph):
            steps, entering = steps_of(part, blocks, estimates), places(part.inputs, blocks)
            ledgers = {s: Ledger(steps, plan.blocks, first, entering) for s, plan in plans.items()}
            for each in passes:
                limits = {ledger: each.limits[space] for space, ledger in ledgers.items()}
                moves += Mover(steps, limits, each.after(moves).policy).moves()
            part.nodes = [step.node for step in steps]
            first += len(steps)
        first += 1
    return moves
