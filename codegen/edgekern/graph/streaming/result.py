"""What scheduling gives."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.arena import Arena
from edgekern.graph.graph import Method, Model
from edgekern.graph.streaming.moves import Move
from edgekern.graph.streaming.timeline import Timeline
from edgekern.graph.values import Space


@dataclass(frozen=True)
class Streamed:
    """A model with its transfers, and where everything lies."""

    model: Model
    arenas: dict[Space, Arena]
    resident_bytes: dict[Space, int]
    # The limits that were asked for.
    budgets: dict[Space, int]
    threads: int
    # As `Setting.tile_bytes`.
    tile_bytes: int | None
    # The most transfers that are in flight at once.
    slots: int
    moves: dict[Method, list[Move]]
    # Whether a profile has informed the estimates.
    is_measured: bool
    # By the estimates: if each step loaded its weights and then computed; and as it is.
    before: dict[Method, Timeline]
    after: dict[Method, Timeline]

    @property
    def peak_fast_bytes(self) -> int:
        return self.arenas[Space.MAIN].size(self.threads) + self.resident_bytes[Space.MAIN]

    # The rest are for one call of each method.
    @property
    def transfer_bytes(self) -> int:
        return sum(span.node.output.nbytes for t in self.after.values() for span in t.transfers)

    @property
    def exposed_before(self) -> float:
        return sum(timeline.exposed for timeline in self.before.values())

    @property
    def exposed_after(self) -> float:
        return sum(timeline.exposed for timeline in self.after.values())
