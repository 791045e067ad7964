"""What the options allow each of the two passes that move steps."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern._config import Options


@dataclass(frozen=True)
class Policy:
    """docs/scheduling.md describes the fields, as options."""

    # Starts move earlier, or else waits move later.
    is_hoist: bool
    most_moves: int | None
    memory_growth: float
    uses_estimates: bool
    transfer_factor: float
    compute_factor: float
    extra_overlap: float
    passes_transfers: bool
    groups_transfers: bool
    checks_memory: bool


def policies(options: Options) -> tuple[Policy, Policy]:
    """In the order that the passes run."""
    hoist = Policy(
        is_hoist=True,
        most_moves=options.max_hoists,
        memory_growth=options.hoist_memory_growth,
        uses_estimates=options.hoist_uses_estimates,
        transfer_factor=options.hoist_transfer_factor,
        compute_factor=options.hoist_compute_factor,
        extra_overlap=options.hoist_extra_overlap,
        passes_transfers=options.hoist_passes_transfers,
        groups_transfers=options.hoist_groups_transfers,
        checks_memory=options.check_schedule_memory,
    )
    sink = Policy(
        is_hoist=False,
        most_moves=options.max_sinks,
        memory_growth=options.sink_memory_growth,
        uses_estimates=options.sink_uses_estimates,
        transfer_factor=options.sink_transfer_factor,
        compute_factor=options.sink_compute_factor,
        extra_overlap=options.sink_extra_overlap,
        passes_transfers=options.sink_passes_transfers,
        groups_transfers=options.sink_groups_transfers,
        checks_memory=options.check_schedule_memory,
    )
    return hoist, sink
