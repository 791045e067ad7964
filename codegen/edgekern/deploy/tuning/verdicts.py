"""Whether a difference between two series of times is more than noise."""

from __future__ import annotations

from dataclasses import dataclass
from math import sqrt

import numpy as np

from edgekern.graph.values import Array


@dataclass(frozen=True)
class Ratio:
    """Of one time to another. It is taken round by round, which cancels the machine's drift."""

    # The bounds hold the true median about 19 times in 20, whatever the noise is like.
    low: float
    median: float
    high: float

    @classmethod
    def of(cls, after: Array, before: Array) -> Ratio:
        ratios = np.sort(np.maximum(after, 1) / np.maximum(before, 1))
        outside = max(int(len(ratios) / 2 - sqrt(len(ratios))), 0)
        return cls(float(ratios[outside]), float(np.median(ratios)), float(ratios[-1 - outside]))

    def wins(self, margin: float = 0) -> bool:
        return self.high < 1 and self.median < 1 - margin

    def is_open(self, margin: float = 0) -> bool:
        """Whether more rounds may yet show a win."""
        return not self.wins(margin) and self.low < 1 - margin and self.median < 1 + margin
