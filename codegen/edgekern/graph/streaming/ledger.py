"""Keeps count of the live bytes while steps trade places, at a cost that is theirs alone."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from edgekern.graph.memory import Block
from edgekern.graph.streaming.steps import Step
from edgekern.graph.verify import MalformedGraph


@dataclass(eq=False, slots=True)
class _Life:
    """Of a block. An end that lies outside the graph is None."""

    size: int
    first: Step | None
    last: Step | None


@dataclass(slots=True)
class Trial:
    during: list[int]
    after: list[int]
    firsts: dict[_Life, Step]
    lasts: dict[_Life, Step]


class Ledger:
    """The bytes that are live in one space."""

    def __init__(
        self,
        steps: Sequence[Step],
        blocks: Sequence[Block],
        first: int,
        entering: frozenset[Hashable],
    ) -> None:
        """`first` is the place of `steps[0]` in its method. `entering` hold the graph's inputs."""
        lives: dict[Hashable, _Life] = {}
        at_entry = 0
        for block in blocks:
            born, dies = block.first - first, block.last - first
            is_older = born < 0 or block in entering
            if dies >= 0 and born < len(steps):
                ends = None if is_older else steps[born], steps[dies] if dies < len(steps) else None
                lives[block] = _Life(block.size, *ends)
                at_entry += block.size * is_older
        self._lives = {s: [lives[b] for b in s.reads | s.writes if b in lives] for s in steps}
        for life in lives.values():
            # A loop keeps a variable for longer than its steps touch it.
            for end in filter(None, (life.first, life.last)):
                if life not in self._lives[end]:
                    self._lives[end].append(life)
        # Before the step at each position, and while it runs.
        self.between = [at_entry] * (len(steps) + 1)
        self.during = [0] * len(steps)
        self.enter(0, self.tried(0, steps))

    def tried(self, position: int, steps: Sequence[Step]) -> Trial:
        """As it would be if the steps from `position` on came in this order."""
        stop = position + len(steps)
        firsts: dict[_Life, Step] = {}
        lasts: dict[_Life, Step] = {}
        for step in steps:
            for life in self._lives[step]:
                if life.first and life.first.position >= position:
                    firsts.setdefault(life, step)
                if life.last and life.last.position < stop:
                    lasts[life] = step
        live, during, after = self.between[position], [], []
        for step in steps:
            freed = 0
            for life in self._lives[step]:
                if firsts.get(life) is step:
                    live += life.size
                if lasts.get(life) is step:
                    freed += life.size
            during.append(live)
            live -= freed
            after.append(live)
        return Trial(during, after, firsts, lasts)

    def enter(self, position: int, trial: Trial) -> None:
        stop = position + len(trial.during)
        self.during[position:stop] = trial.during
        self.between[position + 1 : stop + 1] = trial.after
        for life, step in trial.firsts.items():
            life.first = step
        for life, step in trial.lasts.items():
            life.last = step

    def check(self, steps: Sequence[Step]) -> None:
        """Counts again from nothing but which steps touch which blocks."""
        touches: dict[_Life, list[int]] = {}
        for position, step in enumerate(steps):
            for life in self._lives[step]:
                touches.setdefault(life, []).append(position)
        changes = [self.between[0]] + [0] * len(steps)
        for life, positions in touches.items():
            changes[positions[0]] += life.size if life.first else 0
            changes[positions[-1] + 1] -= life.size if life.last else 0
        for step, kept, counted in zip(steps, self.during, accumulate(changes), strict=False):
            if kept != counted:
                raise MalformedGraph(
                    f"{counted} bytes are live at step {step.position} ({step.node.kernel}),"
                    f" but the scheduler has {kept}"
                )
