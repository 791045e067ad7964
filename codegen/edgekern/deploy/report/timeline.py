"""A method's steps, transfers and memory over time, before the scheduler's moves and after."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from math import floor, log10

from edgekern.deploy.report.picture import WIDTH
from edgekern.graph.graph import Method
from edgekern.graph.node import Node
from edgekern.graph.streaming.moves import Move
from edgekern.graph.streaming.nodes import Start, Wait
from edgekern.graph.streaming.result import Streamed
from edgekern.graph.streaming.timeline import Span, Timeline
from edgekern.graph.values import Space

# Of the plot, between the lanes' names and the right margin.
LEFT, RIGHT = 78, WIDTH - 8
# The top and the height of each lane.
LANES = {"Compute": (6, 22), "Transfers": (34, 22), "Memory": (62, 70)}
HEIGHT = 154
_MOST_TICKS = 10


@dataclass(frozen=True)
class Bar:
    lane: str
    # A class of the page's style.
    kind: str
    x: float
    width: float
    title: str


@dataclass(frozen=True)
class Chart:
    title: str
    timeline: Timeline
    width: float
    bars: list[Bar]
    # The outline of the fast memory in use, as a polygon's points.
    memory: str
    peak: int


@dataclass(frozen=True)
class TransferRow:
    name: str
    size: int
    seconds: float
    exposed: float
    hoist: str
    sink: str


@dataclass(frozen=True)
class Schedule:
    charts: list[Chart]
    # Each one's place and label.
    ticks: list[tuple[float, str]]
    # The height of the resident weights' top in the memory lane, whose own top is `ceiling` bytes.
    resident_y: float
    ceiling: int
    transfers: list[TransferRow]
    # For starts and for waits: how many moves stopped for each reason.
    stops: dict[str, list[tuple[str, int]]]


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:g} {unit}" if seconds else "0"


def schedule_of(streamed: Streamed, method: Method) -> Schedule | None:
    """None if nothing streams in it."""
    before, after, moves = streamed.before[method], streamed.after[method], streamed.moves[method]
    if not after.transfers:
        return None
    ceiling = streamed.budgets.get(Space.MAIN, streamed.peak_fast_bytes)
    fixed = streamed.peak_fast_bytes - streamed.arenas[Space.MAIN].activation_bytes
    scale = _Scale(max(before.seconds, after.seconds), ceiling, fixed)
    counts = {
        name: Counter(move.stop.value for move in moves if move.is_hoist == is_hoist).most_common()
        for name, is_hoist in (("Starts", True), ("Waits", False))
    }
    return Schedule(
        charts=[scale.chart("Load, then compute", before), scale.chart("As scheduled", after)],
        ticks=scale.ticks(),
        resident_y=scale.y(streamed.resident_bytes[Space.MAIN]),
        ceiling=ceiling,
        transfers=_rows(after, moves),
        stops=counts,
    )


@dataclass(frozen=True)
class _Scale:
    seconds: float
    ceiling: int
    # All but the activations and the buffers.
    fixed: int

    def x(self, seconds: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * seconds / self.seconds, 2)

    def y(self, size: int) -> float:
        top, height = LANES["Memory"]
        return round(top + height * (1 - size / self.ceiling), 2)

    def ticks(self) -> list[tuple[float, str]]:
        power = 10.0 ** floor(log10(self.seconds / _MOST_TICKS))
        step = next(n * power for n in (1, 2, 5, 10, 20) if self.seconds < n * power * _MOST_TICKS)
        times = (count * step for count in range(_MOST_TICKS))
        return [(self.x(t), duration(t)) for t in times if t < 0.95 * self.seconds]

    def chart(self, title: str, timeline: Timeline) -> Chart:
        busy = [span for span in timeline.steps if span.ends > span.begins]
        bars = [self._bar("Compute", span) for span in busy]
        bars += (self._bar("Transfers", span) for span in timeline.transfers)
        points = [(0.0, 0)]
        for span in busy:
            points += (span.begins, self.fixed + span.live), (span.ends, self.fixed + span.live)
        points.append((timeline.seconds, 0))
        outline = " ".join(f"{self.x(seconds)},{self.y(size)}" for seconds, size in points)
        peak = self.fixed + max(span.live for span in timeline.steps)
        return Chart(
            title, timeline, round(self.x(timeline.seconds) - LEFT, 2), bars, outline, peak
        )

    def _bar(self, lane: str, span: Span) -> Bar:
        node, kind = span.node, "step"
        what = f"{node.kernel} ({' + '.join(origin.short_name for origin in node.origins)})"
        if isinstance(node, Start):
            kind, what = "transfer", f"{node.output.name}, {node.output.nbytes:,} bytes"
        elif isinstance(node, Wait):
            kind, what = "stall", f"waiting for {node.buffer.name}"
        title = f"{what.removesuffix(' ()')}: {duration(span.ends - span.begins)}"
        x = self.x(span.begins)
        return Bar(lane, kind, x, round(max(self.x(span.ends) - x, 0.2), 2), title)


def _rows(timeline: Timeline, moves: list[Move]) -> list[TransferRow]:
    summaries: dict[tuple[Node, bool], str] = {(m.start, m.is_hoist): m.summary for m in moves}
    stalls = {s.node.buffer: s.ends - s.begins for s in timeline.steps if isinstance(s.node, Wait)}
    return [
        TransferRow(
            name=span.node.output.name,
            size=span.node.output.nbytes,
            seconds=span.ends - span.begins,
            exposed=stalls[span.node.output],
            hoist=summaries[span.node, True],
            sink=summaries[span.node, False],
        )
        for span in timeline.transfers
    ]
