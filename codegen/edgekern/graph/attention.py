"""Attention of floats, as one node."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod

from edgekern.graph.blocking import CYCLES_PER_THREAD, ranked_tiles
from edgekern.graph.choices import in_varied_order
from edgekern.graph.gpu.methods import AttentionTiles
from edgekern.graph.matrices import has_dense_rows
from edgekern.graph.node import Node, Scratch
from edgekern.graph.rounding import round_up
from edgekern.graph.target import Target
from edgekern.graph.values import Shape, Tensor


@dataclass(frozen=True)
class AttentionBlocking:
    """How kernels/model/attention.h goes through a head."""

    # So many queries share the lanes. With 1, the keys do instead.
    queries: int
    # The keys in a tile of scores, and in a block of such tiles.
    key_rows: int
    key_block: int
    # The tile of the output.
    value_rows: int
    value_vectors: int
    # The fewest blocks of queries that are worth a thread.
    grain: int
    scratch_floats: int


@dataclass(frozen=True)
class Mask:
    # Of floats, and of rank 2 or more. It broadcasts to `shape`.
    tensor: Tensor
    # [..., queries, keys]
    shape: Shape
    # Whether an element that is not 0 takes the score's place, instead of being added to it.
    replaces: bool

    def strides(self, own: tuple[int, ...]) -> tuple[int, ...]:
        """In `shape`, if the tensor has these."""
        kept = (0 if n == 1 else stride for n, stride in zip(self.tensor.shape, own, strict=True))
        return (*[0] * (len(self.shape) - len(own)), *kept)


@dataclass(eq=False, kw_only=True)
class Attention(Node):
    """softmax(queries keys^T * scale + mask) values.

    Each tensor is a stack of one matrix for each head, in any shape: so keys that several heads
    share can have a dimension of stride 0.
    """

    queries: Tensor
    keys: Tensor
    values: Tensor
    scale: float
    mask: Mask | None
    # In place of a mask: query i sees the keys up to i + diagonal.
    diagonal: int | None
    # Whether a query whose scores are all minus infinity gives zeros, and not NaN.
    zeroes_hidden_rows: bool
    # The dim order in which the output's reader needs no copy.
    output_order: tuple[int, ...]
    # A GPU has tiles instead.
    blocking: AttentionBlocking | None
    tiles: AttentionTiles | None = None

    @property
    def heads(self) -> int:
        return prod(self.queries.shape[:-2])

    @property
    def kernel(self) -> str:
        kind = "attention" if self.diagonal is None else "causal attention"
        if not self.blocking:
            return f"{kind}, {self.tiles.name}" if self.tiles else kind
        count = self.blocking.queries
        return f"{kind}, {count} {'query' if count == 1 else 'queries'} at a time"

    @property
    def _has_queries_in_lanes(self) -> bool:
        return self.blocking is not None and self.blocking.queries > 1

    @property
    def _mask_lane_dim(self) -> int:
        return -2 if self._has_queries_in_lanes else -1

    @property
    def _read_by_rows(self) -> tuple[Tensor, ...]:
        dotted = () if self._has_queries_in_lanes else (self.queries, self.keys)
        return (*dotted, self.values, self.output)

    def order_for(self, tensor: Tensor) -> tuple[int, ...] | None:
        if tensor is self.output:
            return self.output_order
        dims = tuple(range(tensor.rank))
        is_mask = self.mask and tensor is self.mask.tensor and tensor not in self._read_by_rows
        if is_mask and self._mask_lane_dim == -2:
            return (*dims[:-2], dims[-1], dims[-2])
        return dims

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        if tensor in self._read_by_rows:
            return has_dense_rows(tensor.shape, strides)
        if self.mask and tensor is self.mask.tensor:
            return self.mask.strides(strides)[self._mask_lane_dim] in (0, 1)
        return True

    def scratch(self) -> Scratch:
        return Scratch(per_thread=4 * self.blocking.scratch_floats if self.blocking else 0)


def alternative_blockings(
    queries: int, keys: int, depth: int, value_depth: int, target: Target
) -> dict[str, AttentionBlocking]:
    """By name, the default first."""
    ranked: dict[str, AttentionBlocking] = {}
    for wide in None, *range(1, min(4, target.registers // 4) + 1):
        own = attention_blocking(queries, keys, depth, value_depth, target, wide)
        for rows, vectors in ranked_tiles(own.queries, own.key_block, value_depth, target)[:4]:
            name = f"queries {own.queries}, tile {rows}x{vectors * target.lanes}"
            ranked.setdefault(name, replace(own, value_rows=rows, value_vectors=vectors))
    return in_varied_order(ranked)


def attention_blocking(
    queries: int, keys: int, depth: int, value_depth: int, target: Target, wide: int | None = None
) -> AttentionBlocking:
    """`wide` is how many vectors a block of queries fills."""
    lanes, registers = target.lanes, target.registers
    vectors = -(-value_depth // lanes)
    if queries <= max(1, lanes // 4):
        block, key_rows, key_block, floats = 1, 1, keys, round_up(keys, lanes)
    else:
        # Few queries in a block let a causal mask hide more keys from all of them.
        block = min(queries, lanes * (wide or (2 if lanes > 4 else 3)))
        width = round_up(block, lanes)
        key_rows = min(keys, 8, (registers - 1) // (width // lanes) - 1)
        # The scores take half of L1 at most.
        most = max(key_rows, target.l1_bytes // 2 // (4 * width) // key_rows * key_rows)
        key_block = min(most, round_up(keys, key_rows))
        floats = (depth + key_rows + key_block) * width
    value_rows, value_vectors = ranked_tiles(block, key_block, value_depth, target)[0]
    cycles = keys * (-(-block // lanes) * (depth + 20) + block * vectors) // 2
    grain = -(-CYCLES_PER_THREAD // cycles)
    return AttentionBlocking(block, key_rows, key_block, value_rows, value_vectors, grain, floats)
