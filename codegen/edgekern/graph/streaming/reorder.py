"""Runs both passes on a method, so that each space's packed arena keeps within its limit.

If the result cannot be packed, even with some starts delayed, the passes begin again with less
room. The order that they began with is known to fit.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from edgekern.graph.graph import Graph, Method
from edgekern.graph.memory import MemoryPlan
from edgekern.graph.streaming.estimates import Estimates
from edgekern.graph.streaming.ledger import Ledger
from edgekern.graph.streaming.moves import Move, Mover, Stop
from edgekern.graph.streaming.nodes import Start
from edgekern.graph.streaming.policy import Policy
from edgekern.graph.streaming.settle import delayed, settle
from edgekern.graph.streaming.steps import places, steps_of
from edgekern.graph.values import Space

Plans: TypeAlias = Mapping[Space, MemoryPlan]

# Of the bytes between the first order's peak and the limit, those that each attempt may use.
_SHARES = (1.0, 0.7, 0.4, 0.0)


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
    plans: Plans,
    passes: Sequence[Pass],
    estimates: Estimates,
    pack: Callable[[Space, int], MemoryPlan],
) -> tuple[Plans, list[Move]]:
    """`plans` are of the method as it is. `pack` plans it anew, within some bytes if it can."""
    starts = [node for node in plans[Space.MAIN].steps if isinstance(node, Start)]
    peaks = {space: max(plan.live_bytes, default=0) for space, plan in plans.items()}
    limits = {space: max(each.limits[space] for each in passes) for space in plans}
    for share in _SHARES if starts else ():
        tighter = [
            replace(p, limits={s: n + int(share * (p.limits[s] - n)) for s, n in peaks.items()})
            for p in passes
        ]
        moves = _moved(method, plans, tighter, estimates)
        if not any(move.passed for move in moves):
            return plans, moves
        packed: Plans = {space: pack(space, limit) for space, limit in limits.items()}
        if packed[Space.MAIN].size > limits[Space.MAIN]:
            packed, moves = _settled(packed, moves, limits[Space.MAIN])
        if all(packed[space].size <= limit for space, limit in limits.items()):
            _adopt(method, packed[Space.MAIN])
            return packed, moves
        _adopt(method, plans[Space.MAIN])
    return plans, [Move(p.policy.is_hoist, s, 0, 0, Stop.MEMORY) for p in passes for s in starts]


def _moved(
    method: Method, plans: Plans, passes: Sequence[Pass], estimates: Estimates
) -> list[Move]:
    blocks = {t: block for plan in plans.values() for block in plan.blocks for t in block.tensors}
    moves: list[Move] = []
    first = 0
    for part in method.parts:
        if isinstance(part, Graph):
            steps, inputs = steps_of(part, blocks, estimates), places(part.inputs, blocks)
            ledgers = {s: Ledger(steps, plan.blocks, first, inputs) for s, plan in plans.items()}
            for each in passes:
                limits = {ledger: each.limits[space] for space, ledger in ledgers.items()}
                moves += Mover(steps, limits, each.after(moves).policy).moves()
            part.nodes = [step.node for step in steps]
            first += len(steps)
        first += 1
    return moves


def _settled(plans: Plans, moves: list[Move], limit: int) -> tuple[Plans, list[Move]]:
    """As they are, if that does not help."""
    if not (settled := settle(plans[Space.MAIN], limit)):
        return plans, moves
    main, delays = settled
    lost = {main.steps[old]: new - old - 1 for old, new in delays.items()}
    moves = [
        replace(
            move, passed=max(move.passed - lost[move.start], 0), stop=Stop.MEMORY, obstacle=None
        )
        if move.is_hoist and lost.get(move.start)
        else move
        for move in moves
    ]
    return {s: delayed(plan, delays) for s, plan in {**plans, Space.MAIN: main}.items()}, moves


def _adopt(method: Method, plan: MemoryPlan) -> None:
    """Gives the graphs the plan's order of steps."""
    first = 0
    for part in method.parts:
        if isinstance(part, Graph):
            part.nodes = list(filter(None, plan.steps[first : first + len(part.nodes)]))
            first += len(part.nodes)
        first += 1
