"""Puts together what export made of attention: two products, with scales, masks and a softmax."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from edgekern.graph.attention import (
    Attention,
    AttentionBlocking,
    Mask,
    alternative_blockings,
    attention_blocking,
)
from edgekern.graph.builder import Builder
from edgekern.graph.calls import Call
from edgekern.graph.gpu.attention import MOST_GPU_DEPTH
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.passes.attention_halves import without_casts
from edgekern.graph.passes.attention_masks import Fill, Masks, can_combine
from edgekern.graph.setting import Setting
from edgekern.graph.tracing import Tracer, plain_call, reshape_keeping
from edgekern.graph.values import Shape, Tensor

_PRODUCTS = ("aten::bmm.out", "aten::mm.out")
_FILLS = ("aten::full_like.out", "aten::full.out", "aten::scalar_tensor.out")
# A block of queries is copied to scratch memory, which must stay small.
_MOST_DEPTH = 512


@dataclass
class _Scores:
    """What lies between the two products."""

    # All of these go away.
    inside: list[Node] = field(default_factory=list)
    scale: float = 1.0
    # The last first.
    masks: list[Tensor | Fill] = field(default_factory=list)
    shape: Shape = ()
    is_guarded: bool = False


def recover_attention(graph: Graph, setting: Setting) -> None:
    recovery = _Recovery(graph, setting)
    nodes: list[Node] = []
    for node in graph.nodes:
        if node not in recovery.absorbed:
            call = plain_call(node, *_PRODUCTS)
            nodes += (call and recovery.replace(call)) or [node]
    graph.nodes = nodes


class _Recovery(Tracer):
    def __init__(self, graph: Graph, setting: Setting) -> None:
        super().__init__(graph)
        self.setting = setting
        self.absorbed: set[Node] = set()
        self.masks = Masks(self.producers)

    def replace(self, last: Call) -> list[Node] | None:
        scores = _Scores()
        first = self._first_product(last.arguments["self"], scores)
        if not first or not self._is_closed(scores.inside, last):
            return None
        queries, keys, values = *_operands(first), last.arguments["mat2"]
        if not (self._has_kernel(queries, keys, values) and can_combine(scores.masks)):
            return None

        later: list[Node] = []
        output = self.take_over(last.output, 2, later)
        builder = Builder(self.setting, first.origins)
        sizes = (queries.shape[-2], keys.shape[-1], queries.shape[-1], values.shape[-1])
        mask = self.masks.combined(scores.masks, scores.shape, builder) if scores.masks else None
        operands = [
            self._source(queries, builder, scores),
            self._source(keys, builder, scores, transposed=True),
            self._source(values, builder),
        ]
        is_gpu = self.setting.target.gpu is not None
        if is_gpu and (narrow := without_casts(operands, output, self, builder)):
            operands, cast = narrow
            later.append(cast)
            output = self.take_over(cast.output, 2, later)
        self.absorbed.update(later)
        done = dict.fromkeys((*reversed(scores.inside), last, *later))
        node = Attention(
            queries=operands[0],
            keys=operands[1],
            values=operands[2],
            scale=scores.scale,
            mask=mask if isinstance(mask, Mask) else None,
            diagonal=mask if isinstance(mask, int) else None,
            zeroes_hidden_rows=scores.is_guarded,
            output_order=self._order_read(output),
            blocking=None if is_gpu else self._blocking(last, sizes),
            outputs=[output],
            origins=tuple(origin for node in done for origin in node.origins),
        )
        return [*builder.nodes, node]

    def _has_kernel(self, queries: Tensor, keys: Tensor, values: Tensor) -> bool:
        target = self.setting.target
        are_alike = all(t.dtype is queries.dtype and t.numel for t in (queries, keys, values))
        if target.gpu and max(queries.shape[-1], values.shape[-1]) > MOST_GPU_DEPTH:
            return False
        is_float = queries.dtype in target.kernel_floats
        return are_alike and is_float and queries.shape[-1] <= _MOST_DEPTH

    def _blocking(self, last: Call, sizes: tuple[int, int, int, int]) -> AttentionBlocking:
        default = attention_blocking(*sizes, self.setting.target)
        if self.setting.target.gpu:
            return default
        return self.setting.choices.pick(
            "attention of {} queries to {} keys, depths {} and {}".format(*sizes),
            [last],
            default,
            lambda: alternative_blockings(*sizes, self.setting.target),
        )

    def _first_product(self, weights: Tensor, scores: _Scores) -> Call | None:
        """Walks back from the second product."""
        inside = scores.inside
        weights = self.before_reshapes(weights, 2, inside)
        guard = self.producer(weights, "aten::where.self_out")
        softmax = self.producer(
            guard.arguments["other"] if guard else weights, "aten::_softmax.out"
        )
        if not softmax or softmax.arguments["dim"] not in (-1, weights.rank - 1):
            return None
        if guard and not self._is_guard(guard, softmax, inside):
            return None
        scores.is_guarded = guard is not None
        inside.append(softmax)

        tensor = self.before_reshapes(softmax.arguments["self"], 2, inside)
        while found := self._masked(tensor):
            if scores.masks and tensor.shape != scores.shape:
                return None
            inside.append(self.producers[tensor])
            scores.shape = tensor.shape
            scores.masks.append(found[1])
            tensor = self.before_reshapes(found[0], 2, inside)
        while scaled := self._scaled(tensor):
            inside.append(self.producers[tensor])
            scores.scale *= scaled[1]
            tensor = self.before_reshapes(scaled[0], 2, inside)
        if first := self.producer(tensor, *_PRODUCTS):
            inside.append(first)
        return first

    def _is_guard(self, where: Call, softmax: Call, inside: list[Node]) -> bool:
        """Whether it is where(not any(not (scores == -inf)), 0, softmax(scores))."""
        tensor, calls = where.arguments["condition"], []
        for operator in ("logical_not.out", "any.out", "logical_not.out", "eq.Scalar_out"):
            if not (call := self.producer(tensor, f"aten::{operator}")):
                return False
            calls.append(call)
            tensor = call.arguments["self"]
        some, equal, zeros = calls[1].arguments, calls[3].arguments, where.arguments["self"]
        inside += (where, *calls)
        if filler := self.producer(zeros, "aten::full_like.out"):
            inside.append(filler)
        return (
            tensor is softmax.arguments["self"]
            and where.output.shape == tensor.shape
            and equal["other"] == -math.inf
            and some["keepdim"]
            and some["dim"] in (-1, tensor.rank - 1)
            and self._uniform(zeros) == 0
        )

    def _masked(self, tensor: Tensor) -> tuple[Tensor, Tensor | Fill] | None:
        """The scores before one mask, and that mask."""
        options: list[tuple[Tensor, Tensor | Fill]] = []
        if (call := self.producer(tensor, "aten::add.out")) and call.arguments["alpha"] == 1:
            a, b = call.arguments["self"], call.arguments["other"]
            if {a.dtype, b.dtype} <= {*self.setting.target.kernel_floats}:
                options = sorted([(a, b), (b, a)], key=lambda pair: not self._are_scores(pair[0]))
        elif call := self.producer(tensor, "aten::where.self_out"):
            condition, yes, no = (call.arguments[name] for name in ("condition", "self", "other"))
            for when, filler, rest in ((True, yes, no), (False, no, yes)):
                if (value := self._uniform(filler)) is not None:
                    options.append((rest, Fill(condition, when, value)))
        elif call := self.producer(tensor, "aten::masked_fill.Scalar_out"):
            given = call.arguments
            options = [(given["self"], Fill(given["mask"], True, given["value"]))]
        fits = (o for o in options if (o[0].shape, o[0].dtype) == (tensor.shape, tensor.dtype))
        return next(fits, None)

    def _are_scores(self, tensor: Tensor) -> bool:
        """Tells the scores from a mask of the same shape."""
        for _ in range(8):
            tensor = self.before_reshapes(tensor, 2, [])
            if self.producer(tensor, *_PRODUCTS):
                return True
            if not (node := self.producers.get(tensor)):
                break
            same = (t for t in node.reads() if isinstance(t, Tensor) and t.shape == tensor.shape)
            tensor = next((t for t in same if t.dtype is tensor.dtype), tensor)
        return False

    def _scaled(self, tensor: Tensor) -> tuple[Tensor, float] | None:
        """What it is a constant multiple of, and the factor."""
        operators = ("mul.Scalar_out", "mul.out", "div.Scalar_out", "div.out")
        if not (call := self.producer(tensor, *(f"aten::{name}" for name in operators))):
            return None
        source, other = call.arguments["self"], call.arguments["other"]
        divides = call.operator.startswith("aten::div")
        if not divides and isinstance(other, Tensor) and other.numel > source.numel:
            source, other = other, source
        factor = self._uniform(other) if isinstance(other, Tensor) else float(other)
        is_alike = (source.shape, source.dtype) == (tensor.shape, tensor.dtype)
        if not (is_alike and factor and math.isfinite(factor)):
            return None
        return source, 1 / factor if divides else factor

    def _uniform(self, tensor: Tensor) -> float | None:
        """The value of all its elements, if that is known."""
        is_float = tensor.dtype in self.setting.target.kernel_floats
        if call := self.producer(tensor, *_FILLS):
            value = call.arguments.get("fill_value", call.arguments.get("s"))
            return float(value) if is_float and value is not None else None
        data = tensor.data
        if data is None or not (is_float or data.dtype.kind in "fi") or not data.size:
            return None
        return float(data.flat[0]) if (data == data.flat[0]).all() else None

    def _is_closed(self, inside: list[Node], last: Call) -> bool:
        """Whether nothing else needs the scores or the weights."""
        allowed = {*inside, last}
        is_value = any(last.arguments["mat2"] in node.outputs for node in inside)
        outputs = (output for node in inside for output in node.outputs)
        return not is_value and all(r in allowed for t in outputs for r in self.readers[t])

    def _source(
        self,
        tensor: Tensor,
        builder: Builder,
        scores: _Scores | None = None,
        *,
        transposed: bool = False,
    ) -> Tensor:
        """The earliest tensor that holds the same matrices. Factors go to `scores`."""
        while True:
            tensor = self.before_reshapes(tensor, 2, [])
            *front, row, column = range(tensor.rank)
            permute = self.producer(tensor, "aten::permute_copy.out")
            if permute and _dims(permute) == (*front, column, row):
                tensor, transposed = permute.arguments["self"], not transposed
            elif scores and (scaled := self._scaled(tensor)):
                tensor = scaled[0]
                scores.scale *= scaled[1]
            else:
                return builder.transpose(tensor) if transposed else tensor

    def _order_read(self, output: Tensor) -> tuple[int, ...]:
        """The order of its dimensions after the permutes that follow it."""
        tensor, order = output, tuple(range(output.rank))
        while len(readers := self.readers[tensor]) == 1:
            if call := plain_call(readers[0], "aten::permute_copy.out"):
                order = tuple(order[dim] for dim in _dims(call))
            elif not (call := reshape_keeping(readers[0], output.rank)):
                break
            tensor = call.output
            if tensor.rank != output.rank:
                break
        return order if order[-1] == output.rank - 1 else tuple(range(output.rank))


def _operands(product: Call) -> tuple[Tensor, Tensor]:
    return product.arguments["self"], product.arguments["mat2"]


def _dims(permute: Call) -> tuple[int, ...]:
    return tuple(dim % permute.output.rank for dim in permute.arguments["dims"])
