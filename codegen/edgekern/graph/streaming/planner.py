"""Fits a model into its memory budget: picks tiles and resident weights, and orders the transfers.

The tiles and the resident weights depend on the budget, but not on how the steps may move. So the
same bytes stream with and without moves, and a budget works if it does without any.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from operator import itemgetter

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
from edgekern.graph.streaming.residency import Residency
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
# Tiles that are this much smaller than the arena, or than the weights, are not worth their steps.
_TILES_IN_ARENA, _MOST_TILES = 128, 2048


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
    arena: Arena
    arena_bytes: int

    def residency(self, budget: int) -> Residency:
        size = self.arena.activation_bytes
        headroom = {
            node: size - live
            for plan in self.arena.plans.values()
            for node, live in zip(plan.steps, plan.live_bytes, strict=True)
            if node
        }
        return Residency(self.demand, budget - self.arena_bytes, headroom)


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
        if not streams_all and whole.arena_bytes + whole.demand.size <= budget:
            return self._scheduled(self._layout(whole, [], None))

        forms, cramped = [], []
        for tile_bytes in _tile_sizes(whole, budget):
            forms.append(form := self._form(tile_bytes) if tile_bytes else whole)
            if not form.residency(budget).can_overlap:
                cramped.append(form)
            elif layout := self._fitting(form, budget):
                return self._scheduled(layout)
        for form in cramped:
            if layout := self._fitting(form, budget):
                return self._scheduled(layout)
        layouts = [self._layout(form, form.demand.distinct, None) for form in forms]
        layouts += [] if streams_all else [self._layout(form, [], None) for form in forms]
        least = min(layouts, key=lambda layout: layout.peak)
        raise self._refusal("memory_budget", budget, least.peak, least.arena)

    def _form(self, tile_bytes: int | None) -> _Form:
        model = self.tiled(tile_bytes) if tile_bytes else self.whole
        demand = demand_of(model, self.estimates, self.target.alignment)
        arena = self._arena(model, Space.MAIN)
        return _Form(model, tile_bytes, demand, arena, arena.size(self.options.stream_threads))

    def _fitting(self, form: _Form, budget: int) -> _Layout | None:
        sets: Iterable[Collection[Weight]] = [form.demand.distinct]
        if not self.options.stream_weights:
            sets = form.residency(budget).streamed_sets()
        layouts = (self._layout(form, streamed, budget) for streamed in sets)
        return next((layout for layout in layouts if layout.peak <= budget), None)

    def _layout(self, form: _Form, streamed: Collection[Weight], budget: int | None) -> _Layout:
        """With a budget, packing stops once it fits, or once it cannot."""
        model = with_transfers(form.model, form.demand, streamed)
        resident = form.demand.size - sum(weight.size for weight in streamed)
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
            host = budgets[Space.HOST], peaks[Space.HOST], arenas[Space.HOST]
            raise self._refusal("host_memory_budget", *host)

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
            is_measured=self.estimates.is_measured,
            before={m: timeline_of(layout.arena.plans[m], self.estimates) for m in plans},
            after={m: timeline_of(plans[m][Space.MAIN], self.estimates) for m in plans},
        )

    def _refusal(self, option: str, budget: int, least: int, arena: Arena) -> LoweringException:
        message = f"a {option} of {budget} bytes is too small: the smallest that works is {least}"
        steps = (zip(plan.live_bytes, plan.steps, strict=True) for plan in arena.plans.values())
        named = [(live, node) for each in steps for live, node in each if node and node.origins]
        hint = "it must hold the mutable buffers, the scratch, and each step's tensors and weights"
        if named:
            origin = max(named, key=itemgetter(0))[1].origins[0]
            hint += f"\nthe step with the most is at {origin.place}: {origin.operator}"
        return LoweringException(Diagnostic(message, Location(self.whole.path), hint))


def _tile_sizes(whole: _Form, budget: int) -> list[int | None]:
    """The same for every budget, but in the order that suits this one. None is for no tiles."""
    largest = whole.demand.largest_step
    fetched = sum(min(weight.size, weight.traffic) for weight in whole.demand.distinct)
    least = max(whole.arena_bytes // _TILES_IN_ARENA, fetched // _MOST_TILES)
    ladder: list[int | None] = [None, *(n for n in _TILE_SIZES if least <= n < largest)]
    too_large = [n for n in ladder if (n or largest) * _TILES_IN_BUDGET > budget]
    return [*ladder[len(too_large) :], *reversed(too_large)]
