"""Operators that only move elements: views, copies, concatenation and padding."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.rules import (
    dim_of,
    each_element,
    loop,
    nest,
    number,
    require,
    rule,
    with_item,
)
from edgekern.graph.fused.affine import Affine, Index, along, combined, identity
from edgekern.graph.fused.arithmetic import broadcast, load
from edgekern.graph.fused.loop import Loop
from edgekern.graph.values import Shape, Tensor, Value, dense_strides
from edgekern.host.dtypes import ELEMENTS


@rule("alias_copy.out", "detach_copy.out", "lift_fresh_copy.out", "clone.out", "expand_copy.out")
@rule(
    "_to_copy.out", "dim_order_ops::_to_dim_order_copy.out", "dim_order_ops::_clone_dim_order.out"
)
def _copy(call: Call, self: Tensor, **_: object) -> list[Loop]:
    return each_element(call, broadcast(self, call.output.shape))


@rule("copy.out", "copy_")
def _overwrite(call: Call, src: Tensor, **_: object) -> list[Loop]:
    return _copy(call, src)


@rule("view_copy.out", "unsqueeze_copy.out")
@rule("squeeze_copy.out", "squeeze_copy.dim_out", "squeeze_copy.dims_out")
def _reshape(call: Call, self: Tensor, **_: object) -> list[Loop]:
    output = call.output
    require(self.numel == output.numel)
    if not output.numel:
        return [loop(call, output)]
    if direct := _reshaped(call, self, output):
        return direct
    flat = Tensor.dense(f"{output.name}.flat", self.dtype, [self.numel])
    return _reshaped(call, self, flat) + _reshaped(call, flat, output)


def _reshaped(call: Call, source: Tensor, target: Tensor) -> list[Loop]:
    """Over axes that divide the dimensions of both. Nothing if there are none."""
    strides = [dense_strides(t.shape, range(t.rank)) for t in (source, target)]
    steps = sorted({1, source.numel, *strides[0], *strides[1]}, reverse=True)
    if any(outer % inner for outer, inner in pairwise(steps)):
        return []

    def digits(stride: int, size: int) -> Affine:
        own = [
            (axis, step) for axis, step in enumerate(steps[1:]) if stride <= step < stride * size
        ]
        return combined((step // stride, along(axis)) for axis, step in own)

    read, written = (
        (*map(digits, s, t.shape),) for s, t in zip(strides, (source, target), strict=True)
    )
    shape = tuple(outer // inner for outer, inner in pairwise(steps))
    return [loop(call, target, nest(shape, written, load(source, read)))]


@rule("permute_copy.out")
def _permute(call: Call, self: Tensor, dims: Sequence[int]) -> list[Loop]:
    dims = [dim_of(dim, self.rank) for dim in dims]
    require(sorted(dims) == [*range(self.rank)])
    return each_element(call, load(self, tuple(along(dims.index(d)) for d in range(self.rank))))


@rule("transpose_copy.int_out", "t_copy.out")
def _transpose(call: Call, self: Tensor, dim0: int = 0, dim1: int = -1) -> list[Loop]:
    a, b = dim_of(dim0, self.rank), dim_of(dim1, self.rank)
    return _permute(call, self, [{a: b, b: a}.get(dim, dim) for dim in range(self.rank)])


@rule("slice_copy.Tensor_out", "narrow_copy.out")
def _slice(
    call: Call, self: Tensor, dim: int, start: int | None, step: int = 1, **_: object
) -> list[Loop]:
    dim = dim_of(dim, self.rank)
    require(step > 0)
    first = range(self.shape[dim])[start:].start
    return [_section(call, self, call.output, dim, along(dim, step) + first)]


@rule("split_copy.Tensor_out", "split_with_sizes_copy.out")
def _split(call: Call, self: Tensor, dim: int, **_: object) -> list[Loop]:
    dim = dim_of(dim, self.rank)
    parts = [part for part in call.outputs if isinstance(part, Tensor) and part.rank == self.rank]
    require(parts == call.outputs)
    starts = accumulate((part.shape[dim] for part in parts), initial=0)
    return [
        _section(call, self, p, dim, along(dim) + s) for p, s in zip(parts, starts, strict=False)
    ]


def _section(call: Call, source: Tensor, part: Tensor, dim: int, position: Affine) -> Loop:
    index = identity(part.shape)
    return loop(call, part, nest(part.shape, index, load(source, with_item(index, dim, position))))


@rule("select_copy.int_out")
def _select(call: Call, self: Tensor, dim: int, index: int) -> list[Loop]:
    dim = dim_of(dim, self.rank)
    return [_selected(call, self, call.output, dim, dim_of(index, self.shape[dim]))]


@rule("unbind_copy.int_out")
def _unbind(call: Call, self: Tensor, dim: int) -> list[Loop]:
    dim = dim_of(dim, self.rank)
    return [_selected(call, self, part, dim, i) for i, part in enumerate(call.outputs)]


def _selected(call: Call, source: Tensor, part: Value, dim: int, position: int) -> Loop:
    shape = with_item(source.shape, dim)
    index = identity(shape)
    return loop(call, part, nest(shape, index, load(source, _inserted(index, dim, position))))


def _inserted(index: Index, dim: int, position: int) -> Index:
    return (*index[:dim], Affine(position), *index[dim:])


@rule("flip.out")
def _flip(call: Call, self: Tensor, dims: Sequence[int]) -> list[Loop]:
    flipped = {dim_of(dim, self.rank) for dim in dims}
    index = (along(d, -1) + (n - 1) if d in flipped else along(d) for d, n in enumerate(self.shape))
    return each_element(call, load(self, (*index,)))


@rule("unfold_copy.out")
def _unfold(call: Call, self: Tensor, dimension: int, size: int, step: int) -> list[Loop]:
    dim = dim_of(dimension, self.rank)
    require(call.output.rank == self.rank + 1)
    position = combined([(step, along(dim)), (1, along(self.rank))])
    return each_element(call, load(self, with_item(identity(self.shape), dim, position)))


@rule("repeat.out")
def _repeat(call: Call, self: Tensor, repeats: Sequence[int]) -> list[Loop]:
    added = len(repeats) - self.rank
    require(added >= 0)
    shape, index = _in_pairs(repeats, (1,) * added + self.shape)
    source = tuple(along(2 * dim + 1) for dim in range(added, len(repeats)))
    return [loop(call, call.output, nest(shape, index, load(self, source)))]


@rule("upsample_nearest2d.vec_out")
def _upsample(
    call: Call, input: Tensor, scale_factors: Sequence[float] | None, **_: object
) -> list[Loop]:
    """By whole factors."""
    require(input.numel and input.rank == call.output.rank)
    factors = [new // old for new, old in zip(call.output.shape, input.shape, strict=True)]
    require(not scale_factors or [*scale_factors] == factors[2:])
    shape, index = _in_pairs(input.shape, factors)
    source = tuple(along(2 * dim) for dim in range(input.rank))
    return [loop(call, call.output, nest(shape, index, load(input, source)))]


@rule("upsample_nearest2d.out")
def _upsample_to_size(
    call: Call, self: Tensor, scales_h: float | None, scales_w: float | None, **_: object
) -> list[Loop]:
    return _upsample(call, self, [scale for scale in (scales_h, scales_w) if scale])


@rule("pixel_shuffle.out")
def _pixel_shuffle(call: Call, self: Tensor, upscale_factor: int) -> list[Loop]:
    shape, deep, wide = _pixel_blocks(self, upscale_factor)
    return [loop(call, call.output, nest(shape, wide, load(self, deep)))]


@rule("pixel_unshuffle.out")
def _pixel_unshuffle(call: Call, self: Tensor, downscale_factor: int) -> list[Loop]:
    shape, deep, wide = _pixel_blocks(call.output, downscale_factor)
    return [loop(call, call.output, nest(shape, deep, load(self, wide)))]


def _pixel_blocks(deep: Tensor, side: int) -> tuple[Shape, Index, Index]:
    """The axes, and two indices: with a block of pixels along the channels, and spread out."""
    require(deep.rank >= 3 and side > 0)
    *batch, channels, height, width = deep.shape
    sizes = (*batch, channels // side**2, height, width)
    shape, wide = _in_pairs(sizes, (*[1] * (deep.rank - 2), side, side))
    *first, channel, _, row, down, column, across = map(along, range(len(shape)))
    place = combined([(side**2, channel), (side, down), (1, across)])
    return shape, (*first[::2], place, row, column), wide


def _in_pairs(outer: Sequence[int], inner: Sequence[int]) -> tuple[Shape, Index]:
    """Two axes for each dimension, and the index that they make."""
    shape = tuple(size for pair in zip(outer, inner, strict=True) for size in pair)
    index = (combined([(n, along(2 * d)), (1, along(2 * d + 1))]) for d, n in enumerate(inner))
    return shape, (*index,)


@rule("cat.out")
def _cat(call: Call, tensors: Sequence[Tensor], dim: int) -> list[Loop]:
    dim, nests, start = dim_of(dim, call.output.rank), [], 0
    for part in (tensor for tensor in tensors if tensor.numel):
        require(part.rank == call.output.rank)
        index = identity(part.shape)
        nests.append(nest(part.shape, with_item(index, dim, index[dim] + start), load(part, index)))
        start += part.shape[dim]
    return [loop(call, call.output, *nests)]


@rule("stack.out")
def _stack(call: Call, tensors: Sequence[Tensor], dim: int) -> list[Loop]:
    dim = dim_of(dim, call.output.rank)
    nests = (
        nest(part.shape, _inserted(identity(part.shape), dim, i), broadcast(part, part.shape))
        for i, part in enumerate(tensors)
    )
    return [loop(call, call.output, *nests)]


@rule("constant_pad_nd.out")
def _pad(call: Call, self: Tensor, pad: Sequence[int], value: float) -> list[Loop]:
    require(self.rank == call.output.rank and len(pad) <= 2 * self.rank)
    before = [*[0] * (self.rank - len(pad) // 2), *reversed(pad[::2])]
    fill = number(value, ELEMENTS[self.dtype])
    box = [range(size) for size in call.output.shape]

    def place(spans: Sequence[range]) -> tuple[Shape, Index]:
        return (*map(len, spans),), tuple(along(d) + span.start for d, span in enumerate(spans))

    # Each dimension in turn loses its two borders, until only the source's part is left.
    nests = []
    for dim, whole in enumerate(box):
        inside = whole[max(before[dim], 0) : max(before[dim] + self.shape[dim], 0)]
        for border in (whole[: inside.start], whole[inside.stop :]):
            nests.append(nest(*place(with_item(box, dim, border)), fill))
        box[dim] = inside
    shape, index = place(box)
    source = tuple(each + -count for each, count in zip(index, before, strict=True))
    return [loop(call, call.output, nest(shape, index, load(self, source)), *nests)]
