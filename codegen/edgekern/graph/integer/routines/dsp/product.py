"""Convolutions and linear layers, as products of a few pixels' patches by all the weights.

`smlad` adds two products of int16 to a sum. The patches are widened once, in scratch. Each word of
weights holds two terms of two channels, and one `sxtb16` widens the even channel's. The odd channel
needs none: a word as it lies is two int16 of 256 * odd + even, so its sum is 256 times the odd
channel's plus the even channel's. One subtraction parts them, and the last shift takes off the 256.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgekern.graph.integer.arithmetic import LOWEST
from edgekern.graph.integer.nodes import IntegerConvolution
from edgekern.graph.integer.routine import Routine
from edgekern.graph.integer.routines.dsp.thumb import OFFSETS, REGISTERS, Listing
from edgekern.graph.node import Scratch
from edgekern.graph.panels import padded
from edgekern.graph.rounding import parts_of, round_up
from edgekern.graph.values import Array

# Limits on the widened patches. A lone pixel gains little from them.
_MOST_SCRATCH, _MOST_SCRATCH_FOR_ONE = 2560, 1024
# Of a loop's body, so that it fits the 1 KiB cache that many parts have before their flash.
_MOST_INSTRUCTIONS = 168
# By the pixels of a tile: the instructions for a product, and the registers that hold patches.
_COSTS = {3: 25 / 36, 2: 23 / 32, 1: 17 / 20}
_PATCH_REGISTERS = {3: 3, 2: 4, 1: 5}

_PATCHES, _WEIGHTS, _OUT = REGISTERS[:3]


@dataclass(frozen=True)
class _Tile:
    node: IntegerConvolution
    pixels: int
    # False if it reads the one pixel where it lies, and widens that again for each tile.
    is_widened: bool

    @property
    def channels(self) -> int:
        return 2 if self.is_widened else 4

    @property
    def outputs(self) -> int:
        return self.node.geometry.outputs // self.node.groups

    @property
    def pairs(self) -> int:
        return round_up(self.node.depth, 4) // 2

    @cached_property
    def weights(self) -> Array:
        """[groups, depth, outputs], padded to whole words and tiles."""
        node = self.node
        by_output = padded(node.weight.reshape(node.groups, -1, node.depth), 4)
        return padded(by_output.swapaxes(1, 2), self.channels).astype(np.int32)

    @cached_property
    def is_merged(self) -> bool:
        """Whether 256 * odd + even fits an int16, and the odd channels have 8 bits to spare."""
        even, odd = self.weights[..., 0::2], self.weights[..., 1::2]
        scales = self.node.requantization
        largest_sum = int(np.abs(odd).sum(axis=1).max()) * -LOWEST << scales.left
        has_room = largest_sum < 1 << 23 and np.abs(scales.offsets).max() < 1 << 22
        return bool(has_room and (256 * odd + even).min() >= -(1 << 15))


def convolution(node: IntegerConvolution, for_size: bool) -> Iterator[Routine]:
    """The others may take more scratch than the first."""
    tiles = [_best_tile(node), *(_Tile(node, n, True) for n in _COSTS if _can_tile(node, n))]
    if _can_read_in_place(node):
        tiles.append(_Tile(node, 1, False))
    return (_routine(tile, for_size) for tile in dict.fromkeys(tiles))


def _routine(tile: _Tile, for_size: bool) -> Routine:
    data, inner = {"weights": _pack(tile)}, _Writer(tile, for_size).write()
    summary = f"DSP, {tile.pixels}x{tile.channels} tiles"
    if not tile.is_widened:
        return Routine(summary, "dsp/convolution.h", "dsp::rows", data, inner=inner)
    return Routine(
        summary,
        "dsp/convolution.h",
        "dsp::shared_convolution" if for_size else "dsp::convolution",
        data,
        {"kPixels": tile.pixels},
        Scratch(per_thread=4 * tile.pairs * tile.pixels),
        inner,
    )


def _best_tile(node: IntegerConvolution) -> _Tile:
    total, patch_bytes = node.geometry.pixels, 2 * round_up(node.depth, 4)
    fitting = (n for n in _COSTS if _can_tile(node, n) and n * patch_bytes <= _MOST_SCRATCH)
    pixels = min([1, *fitting], key=lambda n: round_up(total, n) * _COSTS[n])
    can_read_in_place = pixels == 1 and _can_read_in_place(node)
    return _Tile(node, pixels, not can_read_in_place or patch_bytes <= _MOST_SCRATCH_FOR_ONE)


def _can_tile(node: IntegerConvolution, pixels: int) -> bool:
    return pixels <= node.geometry.pixels and (pixels - 1) * node.pitch in OFFSETS


def _can_read_in_place(node: IntegerConvolution) -> bool:
    return node.is_pointwise and node.depth % 4 == 0


def _pack(tile: _Tile) -> Array:
    """For each tile: its weights as they are read, then each channel's multiplier and offset."""
    groups, tiles = tile.node.groups, parts_of(tile.outputs, tile.channels)
    weights, pairs = tile.weights.copy(), tile.node.requantization.pairs.reshape(groups, -1, 2)
    if tile.is_merged:
        weights[..., 1::2] -= weights[..., 0::2] < 0
        pairs[:, 1::2, 1] *= 256
    # `sxtb16` pairs the terms 0 and 2 of each four, and then 1 and 3.
    split = weights.astype(np.int8).reshape(groups, -1, 2, 2, tiles, tile.channels // 2, 2)
    words = split.transpose(0, 4, 1, 3, 5, 2, 6).reshape(groups, tiles, -1)
    rescales = padded(pairs.reshape(groups, -1), 2 * tile.channels)
    return np.concatenate([words, rescales.view(np.int8).reshape(groups, tiles, -1)], axis=-1)


class _Writer:
    """Keeps `out`, the end of `out` and the end of the patches on the stack."""

    def __init__(self, tile: _Tile, for_size: bool) -> None:
        self.tile, self.code = tile, Listing()
        count = tile.pixels * tile.channels
        sums, self.spare = REGISTERS[-count:], REGISTERS[2:-count]
        self.sums = [sums[i : i + tile.pixels] for i in range(0, count, tile.pixels)]
        for_patches = _PATCH_REGISTERS[tile.pixels] if tile.is_widened else 2
        self.for_patches = self.spare[:for_patches]
        # Weights that are not merged are widened in the last.
        self.for_weights = self.spare[for_patches : None if tile.is_merged else -1]
        # Pairs of terms in a turn of the loop. It is even, and uses up each load.
        whole = 2 * len(self.for_weights)
        instructions = whole * (count + tile.channels // 2)
        self.turn = 2 if for_size else whole * max(_MOST_INSTRUCTIONS // instructions, 1)

    def write(self) -> str:
        tile, code = self.tile, self.code
        patch_bytes = tile.pairs * (4 * tile.pixels if tile.is_widened else 2)
        turns = (tile.pairs - 1) // self.turn
        next_tile, next_turn, done = (code.new_label() for _ in range(3))
        out, end = self.spare[:2]
        code.add(end, _OUT, tile.outputs)
        code("strd", _OUT, end, "[sp]")
        if turns > 1:
            code.add(end, _PATCHES, patch_bytes)
            code("str", end, "[sp, #8]")
        code.place(next_tile)
        code.comment(f"Sums for {tile.pixels} pixels of {tile.channels} channels")
        self._accumulate(tile.pairs - turns * self.turn, starts=True)
        if turns:
            code.place(next_turn)
            self._accumulate(self.turn, starts=False)
        if turns > 1:
            code("ldr", end, "[sp, #8]")
            code("cmp", _PATCHES, end)
            code("bne", f"{next_turn}b")
        code.add(_PATCHES, _PATCHES, -patch_bytes)
        code("ldrd", out, end, "[sp]")
        for channel in range(tile.channels):
            self._finish(channel, out)
            if channel + 1 == tile.outputs % tile.channels:
                code("cmp", out, end)
                code("beq", f"{done}f")
        code("str", out, "[sp]")
        code("cmp", out, end)
        code("bne", f"{next_tile}b")
        code.place(done)
        return code.function()

    def _accumulate(self, pairs: int, starts: bool) -> None:
        tile, code = self.tile, self.code
        inputs: list[str] = []
        words: list[str] = []
        words_left = pairs * tile.channels // 2
        for pair in range(pairs):
            inputs = inputs or self._load_inputs(pairs - pair)
            now, inputs = inputs[: tile.pixels], inputs[tile.pixels :]
            for even, odd in zip(self.sums[0::2], self.sums[1::2], strict=True):
                if not words:
                    words = list(self.for_weights[:words_left])
                    words_left -= len(words)
                    code.load_words(words, _WEIGHTS)
                word = for_odd = words.pop(0)
                if not tile.is_merged:
                    for_odd = self.spare[-1]
                    code("sxtb16", for_odd, word, "ror #8")
                self._multiply(odd, now, for_odd, starts and pair == 0)
                code("sxtb16", word, word)
                self._multiply(even, now, word, starts and pair == 0)

    def _load_inputs(self, pairs_left: int) -> list[str]:
        registers = list(self.for_patches[: pairs_left * self.tile.pixels])
        if self.tile.is_widened:
            self.code.load_words(registers, _PATCHES)
        else:
            first, second = registers
            self.code("ldr", second, f"[{_PATCHES}]", 4)
            self.code("sxtb16", first, second)
            self.code("sxtb16", second, second, "ror #8")
        return registers

    def _multiply(self, sums: tuple[str, ...], inputs: list[str], word: str, starts: bool) -> None:
        for total, pair in zip(sums, inputs, strict=True):
            if starts:
                self.code("smuad", total, pair, word)
            else:
                self.code("smlad", total, pair, word, total)

    def _finish(self, channel: int, out: str) -> None:
        tile, code, rescales = self.tile, self.code, self.spare[2:6]
        if channel % 2 == 0:
            code.comment("Results for two channels")
            code.load_words(rescales, _WEIGHTS)
        scales = tile.node.requantization
        if tile.is_merged and channel % 2:
            scales = replace(scales, right=scales.right + 8)
        elif tile.is_merged:
            for even, odd in zip(self.sums[channel], self.sums[channel + 1], strict=True):
                code("sub", odd, odd, even)
        multiplier, offset = rescales[2:] if channel % 2 else rescales[:2]
        for pixel, total in reversed([*enumerate(self.sums[channel])]):
            code.requantize(total, multiplier, offset, scales)
            code("strb", total, f"[{out}, #{pixel * tile.node.pitch}]" if pixel else f"[{out}], #1")
