"""Fits a model into its memory budget: picks tiles and resident weights, and orders the transfers.

The tiles and the resident weights depend on the budget, but not on how the steps may move. So the
same bytes stream with and without moves, and a budget works if it does without any.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import inf

from edgekern._config import Options
from edgekern.errors import Diagnostic, Location, LoweringException
from edgekern.graph.arena import Arena, plan_arena, plan_method
from edgekern.graph.graph import Method, Model
from edgekern.graph.memory import MemoryPlan
from edgekern.graph.node import Scratch
from edgekern.graph.streaming.estimates import Estimates
from edgekern.graph.streaming.image import resident_bytes
from edgekern.graph.streaming.moves import Move
from edgekern.graph.streaming.policy import Policy, policies
from edgekern.graph.streaming.reorder import Pass, reorder
from edgekern.graph.streaming.residency import streamed_sets
from edgekern.graph.streaming.result import Streamed
from edgekern.graph.streaming.timeline import timeline_of
from edgekern.graph.streaming.transfers import number_slots, with_transfers
from edgekern.graph.streaming.weights import Demand, Weight, demand_of
from edgekern.graph.target import Target
from edgekern.graph.values import Space

# The sizes that tiles can have, largest first. Each that is tried costs a run of the passes.
_TILE_SIZES = tuple(512 << shift for shift in range(24, -1, -2))
# The budget should hold so many tiles.
_TILES_IN_BUDGET = 12
# Tiles that are this much smaller than the arena save nothing worth their steps.
_TILES_IN_ARENA = 256


def is_streamed(options: Options) -> bool:
    return options.stream_weights or bool(budgets_of(options))


def budgets_of(options: Options) -> dict[Space, int]:
    given = {Space.MAIN: options.memory_budget, Space.HOST: options.host_memory_budget}
    return {space: budget for space, budget in given.items() if budget is not None}


@dataclass(frozen=True)
class _Form:
    """The model for one size of tiles, with all its weights resident."""

    model: Model
    tile_bytes: int | None
    demand: Demand
    arena_bytes: int

    @property
    def weight_bytes(self) -> int:
        return sum(weight.size for weight in self.demand.distinct)


@dataclass(frozen=True)
class _Layout:
    """A model that loads and then computes, in the main space."""

    model: Model
    tile_bytes: int | None
    arena: Arena
    resident_bytes: int
    peak: int


@dataclass(frozen=True)
class Planner:
    # With all its weights resident, and each layer in one piece.
    whole: Model
    # The same, compiled anew for a `Setting.tile_bytes`.
    tiled: Callable[[int], Model]
    # What the steps that run in a space need.
    needs: Callable[[Model, Space], Iterable[Scratch]]
    target: Target
    options: Options
    estimates: Estimates
    reuses_memory: bool = True

    def plan(self) -> Streamed:
        budget, streams_all = self.options.memory_budget, self.options.stream_weights
        whole = self._form(None)
        if budget is None:
            weights = whole.demand.distinct if streams_all else []
            return self._scheduled(self._layout(whole, weights, None))
        if not streams_all and whole.arena_bytes + whole.weight_bytes <= budget:
            return self._scheduled(self._layout(whole, [], None))

        forms = []
        for tile_bytes in _tile_sizes(whole, budget):
            form = self._form(tile_bytes) if tile_bytes else whole
            forms.append(form)
            spare = 0 if streams_all else budget - form.arena_bytes
            for streamed in streamed_sets(form.demand, spare):
                layout = self._layout(form, streamed, budget)
                if layout.peak <= budget:
                    return self._scheduled(layout)
        least = min(self._layout(form, form.demand.distinct, None).peak for form in forms)
        if not streams_all:
            least = min(least, *(form.arena_bytes + form.weight_bytes for form in forms))
        raise self._refusal("memory_budget", budget, least)

    def _form(self, tile_bytes: int | None) -> _Form:
        model = self.tiled(tile_bytes) if tile_bytes else self.whole
        demand = demand_of(model, self.estimates, self.target.alignment)
        arena_bytes = self._arena(model, Space.MAIN).size(self.options.stream_threads)
        return _Form(model, tile_bytes, demand, arena_bytes)

    def _layout(self, form: _Form, streamed: Collection[Weight], budget: int | None) -> _Layout:
        """With a budget, packing stops once it fits, or once it cannot."""
        model = with_transfers(form.model, form.demand, streamed)
        resident = form.weight_bytes - sum(weight.size for weight in streamed)
        threads = self.options.stream_threads
        most = None if budget is None else (budget - resident, threads)
        arena = self._arena(model, Space.MAIN, most)
        return _Layout(model, form.tile_bytes, arena, resident, arena.size(threads) + resident)

    def _arena(self, model: Model, space: Space, most: tuple[int, int] | None = None) -> Arena:
        needs, alignment = self.needs(model, space), self.target.alignment
        return plan_arena(model, needs, alignment, self.reuses_memory, space, most)

    def _scheduled(self, layout: _Layout) -> Streamed:
        model, threads = layout.model, self.options.stream_threads
        arenas, resident = {Space.MAIN: layout.arena}, {Space.MAIN: layout.resident_bytes}
        if self.target.gpu:
            arenas[Space.HOST] = self._arena(model, Space.HOST)
            resident[Space.HOST] = resident_bytes(model, Space.HOST, self.target.alignment)
        budgets = {s: n for s, n in budgets_of(self.options).items() if s in arenas}
        peaks = {space: arena.size(threads) + resident[space] for space, arena in arenas.items()}
        if peaks.get(Space.HOST, 0) > budgets.get(Space.HOST, inf):
            raise self._refusal("host_memory_budget", budgets[Space.HOST], peaks[Space.HOST])

        def limit(space: Space, policy: Policy) -> int:
            spare = int(peaks[space] * policy.memory_growth)
            if space in budgets:
                spare = budgets[space] - peaks[space]
            return arenas[space].activation_bytes + spare

        def pack(method: Method, space: Space, most: int) -> MemoryPlan:
            return plan_method(method, arenas[space], self.reuses_memory, space, most)

        passes = [
            Pass(p, {space: limit(space, p) for space in arenas}) for p in policies(self.options)
        ]
        plans: dict[Method, Mapping[Space, MemoryPlan]] = {}
        moves: dict[Method, list[Move]] = {}
        for method in model.methods:
            first = {space: arena.plans[method] for space, arena in arenas.items()}
            plans[method], moves[method] = reorder(
                method, first, passes, self.estimates, partial(pack, method)
            )
            passes = [each.after(moves[method]) for each in passes]
        return Streamed(
            model=model,
            arenas={
                s: replace(a, plans={m: plans[m][s] for m in plans}) for s, a in arenas.items()
            },
            resident_bytes=resident,
            budgets=budgets,
            threads=threads,
            tile_bytes=layout.tile_bytes,
            slots=number_slots(model),
            moves=moves,
            before={m: timeline_of(layout.arena.plans[m], self.estimates) for m in plans},
            after={m: timeline_of(plans[m][Space.MAIN], self.estimates) for m in plans},
        )

    def _refusal(self, option: str, budget: int, least: int) -> LoweringException:
        message = f"a {option} of {budget} bytes is too small: the smallest that works is {least}"
        hint = "it must hold the activations, the scratch, the mutable buffers and a step's weights"
        return LoweringException(Diagnostic(message, Location(self.whole.path), hint))


def _tile_sizes(whole: _Form, budget: int) -> list[int | None]:
    """The same for every budget, but in the order that suits this one. None is for no tiles."""
    largest = whole.demand.largest_step
    sizes = [n for n in _TILE_SIZES if whole.arena_bytes <= n * _TILES_IN_ARENA and n < largest]
    ladder: list[int | None] = [None, *sizes]
    too_large = [n for n in ladder if (n or largest) * _TILES_IN_BUDGET > budget]
    return [*ladder[len(too_large) :], *reversed(too_large)]
