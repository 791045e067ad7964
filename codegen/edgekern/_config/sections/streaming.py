from dataclasses import dataclass

from edgekern._config.kinds import BYTES
from edgekern._config.option import option


@dataclass(frozen=True)
class Streaming:
    """[Weights in slow memory](streaming.md)."""

    memory_budget: int | None = option(
        None, BYTES, "The most fast memory that a model may take. Weights beyond it stream in."
    )
    transfer_limit: int | None = option(
        None, BYTES, "The most bytes a second that `run` reads of the weights file."
    )
