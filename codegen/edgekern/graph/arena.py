"""The one piece of memory that a model's caller provides.

It holds, in order: the mutable buffers; the activations, which all methods share; scratch that the
threads of a step share; and each thread's own scratch.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from edgekern.graph.graph import Method, Model
from edgekern.graph.memory import MemoryPlan, plan_memory
from edgekern.graph.node import Scratch
from edgekern.graph.rounding import round_up
from edgekern.graph.values import Space, Tensor


@dataclass(frozen=True)
class Arena:
    alignment: int
    state: dict[Tensor, int]
    state_bytes: int
    plans: dict[Method, MemoryPlan]
    scratch: Scratch

    @property
    def activation_bytes(self) -> int:
        return max((plan.size for plan in self.plans.values()), default=0)

    @property
    def shared_scratch_offset(self) -> int:
        return self.state_bytes + self.activation_bytes

    @property
    def thread_scratch_offset(self) -> int:
        return self.shared_scratch_offset + self.scratch.shared

    def scratch_bytes(self, threads: int) -> int:
        return self.scratch.shared + threads * self.scratch.per_thread

    def size(self, threads: int) -> int:
        """With room to align any address."""
        return self.alignment - 1 + self.shared_scratch_offset + self.scratch_bytes(threads)

    def offsets(self, method: Method) -> dict[Tensor, int]:
        planned = self.plans[method].offsets()
        return self.state | {base: self.state_bytes + at for base, at in planned.items()}


def plan_arena(
    model: Model,
    needs: Iterable[Scratch],
    alignment: int,
    reuse: bool,
    space: Space = Space.MAIN,
    most: tuple[int, int] | None = None,
) -> Arena:
    """Of the tensors in one space. `needs` are those of the steps that run there.

    `most` is a size, and a number of threads for which any arena within that size will do.
    """
    state, state_bytes = {}, 0
    for buffer in (buffer for buffer in model.state if buffer.space is space):
        state[buffer] = state_bytes
        state_bytes += round_up(buffer.nbytes, alignment)
    needs = [Scratch(), *needs]
    scratch = Scratch(
        shared=round_up(max(need.shared for need in needs), alignment),
        per_thread=round_up(max(need.per_thread for need in needs), alignment),
    )
    empty = Arena(alignment, state, state_bytes, {}, scratch)
    room = most[0] - empty.size(most[1]) if most else None
    plans = {method: plan_method(method, empty, reuse, space, room) for method in model.methods}
    return replace(empty, plans=plans)


def plan_method(
    method: Method, arena: Arena, reuse: bool, space: Space, most: int | None
) -> MemoryPlan:
    outside = {*arena.state, *method.inputs, *method.outputs}
    return plan_memory(method, outside, arena.alignment, reuse, space, most)
