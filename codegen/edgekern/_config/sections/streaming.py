from dataclasses import dataclass

from edgekern._config.kinds import BOOL, BYTES, Kind, one_of, real, whole
from edgekern._config.option import option


def _rate(value: object) -> int:
    if not (rate := BYTES.check(value)):
        raise ValueError
    return rate


_RATE = Kind("a number of bytes above 0, such as 50MiB", _rate)
_FACTOR = real(0, 1000)


@dataclass(frozen=True)
class Streaming:
    """[Weights in slow memory](streaming.md), and [when they are fetched](scheduling.md)."""

    memory_budget: int | None = option(
        None, BYTES, "The most fast memory that a model may take. Weights beyond it stream in."
    )
    transfer_limit: int | None = option(
        None, BYTES, "The most bytes a second that `run` reads of the weights file."
    )
    host_memory_budget: int | None = option(
        None, BYTES, "On a GPU target, the most that the steps on the CPU may take."
    )
    stream_weights: bool = option(
        False, BOOL, "Streams every weight, with or without a budget, and keeps none resident."
    )
    stream_threads: int = option(
        1, whole(1, 1024), "The threads whose scratch the budget must hold."
    )
    transfer_rate: int | None = option(
        None,
        _RATE,
        "Bytes a second from the slow memory, for estimates. Unset, it is `1GiB`; `32MiB` on a"
        " board, and `8GiB` on a GPU.",
    )
    stream_estimates: str = option(
        "measured",
        one_of("measured", "modelled"),
        "Where the steps' times come from. `measured` models only those that no profile has.",
    )
    max_hoists: int | None = option(None, whole(0), "Moves only so many starts, for bisecting.")
    max_sinks: int | None = option(None, whole(0), "Moves only so many waits, for bisecting.")
    hoist_memory_growth: float = option(
        0.2, _FACTOR, "Without a budget, the share by which moving starts may raise the peak."
    )
    sink_memory_growth: float = option(0.2, _FACTOR, "The same for moving waits.")
    hoist_uses_estimates: bool = option(
        True, BOOL, "If not, a start moves as far as it can, whatever the overlap."
    )
    sink_uses_estimates: bool = option(True, BOOL, "The same for a wait.")
    hoist_transfer_factor: float = option(
        2.0, _FACTOR, "Multiplies the transfers' times, when starts move."
    )
    sink_transfer_factor: float = option(2.0, _FACTOR, "The same when waits move.")
    hoist_compute_factor: float = option(
        1.0, _FACTOR, "Multiplies the other steps' times, when starts move."
    )
    sink_compute_factor: float = option(1.0, _FACTOR, "The same when waits move.")
    hoist_extra_overlap: float = option(
        0.5, _FACTOR, "A start stops once the overlap exceeds its transfer by this share."
    )
    sink_extra_overlap: float = option(0.5, _FACTOR, "The same for a wait.")
    hoist_passes_transfers: bool = option(
        False, BOOL, "Whether a start may pass another, and so go ahead of it in the queue."
    )
    sink_passes_transfers: bool = option(False, BOOL, "Whether a wait may pass another.")
    hoist_groups_transfers: bool = option(
        True, BOOL, "Whether a start may take the steps of other transfers along."
    )
    sink_groups_transfers: bool = option(True, BOOL, "The same for a wait.")
    check_schedule_memory: bool = option(
        False, BOOL, "Counts the live bytes afresh after each move, and fails if they differ."
    )
    verbose_schedule: bool = option(
        False, BOOL, "Logs each move, and why it stopped, whether or not `verbose` is on."
    )
