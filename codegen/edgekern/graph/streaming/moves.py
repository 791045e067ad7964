"""Moves each start earlier, or each wait later, so that steps compute while transfers run.

The two passes mirror each other. The step that moves heads a group, which looks at its neighbour:
one that it depends on, or that depends on it, joins the group, and any other trades places with it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from edgekern.graph.node import Node
from edgekern.graph.streaming.ledger import Ledger
from edgekern.graph.streaming.policy import Policy
from edgekern.graph.streaming.steps import Step, Transfer

# In flight at once.
MOST_TRANSFERS = 32
# Steps that a move takes along because of a dependency.
_MOST_DEPENDENCIES = 8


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
        text = f"passed {self.passed} step{'s' * (self.passed != 1)}"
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


@dataclass(slots=True)
class _Change:
    """What a trade of places adds to a transfer's fields."""

    overlap: float = 0.0
    ahead: int = 0
    seconds_ahead: float = 0.0
    # Whether one that started after it now starts before it.
    is_overtaken: bool = False


_NO_CHANGE = _Change()


class Mover:
    """One pass over one graph. It reorders `steps`, and keeps the ledgers within their limits."""

    def __init__(self, steps: list[Step], limits: Mapping[Ledger, int], policy: Policy) -> None:
        self._steps, self._limits, self._policy = steps, limits, policy

    def moves(self) -> Iterator[Move]:
        """The transfer that is needed first has the first claim on memory."""
        is_hoist, most = self._policy.is_hoist, self._policy.most_moves
        transfers = [s.transfer for s in self._steps if s.transfer and s is s.transfer.wait]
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

        while not (policy.uses_estimates and self._slack(transfer, _NO_CHANGE) >= 0):
            position = group.steps[0].position - 1 if is_hoist else group.steps[-1].position + 1
            if not 0 <= position < len(self._steps):
                return stopped(Stop.DEPENDENCY if tie else Stop.EDGE, tie)
            other = self._steps[position]
            if group.is_tied_to(other):
                tie, dependencies = tie or other.node, dependencies + 1
                is_fixed = other.node.has_effects or (
                    other.transfer and not policy.groups_transfers
                )
                if is_fixed or dependencies > _MOST_DEPENDENCIES:
                    return stopped(Stop.DEPENDENCY, tie)
            else:
                is_peer = other.transfer and (other is other.transfer.start) == is_hoist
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

    def _slack(self, transfer: Transfer, change: _Change) -> float:
        """The overlap beyond what is wanted, if all that are ahead of it have yet to run."""
        policy = self._policy
        busy = transfer.seconds + transfer.seconds_ahead + change.seconds_ahead
        wanted = busy * policy.transfer_factor * (1 + policy.extra_overlap)
        return (transfer.overlap + change.overlap) * policy.compute_factor - wanted

    def _trade(self, early: Sequence[Step], late: Sequence[Step]) -> Stop | None:
        """Puts `late` before `early`, or says why not."""
        changes = _changes(early, late)
        for transfer, change in changes.items():
            if transfer.ahead + change.ahead >= MOST_TRANSFERS:
                return Stop.QUEUE
            is_harmed = change.overlap < 0 or change.is_overtaken
            if is_harmed and self._policy.uses_estimates and self._slack(transfer, change) < 0:
                return Stop.EXPOSES
        position, clock, steps = early[0].position, early[0].begins, [*late, *early]
        trials = []
        for ledger, limit in self._limits.items():
            trial = ledger.tried(position, steps)
            peak = max(trial.during)
            if peak > limit and peak > max(ledger.during[position : position + len(steps)]):
                return Stop.MEMORY
            trials.append((ledger, trial))

        for ledger, trial in trials:
            ledger.enter(position, trial)
        for transfer, change in changes.items():
            transfer.ahead += change.ahead
            transfer.seconds_ahead += change.seconds_ahead
        for step in steps:
            self._steps[position], step.position, step.begins = step, position, clock
            position, clock = position + 1, clock + step.seconds
        return None


def _changes(early: Sequence[Step], late: Sequence[Step]) -> dict[Transfer, _Change]:
    changes: dict[Transfer, _Change] = {}
    for own, others, sign in ((early, late, 1), (late, early, -1)):
        # One side moves later by the other's time. Its starts get behind the other's starts in
        # the queue, and no longer behind those whose waits they pass. The other side mirrors that.
        delay = queued = 0.0
        count, has_start = 0, False
        for other in others:
            delay += other.seconds
            if transfer := other.transfer:
                joins = 1 if other is transfer.start else -1
                count, queued = count + joins, queued + joins * transfer.seconds
                has_start |= joins > 0
        for step in own:
            if transfer := step.transfer:
                change = changes.setdefault(transfer, _Change())
                if step is transfer.wait:
                    change.overlap += sign * delay
                else:
                    change.overlap -= sign * delay
                    change.ahead, change.seconds_ahead = sign * count, sign * queued
                    change.is_overtaken = has_start and sign > 0
    return changes
