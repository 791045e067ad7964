"""Has a compiled model stream its weights, and checks the schedule before any code is written."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from edgekern._config import Options
from edgekern._log import show
from edgekern.errors import LoweringException
from edgekern.graph.driver import MEMORY_REUSE
from edgekern.graph.faults import blaming_node
from edgekern.graph.graph import Model
from edgekern.graph.node import Scratch
from edgekern.graph.setting import Setting
from edgekern.graph.streaming.estimates import Estimates
from edgekern.graph.streaming.planner import Planner
from edgekern.graph.streaming.result import Streamed
from edgekern.graph.streaming.verifier import verify_schedule
from edgekern.graph.values import Space

_LOG = logging.getLogger("edgekern.schedule")
_WAY_ROUND = "--set max_hoists=0 --set max_sinks=0 keeps each transfer beside its step"


def within_budget(
    whole: Model,
    tiled: Callable[[int], Model],
    needs: Callable[[Model, Space], Iterable[Scratch]],
    setting: Setting,
    options: Options,
) -> Streamed:
    """The arguments are as a `Planner` has them."""
    target, reuses_memory = setting.target, MEMORY_REUSE not in setting.disabled
    with blaming_node(LoweringException, "scheduling the transfers", whole.path, _WAY_ROUND):
        estimates = Estimates(target, options, setting.step_seconds, whole)
        streamed = Planner(whole, tiled, needs, target, options, estimates, reuses_memory).plan()
        verify_schedule(streamed.model, streamed.arenas, streamed.budgets, streamed.threads)
    if options.verbose_schedule:
        for line in _moves(streamed):
            show(_LOG, line)
    _LOG.debug(
        "%d bytes are resident and %d stream; transfers hold up %.3f ms, and %.3f ms without moves",
        streamed.resident_bytes[Space.MAIN],
        streamed.transfer_bytes,
        1e3 * streamed.exposed_after,
        1e3 * streamed.exposed_before,
    )
    return streamed


def _moves(streamed: Streamed) -> Iterator[str]:
    for method, moves in streamed.moves.items():
        for move in moves:
            which = "start of" if move.is_hoist else "wait for"
            yield f"{method.name}: the {which} {move.start.output.name} {move.summary}"


def without_streaming(options: Options) -> Options:
    return replace(options, memory_budget=None, host_memory_budget=None, stream_weights=False)
