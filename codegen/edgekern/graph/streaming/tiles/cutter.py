"""What all kinds of tile need: where to cut, and the parts of weights and of activations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, along, identity
from edgekern.graph.fused.epilogue import Epilogue
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Load, Term
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.rounding import parts_of, round_up
from edgekern.graph.setting import Setting
from edgekern.graph.values import Array, Tensor, Window
from edgekern.graph.view import View

# Channels. Kernels pad fewer than the first, and gain nothing from multiples of more than the last.
_FEWEST, _WIDEST_UNIT = 8, 64


class Cutter:
    def __init__(self, graph: Graph, setting: Setting, tile_bytes: int) -> None:
        self.setting, self.tile_bytes = setting, tile_bytes
        # The channels of the narrowest tile.
        self.fewest = _FEWEST if setting.target.gpu else max(setting.target.lanes, _FEWEST)
        # The graph's new nodes, so far.
        self.nodes: list[Node] = []
        self._producers = graph.producers()
        # Layers that share their weights go on sharing them.
        self._parts: dict[tuple[Tensor, int, range], Tensor] = {}

    def spans(self, count: int, weight_bytes: int, groups: int = 1) -> list[range]:
        """Of so many channels. Each has whole groups, or lies within one."""
        if weight_bytes <= self.tile_bytes:
            return [range(count)]
        most, group = self.tile_bytes * count // weight_bytes, count // groups
        if group <= max(most, self.fewest):
            return list(self._even(range(count), most, group))
        starts = range(0, count, group)
        return [span for at in starts for span in self._even(range(at, at + group), most, 1)]

    def _even(self, channels: range, most: int, group: int) -> Iterator[range]:
        unit = max(self.fewest, min(_WIDEST_UNIT, 1 << max(most.bit_length() - 1, 0)))
        unit = round_up(unit, group)
        count = parts_of(len(channels), max(most // unit, 1) * unit)
        size = round_up(parts_of(len(channels), count), unit)
        return (channels[at : at + size] for at in range(0, len(channels), size))

    def is_weight(self, tensor: Tensor, dim: int) -> bool:
        """Whether it is a constant, or is computed from constants, and can be cut along `dim`."""
        if tensor.data is not None:
            return True
        nest = self._nest_of(tensor)
        return nest is not None and axis_for(nest, dim) is not None

    def part(self, weight: Tensor, dim: int, span: range) -> Tensor:
        """Of a computed weight, such as a dequantized one, only this part is then computed."""
        if len(span) == weight.shape[dim]:
            return weight
        part = replace(window(weight, dim, span), window=None)
        if weight.data is not None:
            part.data = taken(weight.data, dim, span)
            return self._parts.setdefault((weight, dim, span), part)
        nest, order = self._nest_of(weight), weight.dense_order
        assert nest
        assert order
        part.order, origins = order, self._producers[weight.base].origins
        nests = (self.nest_part(nest, dim, span),)
        self.nodes.append(Loop(outputs=[part], origins=origins, nests=nests))
        return part

    def nest_part(self, nest: Nest, dim: int, span: range) -> Nest:
        """What writes a span of the output's `dim`, as a tensor of its own."""
        axis = axis_for(nest, dim)
        assert axis is not None
        shape = (*nest.shape[:axis], len(span), *nest.shape[axis + 1 :])
        own = identity(shape)
        positions = [*own[:axis], own[axis] + span.start, *own[axis + 1 :]]

        def cut(term: Term) -> Term:
            if not isinstance(term, Load) or (along_dim := dim_along(term, axis)) is None:
                return term
            first = term.index[along_dim].offset
            rows = range(first + span.start, first + span.stop)
            # Moving the axis will add the span's start again.
            place = along(axis) + -span.start
            index = (*term.index[:along_dim], place, *term.index[along_dim + 1 :])
            return replace(term, tensor=self.part(term.tensor, along_dim, rows), index=index)

        value = terms.moved(terms.rewritten(nest.value, cut), positions)
        return Nest(shape, tuple(each.at(own) for each in nest.index), value, nest.reduced)

    def viewed(self, tensor: Tensor, dim: int, span: range) -> Tensor:
        """Part of an activation, in place."""
        if len(span) == tensor.shape[dim]:
            return tensor
        part = window(tensor, dim, span)
        self.nodes.append(View(outputs=[part], origins=(), sources=(tensor,)))
        return part

    def join(self, output: Tensor, parts: Sequence[Tensor]) -> None:
        """Of windows that cover the output."""
        self.nodes.append(View(outputs=[output], origins=(), sources=tuple(parts)))

    def _nest_of(self, tensor: Tensor) -> Nest | None:
        """If one computes it from constants. It may lie transposed on that nest's output."""
        loop = self._producers.get(tensor.base)
        if not isinstance(loop, Loop) or len(loop.nests) != 1 or tensor.dense_order is None:
            return None
        if not all(isinstance(v, Tensor) and v.data is not None for v in loop.reads()):
            return None
        (nest,), base = loop.nests, tensor.base
        by_layout = dict(zip(zip(base.shape, base.strides, strict=True), nest.index, strict=True))
        layouts = list(zip(tensor.shape, tensor.strides, strict=True))
        if tensor.numel != base.numel or any(n > 1 and (n, s) not in by_layout for n, s in layouts):
            return None
        return replace(nest, index=tuple(by_layout.get(each, Affine()) for each in layouts))


def axis_for(nest: Nest, dim: int) -> int | None:
    """The one axis that runs along a dimension of the output, if the nest can be cut across it."""
    axes = nest.index[dim].axes - nest.reduced
    return next((axis for axis in axes if nest.index[dim] == along(axis)), None)


def dim_along(load: Load, axis: int) -> int | None:
    """The one dimension of a constant that the load goes through with the axis, in order."""
    dims = [dim for dim, each in enumerate(load.index) if axis in each.axes]
    is_plain = len(dims) == 1 and load.index[dims[0]].steps == along(axis).steps
    return dims[0] if is_plain and load.tensor.data is not None and not load.picked else None


def taken(array: Array, dim: int, span: range) -> Array:
    return array[(slice(None),) * dim + (slice(span.start, span.stop),)]


def window(tensor: Tensor, dim: int, span: range) -> Tensor:
    return replace(
        tensor,
        name=f"{tensor.name}[{span.start}:{span.stop}]",
        shape=(*tensor.shape[:dim], len(span), *tensor.shape[dim + 1 :]),
        window=Window(
            tensor.base, tensor.offset + span.start * tensor.strides[dim], tensor.strides
        ),
        data=None,
    )


def for_columns(epilogue: Epilogue | None, span: range) -> Epilogue | None:
    """Every address is linear in the column, so the innermost axis can stand for all of them."""
    if epilogue is None:
        return None
    count = len(epilogue.rows)
    positions = [along(axis) for axis in range(count)] + [Affine()] * len(epilogue.columns)
    for axis in [a for a, size in enumerate(epilogue.columns, count) if size > 1][-1:]:
        positions[axis] = along(count, int(len(span) > 1)) + span.start
    return Epilogue(epilogue.rows, (len(span),), terms.moved(epilogue.value, positions))
