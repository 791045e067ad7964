from dataclasses import dataclass

from edgekern._config.kinds import BOOL, NAMES, whole
from edgekern._config.option import option


@dataclass(frozen=True)
class Specialisation:
    """Which integer arguments a launched kernel is [compiled for](specialisation.md)."""

    dynamic_shapes: bool = option(
        True, BOOL, "Lets an integer become a run-time value. Off, each value is compiled for."
    )
    assume_static_by_default: bool = option(
        True, BOOL, "Compiles for the first value of each integer. Off, all start dynamic."
    )
    automatic_dynamic_shapes: bool = option(
        True, BOOL, "Makes an integer dynamic once a second value is seen."
    )
    dynamic_sources: frozenset[str] = option(
        frozenset(), NAMES, "Arguments that are always dynamic: `n`, `kernel.n` or `stride_*`."
    )
    unbacked_sources: frozenset[str] = option(
        frozenset(), NAMES, "Arguments that are never specialised, not even on 0 or 1."
    )
    recompile_limit: int = option(
        8, whole(1), "How many forms one kernel may have for one set of types and constants."
    )
    accumulated_recompile_limit: int = option(
        256, whole(1), "How many forms one kernel may have in all."
    )
    fail_on_recompile_limit_hit: bool = option(
        False, BOOL, "Makes a limit an error. Off, the general form is used and the log says why."
    )
