"""The node for all work on single elements and rows: arithmetic, copies, gathers, reductions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import address, identity
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.plan import Plan, plan
from edgekern.graph.fused.terms import Load, Term
from edgekern.graph.node import Node, Origin, Scratch
from edgekern.graph.values import Tensor, Value
from edgekern.host.dtypes import ELEMENTS

# For reports: what export leaves of some well-known layers. The first that fits names a loop.
_IDIOMS = (
    ("layer norm", {"native_layer_norm"}),
    ("layer norm", {"mean", "sub", "rsqrt"}),
    ("group norm", {"native_group_norm"}),
    ("softmax", {"_softmax"}),
    ("RMS norm", {"mean", "rsqrt", "mul"}),
    ("RoPE", {"neg", "cat", "mul", "add"}),
    ("RoPE", {"neg", "stack", "mul", "add"}),
    ("SiLU", {"sigmoid", "mul"}),
)


@dataclass(eq=False, kw_only=True)
class Loop(Node):
    """It has one output, and takes any strides.

    Its nests together write each element once, but for those that a `View` has from other nodes.
    """

    nests: tuple[Nest, ...]

    @property
    def kernel(self) -> str:
        if all(nest.copied for nest in self.nests):
            return "copy"
        names = {origin.operator.rpartition("::")[2].partition(".")[0] for origin in self.origins}
        return next((f"loop: {idiom}" for idiom, parts in _IDIOMS if parts <= names), "loop")

    def loads(self) -> list[Load]:
        return [load for nest in self.nests for load in terms.loads(nest.value)]

    # These two only do what the base class's would, without walking the indices.
    def reads(self) -> list[Value]:
        return list(dict.fromkeys(load.tensor for load in self.loads()))

    def replace_reads(self, substitute: Callable[[Value], Value]) -> None:
        def change(term: Term) -> Term:
            if isinstance(term, Load) and isinstance(new := substitute(term.tensor), Tensor):
                return replace(term, tensor=new)
            return term

        if any(substitute(value) is not value for value in self.reads()):
            self.nests = tuple(
                replace(n, value=terms.rewritten(n.value, change)) for n in self.nests
            )

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        return True

    def plans(self) -> list[Plan]:
        pairs = zip(self.nests, terms.rebased(*(nest.value for nest in self.nests)), strict=True)
        return [plan(replace(nest, value=value), self.output) for nest, value in pairs]

    def overwritable(self) -> list[Tensor]:
        in_step: dict[Tensor, bool] = {}
        for nest in self.nests:
            target = address(nest.index, self.output.strides)
            for load in terms.loads(nest.value):
                is_alike = load.address == target and not load.picked
                in_step[load.tensor] = is_alike and in_step.get(load.tensor, True)
        size = self.output.dtype.itemsize
        return [t for t, is_alike in in_step.items() if is_alike and t.dtype.itemsize == size]

    def scratch(self) -> Scratch:
        return Scratch(per_thread=max((each.kept_bytes for each in self.plans()), default=0))


def copy_loop(source: Tensor, target: Tensor, origins: tuple[Origin, ...] = ()) -> Loop:
    """Between tensors of one shape and dtype."""
    index = identity(source.shape)
    nest = Nest(source.shape, index, Load(ELEMENTS[source.dtype], (), source, index))
    return Loop(outputs=[target], origins=origins, nests=(nest,) if source.numel else ())
