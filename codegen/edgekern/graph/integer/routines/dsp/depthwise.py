"""Depthwise convolutions.

One of 3x3 keeps a channel's weights in registers and slides along each row, so that an input is
loaded once for the three outputs of that row that read it. Its edges are written out, so it needs
neither scratch nor tests. Others share one function in C++.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

import numpy as np

from edgekern.graph.integer.nodes import IntegerConvolution
from edgekern.graph.integer.routine import Routine
from edgekern.graph.integer.routines.dsp.thumb import REGISTERS, Cursor, Listing
from edgekern.graph.node import Scratch
from edgekern.graph.panels import padded
from edgekern.graph.rounding import round_up
from edgekern.graph.values import Array
from edgekern.graph.windowed.geometry import Axis

# Outputs in a turn of the loop along a row: one that reads no padding, and one that does.
_TURN, _TURN_AT_EDGE = 6, 2

_INPUT, _COUNTER, _OUT = REGISTERS[:3]
# A column of inputs: the upper two as a pair of int16, and the third.
_UPPER, _THIRD = REGISTERS[3:5]
# What an output has after its first column, and after its second.
_SUMS = REGISTERS[5:7]
# The weights of the upper two rows, for each column; those of the third row, for the first two
# columns and for the last.
_UPPER_WEIGHTS, _THIRD_WEIGHTS = REGISTERS[7:10], REGISTERS[10:12]
_MULTIPLIER, _OFFSET = REGISTERS[12:]


def depthwise(node: IntegerConvolution, for_size: bool) -> Iterator[Routine]:
    g = node.geometry
    if (g.y.taps, g.x.taps, g.x.dilation) == (3, 3, 1) and not for_size:
        data, inner = {"weights": _pack_for_sliding(node)}, _Slider(node).write()
        yield Routine("DSP, sliding", "dsp/depthwise.h", "dsp::slide", data, inner=inner)
    if g.inputs < 4:
        return
    # A pointer for each tap, and a pixel of padding.
    scratch = Scratch(per_thread=4 * round_up(g.taps, 2) + g.inputs)
    data = {"weights": _pack_in_fours(node)}
    yield Routine("DSP, 4 channels", "dsp/depthwise.h", "dsp::depthwise", data, scratch=scratch)


def _pack_in_fours(node: IntegerConvolution) -> Array:
    """For each four channels: a word for each two taps of two channels, then the rescales."""
    count = node.geometry.inputs
    fours = np.minimum(np.arange(0, count, 4), count - 4)[:, None] + np.arange(4)
    split = padded(node.weight.reshape(count, -1), 2)[fours].reshape(len(fours), 2, 2, -1, 2)
    words = split.transpose(0, 3, 1, 4, 2).reshape(len(fours), -1)
    rescales = node.requantization.pairs[fours].reshape(len(fours), -1)
    return np.concatenate([words, rescales.view(np.int8)], axis=-1)


def _pack_for_sliding(node: IntegerConvolution) -> Array:
    """For each channel: three words of weights, the multiplier and the offset."""
    words = padded(node.weight.reshape(-1, 9)[:, [0, 1, 3, 4, 2, 6, 5, 7, 8]], 4)
    return np.concatenate([words, node.requantization.pairs.view(np.int8)], axis=-1)


def _inputs_of(axis: Axis, output: int) -> list[int | None]:
    """For each tap. None is in the padding."""
    places = (output * axis.stride + tap * axis.dilation - axis.padding for tap in range(axis.taps))
    return [place if 0 <= place < axis.input else None for place in places]


def _runs(axis: Axis) -> Iterator[range]:
    """Of outputs that meet the padding with the same taps."""
    for _, run in groupby(range(axis.output), lambda o: [i is None for i in _inputs_of(axis, o)]):
        outputs = list(run)
        yield range(outputs[0], outputs[-1] + 1)


class _Slider:
    """Writes the function for one image. It keeps the pointer to the weights on the stack."""

    def __init__(self, node: IntegerConvolution) -> None:
        self.node, self.geometry, self.code = node, node.geometry, Listing()
        self.input, self.out = Cursor(self.code, _INPUT), Cursor(self.code, _OUT)
        # How deep the loops that were last written nest.
        self.nesting = 0

    def write(self) -> str:
        self.code("str", REGISTERS[1], "[sp]")
        self._repeat(self.geometry.inputs, self._channel, 1, 1)
        return self.code.function()

    def _repeat(self, times: int, body: Callable[[], None], input_step: int, out_step: int) -> None:
        """`body` writes the first turn. The innermost loop counts in a register."""
        code, beside, self.nesting = self.code, self.nesting, 0
        moves = [(c, c.place, step) for c, step in ((self.input, input_step), (self.out, out_step))]
        lines, label = code.set_aside(body), code.new_label()
        slot = f"[sp, #{4 * self.nesting}]"
        code.move(_COUNTER, times)
        code.place(label)
        if self.nesting:
            code("str", _COUNTER, slot)
        code.lines += lines
        for cursor, start, step in moves:
            cursor.move_to(start + step)
            cursor.place = start + times * step
        if self.nesting:
            code("ldr", _COUNTER, slot)
        code("subs", _COUNTER, 1)
        code("bne", f"{label}b")
        self.nesting = max(beside, self.nesting + 1)

    def _channel(self) -> None:
        code, g = self.code, self.geometry
        (first, second, last), (thirds, last_third) = _UPPER_WEIGHTS, _THIRD_WEIGHTS
        code.comment("A channel's weights")
        code("ldr", _UPPER, "[sp]")
        code.load_words([second, thirds, last_third, _MULTIPLIER, _OFFSET], _UPPER)
        code("str", _UPPER, "[sp]")
        for even, word in (first, second), (last, thirds):
            code("sxtb16", even, word)
            code("sxtb16", word, word, "ror #8")
        code("sxtb", last_third, last_third)
        steps = g.y.stride * g.x.input * g.inputs, g.x.output * self.node.pitch
        for rows in _runs(g.y):
            if len(rows) > 1:
                self._repeat(len(rows), partial(self._row, rows[0]), *steps)
            else:
                self._row(rows[0])

    def _row(self, row: int) -> None:
        g = self.geometry
        turn = _TURN_AT_EDGE if None in _inputs_of(g.y, row) else _TURN
        steps = turn * g.x.stride * g.inputs, turn * self.node.pitch
        self.code.comment(f"Row {row}, and any like it")
        for column in range(3 - g.x.stride):
            self._column(row, column)
        for outputs in _runs(g.x):
            times = len(outputs) // turn
            looped = times * turn if times > 2 else 0
            if looped:
                self._repeat(times, partial(self._outputs, row, outputs[:turn]), *steps)
            self._outputs(row, outputs[looped:])

    def _outputs(self, row: int, outputs: range) -> None:
        """Takes the columns that these read, and earlier outputs do not."""
        stride = self.geometry.x.stride
        for output in outputs:
            for tap in range(max(3 - stride, 0), 3):
                self._column(row, output * stride + tap)

    def _column(self, row: int, column: int) -> None:
        """`column` counts from the start of the padding."""
        code, x = self.code, self.geometry.x
        self._load(row, column - x.padding)
        for tap in 2, 1, 0:
            output, between = divmod(column - tap, x.stride)
            if between or output not in range(x.output):
                continue
            total = _SUMS[min(tap, 1)]
            if tap:
                code("smlad", total, _UPPER, _UPPER_WEIGHTS[tap], _SUMS[tap - 1])
            else:
                code("smuad", total, _UPPER, _UPPER_WEIGHTS[tap])
            code("smlabt" if tap == 1 else "smlabb", total, _THIRD, _THIRD_WEIGHTS[tap // 2], total)
            if tap == 2:
                code.requantize(total, _MULTIPLIER, _OFFSET, self.node.requantization)
                code("strb", total, self.out.address((row * x.output + output) * self.node.pitch))

    def _load(self, row: int, column: int) -> None:
        code, g, zero = self.code, self.geometry, self.node.input_zero & 0xFFFF
        if column not in range(g.x.input):
            code.move(_THIRD, zero)
            code("pkhbt", _UPPER, _THIRD, _THIRD, "lsl #16")
            return
        for tap, source in enumerate(_inputs_of(g.y, row)):
            register = _THIRD if tap else _UPPER
            if source is None:
                code.move(register, zero)
            else:
                place = (source * g.x.input + column) * g.inputs
                code("ldrsb", register, self.input.address(place))
            if tap == 1:
                code("pkhbt", _UPPER, _UPPER, _THIRD, "lsl #16")
