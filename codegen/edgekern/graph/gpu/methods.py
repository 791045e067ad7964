"""The ways to compute a product, a convolution or attention on a GPU. Each suits any sizes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from edgekern.graph.gpu.access import WARP


@dataclass(frozen=True)
class Tiled:
    """As in kernels/model/cuda/product.h."""

    rows: int
    columns: int
    warp_rows: int
    warp_columns: int
    slices: int
    splits: int
    stage_depth: int
    ahead: int

    @property
    def threads(self) -> int:
        return self.rows // self.warp_rows * self.columns // self.warp_columns * self.slices * WARP

    @property
    def name(self) -> str:
        warps = f"warps {self.warp_rows}x{self.warp_columns}, slices {self.slices}"
        return f"tile {self.rows}x{self.columns}, {warps}, split {self.splits}"


@dataclass(frozen=True)
class Gemv:
    """As in kernels/model/cuda/gemv.h."""

    team: int

    @property
    def name(self) -> str:
        return f"{self.team} threads for each column"


@dataclass(frozen=True)
class Library:
    """A second kernel follows it, if it cannot do the epilogue."""

    @property
    def name(self) -> str:
        return "cuBLASLt"


ProductMethod: TypeAlias = Tiled | Gemv | Library


@dataclass(frozen=True)
class AttentionTiles:
    """As in kernels/model/cuda/attention.h."""

    queries: int
    keys: int
    splits: int
    ahead: int

    @property
    def name(self) -> str:
        return f"tile {self.queries}x{self.keys}, split {self.splits}"
