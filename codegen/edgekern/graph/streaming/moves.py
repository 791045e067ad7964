"""Moves each start earlier, or each wait later, so that steps compute while transfers run.

The two passes mirror each other. The step that moves heads a group, which looks at its neighbour:
one that it depends on, or that depends on it, joins the group, and any other trades places with it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeAlias

from edgekern._plural import count_of
from edgekern.graph.node import Node
from edgekern.graph.streaming.ledger import Ledger
from edgekern.graph.streaming.policy import Policy
from edgekern.graph.streaming.steps import Step, Transfer

# In flight at once.
MOST_TRANSFERS = 32
# Steps that a move takes along because of a dependency.
_MOST_DEPENDENCIES = 8

# Of a run of steps: its seconds; what it adds to the transfers in flight, by count and in seconds;
# and whether it starts any.
_Effect: TypeAlias = tuple[float, int, float, bool]


class Stop(Enum):
    OVERLAP = "enough overlap"
    DEPENDENCY = "a dependency"
    EXPOSES = "a transfer that it would expose"
    MEMORY = "the memory limit"
    ORDER = "the order of transfers"
    QUEUE = "a full queue"
    EDGE = "the graph's edge"
    CAP = "the cap on moves"


@dataclass(frozen=True)
class Move:
    is_hoist: bool
    # The transfer's.
    start: Node
    # How many steps it passed, and how many others went with it.
    passed: int
    taken: int
    stop: Stop
    # The step that was in the way.
    obstacle: Node | None = None

    @property
    def summary(self) -> str:
        """As in "passed 3 steps; stopped by the memory limit (matmul)"."""
        text = f"passed {count_of(self.passed, 'step')}"
        if self.taken:
            text += f", with {self.taken} more"
        text += f"; stopped by {self.stop.value}"
        return f"{text} ({self.obstacle.kernel})" if self.obstacle else text


@dataclass
class _Group:
    steps: list[Step] = field(default_factory=list)
    reads: set[Hashable] = field(default_factory=set)
    writes: set[Hashable] = field(default_factory=set)

    def add(self, step: Step, at_front: bool) -> None:
        self.steps.insert(0 if at_front else len(self.steps), step)
        self.reads |= step.reads
        self.writes |= step.writes

    def is_tied_to(self, step: Step) -> bool:
        return not (
            self.writes.isdisjoint(step.reads)
            and self.writes.isdisjoint(step.writes)
            and self.reads.isdisjoint(step.writes)
        )


class Mover:
    """One pass over one graph. It reorders `steps`, and keeps the ledgers within their limits."""

    def __init__(self, steps: list[Step], limits: Mapping[Ledger, int], policy: Policy) -> None:
        self._steps, self._limits, self._policy = steps, limits, policy

    def moves(self) -> Iterator[Move]:
        """The transfer that is needed first has the first claim on memory."""
        is_hoist, most = self._policy.is_hoist, self._policy.most_moves
        transfers = [s.transfer for s in self._steps if s.transfer and not s.is_start]
        made = 0
        for transfer in transfers if is_hoist else reversed(transfers):
            if most is not None and made >= most:
                yield Move(is_hoist, transfer.start.node, 0, 0, Stop.CAP)
                continue
            move = self._move(transfer)
            made += move.passed > 0
            for ledger in self._limits if self._policy.checks_memory else ():
                ledger.check(self._steps)
            yield move

    def _move(self, transfer: Transfer) -> Move:
        policy, is_hoist = self._policy, self._policy.is_hoist
        group = _Group()
        group.add(transfer.start if is_hoist else transfer.wait, is_hoist)
        passed = taken = dependencies = 0
        # The first dependency that has joined since the group last moved.
        tie: Node | None = None

        def stopped(stop: Stop, obstacle: Node | None = None) -> Move:
            return Move(is_hoist, transfer.start.node, passed, taken, stop, obstacle)

        while not (policy.uses_estimates and self._has_enough(transfer)):
            if is_hoist and not passed and len(group.steps) == 1:
                run = self._clear_run(transfer)
                if run and not self._trade(run, group.steps):
                    passed = len(run)
                    continue
            position = group.steps[0].position - 1 if is_hoist else group.steps[-1].position + 1
            if not 0 <= position < len(self._steps):
                return stopped(Stop.DEPENDENCY if tie else Stop.EDGE, tie)
            other = self._steps[position]
            if group.is_tied_to(other):
                tie, dependencies = tie or other.node, dependencies + 1
                is_barred = other.transfer and not policy.groups_transfers
                if is_barred or other.node.has_effects or dependencies > _MOST_DEPENDENCIES:
                    return stopped(Stop.DEPENDENCY, tie)
            else:
                is_peer = other.transfer and other.is_start == is_hoist
                if is_peer and not policy.passes_transfers:
                    stop: Stop | None = Stop.ORDER
                elif is_hoist:
                    stop = self._trade([other], group.steps)
                else:
                    stop = self._trade(group.steps, [other])
                if stop is None:
                    passed, taken, tie = passed + 1, len(group.steps) - 1, None
                    continue
                if not (is_peer and policy.groups_transfers):
                    return stopped(stop, other.node)
            group.add(other, is_hoist)
        return stopped(Stop.OVERLAP)

    def _clear_run(self, transfer: Transfer) -> list[Step]:
        """The steps that a start can plainly pass alone. One trade with all of them saves time."""
        start, steps, checks = transfer.start, self._steps, self._policy.uses_estimates
        first = stop = start.position
        ledger = max(self._limits, key=lambda each: each.taken_by(start))
        limit = self._limits[ledger] - ledger.taken_by(start)
        queued, count = 0.0, transfer.ahead + 1
        while first and ledger.live_at(steps[first - 1]) <= limit:
            other = steps[first - 1]
            if other.is_start or not start.reads.isdisjoint(other.writes):
                break
            first -= 1
            if other.transfer:
                queued, count = queued + other.transfer.seconds, count + 1
                if count == MOST_TRANSFERS:
                    break
            elif checks and self._has_enough(transfer, start.begins - other.begins, queued):
                break
        return steps[first:stop]

    def _has_enough(self, transfer: Transfer, overlap: float = 0.0, queued: float = 0.0) -> bool:
        return self._is_hidden(transfer, overlap, queued, 1 + self._policy.extra_overlap)

    def _is_hidden(
        self, transfer: Transfer, overlap: float, queued: float = 0.0, margin: float = 1.0
    ) -> bool:
        """With more overlap, and more time in the queue. All that are ahead may have yet to run."""
        policy = self._policy
        overlap += transfer.wait.begins - transfer.start.begins
        queued += transfer.seconds_ahead + transfer.seconds
        return overlap * policy.compute_factor >= queued * policy.transfer_factor * margin

    def _trade(self, early: Sequence[Step], late: Sequence[Step]) -> Stop | None:
        """Puts `late` before `early`, or says why not."""
        first, second = _effect(early), _effect(late)
        if stop := self._harm(early, late, first, second):
            return stop
        for ledger, limit in self._limits.items():
            if not ledger.allows(early, late, limit):
                return Stop.MEMORY
        for ledger in self._limits:
            ledger.trade(early, late)
        for steps, sign, (_, count, queued, _) in (early, 1, second), (late, -1, first):
            for step in steps if count or queued else ():
                if step.is_start and step.transfer:
                    step.transfer.ahead += sign * count
                    step.transfer.seconds_ahead += sign * queued
        position, clock = early[0].position, early[0].begins
        for step in (*late, *early):
            self._steps[position], step.position, step.begins = step, position, clock
            position, clock = position + 1, clock + step.seconds
        return None

    def _harm(
        self, early: Sequence[Step], late: Sequence[Step], first: _Effect, second: _Effect
    ) -> Stop | None:
        """A start loses by moving later or by being passed, and a wait by moving earlier."""
        checks = self._policy.uses_estimates
        seconds, count, queued, has_start = second
        for step in early:
            if step.is_start and (transfer := step.transfer):
                is_passed = transfer.wait.position > early[-1].position
                lost = seconds * is_passed
                if transfer.ahead + count >= MOST_TRANSFERS:
                    return Stop.QUEUE
                if checks and (lost or has_start) and not self._is_hidden(transfer, -lost, queued):
                    return Stop.EXPOSES
        seconds, count, _, _ = first
        for step in late:
            if not (transfer := step.transfer):
                continue
            if step.is_start:
                if transfer.ahead - count >= MOST_TRANSFERS:
                    return Stop.QUEUE
                continue
            lost = seconds * (transfer.start.position < late[0].position)
            if checks and lost and not self._is_hidden(transfer, -lost):
                return Stop.EXPOSES
        return None


def _effect(steps: Sequence[Step]) -> _Effect:
    seconds, count, queued, has_start = 0.0, 0, 0.0, False
    for step in steps:
        if not step.transfer:
            seconds += step.seconds
        elif step.is_start:
            count, queued, has_start = count + 1, queued + step.transfer.seconds, True
        else:
            count, queued = count - 1, queued - step.transfer.seconds
    return seconds, count, queued, has_start
