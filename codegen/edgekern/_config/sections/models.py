from dataclasses import dataclass
from pathlib import Path

from edgekern._config.kinds import BOOL, BYTES, NAMES, PATH, one_of, whole
from edgekern._config.option import option


@dataclass(frozen=True)
class Models:
    """[Compiling a model](compiled-models.md)."""

    optimize_for: str = option("speed", one_of("speed", "size"), "What the code is made for.")
    disabled_passes: frozenset[str] = option(
        frozenset(), NAMES, "[Passes](passes.md) to turn off, or `all`."
    )
    capture_scalar_outputs: bool = option(
        True, BOOL, "Off, refuses a model that turns a tensor's data into a scalar."
    )
    capture_dynamic_output_shape_ops: bool = option(
        True, BOOL, "Off, refuses a model in which a size depends on a tensor's data."
    )
    kernel_scratch_bytes: int | None = option(
        None,
        BYTES,
        "Scratch for your own kernels and those with Python launchers, for each thread. "
        "Unset, it is 256 KiB, or a sixteenth of a board's RAM.",
    )
    missing_operators_file: Path | None = option(
        None, PATH, "Operators without a kernel are appended to it, one to a line."
    )
    firmware_timeout_seconds: int = option(60, whole(1, 999999), "When `run` gives up on a board.")
