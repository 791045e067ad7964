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
    """Of a block that a step of this graph is the last to touch."""

    size: int
    last: Step


@dataclass(eq=False, slots=True)
class _Entry:
    """Of a step. Whatever else touches a block depends on its first step, so `taken` is fixed."""

    lives: list[_Life]
    taken: int = 0
    freed: int = 0
    # While it runs.
    live: int = 0


class Ledger:
    """For one space."""

    def __init__(
        self,
        steps: Sequence[Step],
        blocks: Sequence[Block],
        first: int,
        inputs: frozenset[Hashable],
    ) -> None:
        """`first` is the place of `steps[0]` in its method, and `inputs` are the graph's."""
        self._entries = {step: _Entry([]) for step in steps}
        self._at_entry = 0
        lives: dict[Hashable, _Life] = {}
        for block in blocks:
            born, dies = block.first - first, block.last - first
            if dies < 0 or born >= len(steps):
                continue
            if born >= 0 and block in steps[born].writes and block not in inputs:
                self._entries[steps[born]].taken += block.size
            else:
                self._at_entry += block.size
            if dies < len(steps):
                lives[block] = _Life(block.size, steps[dies])
                self._entries[steps[dies]].freed += block.size
        for step, entry in self._entries.items():
            entry.lives = [lives[each] for each in step.reads | step.writes if each in lives]
        self._recount(steps, self._at_entry)

    def taken_by(self, step: Step) -> int:
        return self._entries[step].taken

    def live_at(self, step: Step) -> int:
        return self._entries[step].live

    def allows(self, early: Sequence[Step], late: Sequence[Step], limit: int) -> bool:
        """Whether their peak stays within the limit, or is no worse, if `late` comes first."""
        entries = self._entries
        live, peak = entries[early[0]].live - entries[early[0]].taken, 0
        former = self._hand_over(early, late)
        for step in (*late, *early):
            entry = entries[step]
            live += entry.taken
            peak = live if live > peak else peak
            limit = entry.live if entry.live > limit else limit
            live -= entry.freed
        for life, step in reversed(former):
            self._end_at(life, step)
        return peak <= limit

    def trade(self, early: Sequence[Step], late: Sequence[Step]) -> None:
        """While the steps still have their old positions."""
        entry = self._entries[early[0]]
        self._hand_over(early, late)
        self._recount((*late, *early), entry.live - entry.taken)

    def check(self, steps: Sequence[Step]) -> None:
        """Counts again, from which steps touch which blocks."""
        changes = [self._entries[step].taken for step in steps] + [0]
        ends = {life: at for at, step in enumerate(steps) for life in self._entries[step].lives}
        for life, position in ends.items():
            changes[position + 1] -= life.size
        for step, counted in zip(steps, accumulate(changes), strict=False):
            if (kept := self._entries[step].live) != self._at_entry + counted:
                raise MalformedGraph(
                    f"{self._at_entry + counted} bytes are live at step {step.position}"
                    f" ({step.node.kernel}), but the scheduler has {kept}"
                )

    def _hand_over(self, early: Sequence[Step], late: Sequence[Step]) -> list[tuple[_Life, Step]]:
        """Ends the blocks that both runs read in `early`. Returns where they did end."""
        first, last, former = late[0].position, late[-1].position, []
        for step in reversed(early):
            for life in self._entries[step].lives:
                if first <= life.last.position <= last:
                    former.append((life, life.last))
                    self._end_at(life, step)
        return former

    def _end_at(self, life: _Life, step: Step) -> None:
        self._entries[life.last].freed -= life.size
        self._entries[step].freed += life.size
        life.last = step

    def _recount(self, steps: Sequence[Step], live: int) -> None:
        for step in steps:
            entry = self._entries[step]
            entry.live = live = live + entry.taken
            live -= entry.freed
