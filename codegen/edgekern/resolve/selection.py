"""Selective build: collects what is needed, and cuts the routes down to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from edgekern._report import Report
from edgekern._suggest import did_you_mean
from edgekern.declarations.selection_file import SelectedOperator, StackKey
from edgekern.model import OperatorName, OptionalType, ScalarType
from edgekern.model._pattern import KeyPattern, Shared
from edgekern.resolve.calls import Call
from edgekern.resolve.decisions import Decision, Providers
from edgekern.resolve.match import Match, best_value, choose_on_each_device, dtype_fit, order_fit
from edgekern.resolve.routes import Binding, Route, Routes
from edgekern.resolve.stack_keys import call_of

V = TypeVar("V")


@dataclass
class _Need:
    """What is needed of one operator."""

    is_whole: bool = False
    dtypes: set[ScalarType] = field(default_factory=set)
    # By binding: parts of its pattern that must stay, each with the same groups as the whole.
    patterns: dict[int, set[KeyPattern]] = field(default_factory=lambda: defaultdict(set))


class Selection:
    """A union: adding to it never takes a kernel away, and the order does not matter."""

    def __init__(self, routes: Routes, providers: Providers, report: Report) -> None:
        self._routes = routes
        self._providers = providers
        self._report = report
        self._needs: dict[str, _Need] = defaultdict(_Need)

    def add_everything(self) -> None:
        for name in self._routes:
            self._needs[name].is_whole = True

    def add_decision(self, decision: Decision) -> None:
        if decision.route and decision.call:
            for match in choose_on_each_device(decision.route, decision.call):
                self.add_call(decision.site.operator, decision.call, match)

    def add_operator(self, selected: SelectedOperator) -> None:
        wanted = OperatorName.parse(selected.name)
        if str(wanted) not in self._routes and not self._providers.has_operator(str(wanted)):
            # PyTorch's Python names spell an empty overload so.
            wanted = OperatorName.parse(selected.name.removesuffix(".default"))
        names = [str(wanted)] if str(wanted) in self._routes else []
        if selected.all_overloads and not wanted.overload:
            names += [name for name in self._routes if name.startswith(f"{wanted}.")]
        if not names and not self._providers.has_operator(str(wanted)):
            message = f"'{selected.name}' is selected, but no library has it"
            self._report.error(message, selected.location, did_you_mean(str(wanted), self._routes))
        for name in names:
            self._needs[name].is_whole |= selected.keys is None
            for key in selected.keys or ():
                self._add_key(name, key, selected)

    def routes(self) -> Routes:
        """The routes that have a needed kernel, in the order that the libraries declare them."""
        cut = {
            n: _cut(route, self._needs[n]) for n, route in self._routes.items() if n in self._needs
        }
        return {name: route for name, route in cut.items() if route.bindings}

    def warn_of_left_out(self, hint: str) -> None:
        """For routes that have only the CPU's kernels."""
        for name, route in self._routes.items():
            if name in self._needs and route.left_out and not (route.bindings or route.provided_by):
                message = f"{name} is left out, since it has no kernel for the CPU"
                self._report.warning(message, route.function.location, hint)

    def add_call(self, name: str, call: Call, match: Match) -> None:
        pattern = match.binding.kernel.pattern
        used = KeyPattern(
            tuple(_only(g, [best_value(g, call, dtype_fit)[0]]) for g in pattern.dtypes),
            tuple(_only(g, [best_value(g, call, order_fit)[0]]) for g in pattern.orders),
            pattern.device,
        )
        self._needs[name].patterns[match.binding.number].add(used)
        self._needs[name].dtypes |= call.dtypes

    def _add_key(self, name: str, key: StackKey, selected: SelectedOperator) -> None:
        route = self._routes[name]
        call = call_of(route.function.func, key)
        if call and (matches := choose_on_each_device(route, call)):
            for match in matches:
                self.add_call(name, call, match)
        elif not self._add_dtypes(name, key) and not self._is_provided(name):
            dtypes = ", ".join(dict.fromkeys(dtype.name for dtype, _ in key))
            message = f"{name} is selected for {dtypes}, but none of its kernels takes that"
            self._report.error(message, selected.location)

    def _add_dtypes(self, name: str, key: StackKey) -> bool:
        """For a key that leaves the call open: keeps every kernel that could be meant."""
        route, need = self._routes[name], self._needs[name]
        dtypes = {dtype for dtype, _ in key}
        arguments = route.function.func.tensor_arguments
        lists = {argument.name for argument in arguments if argument.is_list}
        candidates = _candidates(route, key)
        for binding in candidates:
            pattern = binding.kernel.pattern
            # A group keeps all its values if the key may not show its dtype.
            groups = (
                _only(g, dtypes) if dtypes & set(g.values) and lists.isdisjoint(g.arguments) else g
                for g in pattern.dtypes
            )
            used = replace(pattern, dtypes=tuple(groups))
            need.patterns[binding.number].add(used)
            need.dtypes.update(dtypes, *(group.values for group in used.dtypes))
        if candidates and lists:
            need.dtypes.update(ScalarType)
        return bool(candidates)

    def _is_provided(self, name: str) -> bool:
        return self._routes[name].provided_by is not None or self._providers.has_operator(name)


def _candidates(route: Route, key: StackKey) -> list[Binding]:
    """The kernels that could serve a call with the key's dtypes."""
    dtypes = {dtype for dtype, _ in key}
    arguments = route.function.func.tensor_arguments
    optionals = {a.name for a in arguments if isinstance(a.type, OptionalType)}

    def fits(groups: tuple[Shared[ScalarType], ...]) -> bool:
        # Absent tensors satisfy any constraint.
        takes_any = all(optionals.issuperset(group.arguments) for group in groups)
        return takes_any or any(dtypes & set(group.values) for group in groups)

    found = [binding for binding in route.bindings if fits(binding.kernel.pattern.dtypes)]
    if found or len(key) > 1:
        return found
    # A lone dtype may be that of a tensor which a kernel leaves free.
    return [
        binding
        for binding in route.bindings
        if sum(len(group.arguments) for group in binding.kernel.pattern.dtypes) < len(arguments)
    ]


def _only(group: Shared[V], values: Iterable[V]) -> Shared[V]:
    wanted = set(values)
    return Shared(group.arguments, tuple(value for value in group.values if value in wanted))


def _union(
    whole: tuple[Shared[V], ...], parts: list[tuple[Shared[V], ...]]
) -> tuple[Shared[V], ...]:
    return tuple(
        _only(group, (value for part in parts for value in part[i].values))
        for i, group in enumerate(whole)
    )


def _cut(route: Route, need: _Need) -> Route:
    if need.is_whole:
        return route
    kept = (_narrow(b, need) for b in route.bindings if b.number in need.patterns)
    return replace(route, bindings=tuple(kept), dtypes=frozenset(need.dtypes))


def _narrow(binding: Binding, need: _Need) -> Binding:
    whole, used = binding.kernel.pattern, need.patterns[binding.number]
    pattern = KeyPattern(
        _union(whole.dtypes, [part.dtypes for part in used]),
        _union(whole.orders, [part.orders for part in used]),
        whole.device,
    )
    return replace(
        binding,
        kernel=replace(binding.kernel, pattern=pattern),
        outranked_by=binding.outranked_by.intersection(need.patterns),
    )
