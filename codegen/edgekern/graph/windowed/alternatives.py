"""The plan that a layer gets: the one that a profile names, or else the cost model's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgekern.graph.choices import in_varied_order
from edgekern.graph.setting import Setting
from edgekern.graph.windowed import choice
from edgekern.graph.windowed.nodes import Convolution, Windowed
from edgekern.graph.windowed.plan import FLOAT_BYTES, ConvolutionPlan, Plan, Split
from edgekern.graph.windowed.winograd import Winograd

# The estimate is seldom wrong by more than these factors. It knows less of Winograd's method.
_MOST_ERROR, _MOST_WINOGRAD_ERROR = 1.15, 1.35


def chosen_plan(node: Windowed, setting: Setting, *, by_rows: bool = False) -> Plan:
    """With `by_rows`, for a stage of a chain."""
    if not isinstance(node, Convolution):
        return choice.best_plan(node, setting.target, by_rows=by_rows)
    plans = allowed_plans(node, setting, by_rows=by_rows)
    key = f"{'chained ' * by_rows}convolution {node.geometry.summary}"
    is_split = setting.choices.threads > 1 and not by_rows
    return setting.choices.pick(key, [node], plans[0], lambda: _named(plans, is_split))


def allowed_plans(node: Convolution, setting: Setting, *, by_rows: bool) -> list[Plan]:
    """The best first."""

    def allows_winograd(plan: Plan) -> bool:
        fits = setting.fits_a_tile(plan.weight_floats * FLOAT_BYTES)
        return fits and "winograd" not in setting.disabled

    plans = choice.convolution_plans(node.geometry, setting.target, by_rows=by_rows)
    return [plan for plan in plans if not isinstance(plan, Winograd) or allows_winograd(plan)]


def _named(plans: Sequence[Plan], is_split: bool) -> dict[str, Plan]:
    first, has_winograd = plans[0], any(isinstance(plan, Winograd) for plan in plans)
    limit = first.cycles * (_MOST_WINOGRAD_ERROR if has_winograd else _MOST_ERROR)
    # For weights that stay in L1, fetching ahead makes no difference.
    is_fetched = first.weight_floats * FLOAT_BYTES > first.target.l1_bytes // 2
    is_fetched &= not first.geometry.is_depthwise and not first.target.board
    named: dict[str, Plan] = {}
    for plan in plans:
        if isinstance(plan, ConvolutionPlan) and plan.cycles <= limit:
            for name, fetching in _with_prefetches(plan) if is_fetched else [(plan.name, plan)]:
                named |= _with_splits(name, fetching) if is_split else {name: fetching}
    return in_varied_order(named)


def _with_prefetches(plan: ConvolutionPlan) -> Iterator[tuple[str, Plan]]:
    for each in plan, replace(plan, fetches_ahead=not plan.prefetch):
        yield f"{plan.name}, {'prefetch' if each.prefetch else 'no prefetch'}", each


def _with_splits(name: str, plan: Plan) -> dict[str, Plan]:
    plans = {split: replace(plan, split=split) for split in Split if split is not plan.split}
    return {
        f"{name}, split {split.name.lower()}": each
        for split, each in {plan.split: plan, **plans}.items()
    }
