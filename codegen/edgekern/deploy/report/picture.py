"""The arena over time, as rectangles: steps run to the right, and offsets upwards."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.memory import MemoryPlan
from edgekern.graph.printer import describe

WIDTH, HEIGHT = 960, 280
_SHADES = 5


@dataclass(frozen=True)
class Rectangle:
    x: float
    y: float
    width: float
    height: float
    shade: int
    title: str


def arena_rectangles(plan: MemoryPlan) -> list[Rectangle]:
    if not plan.size:
        return []
    across, up = WIDTH / len(plan.steps), HEIGHT / plan.size
    return [
        Rectangle(
            x=round(block.first * across, 2),
            y=round(HEIGHT - (block.offset + block.size) * up, 2),
            width=round((block.last - block.first + 1) * across, 2),
            height=round(max(block.size * up, 0.5), 2),
            shade=number % _SHADES,
            title=f"{block.size:,} bytes at {block.offset:,}: "
            + ", then ".join(f"{tensor.name} {describe(tensor)}" for tensor in block.tensors),
        )
        for number, block in enumerate(plan.blocks)
        if block.size
    ]
