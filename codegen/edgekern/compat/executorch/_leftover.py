"""Cuts a fallback's kernels down to the calls that a primary library leaves to them.

Between libraries the first wins; within one, the most specific kernel does. To keep the first rule
in one merged file, no fallback kernel may be as specific as a primary one that it overlaps.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

from edgekern._report import Report
from edgekern.declarations.kernels import MAX_KERNELS, are_ambiguous
from edgekern.model._library import Kernel
from edgekern.model._pattern import KeyPattern, Shared

_HINT = "constrain the same arguments in both, or give both libraries to `edgekern gen`"


def leftover_kernels(
    primary: Sequence[Kernel], fallback: Sequence[Kernel], report: Report
) -> list[Kernel]:
    left: list[Kernel] = []
    for kernel in fallback:
        if not any(are_ambiguous(kernel.pattern, other.pattern) for other in primary):
            left += [] if _is_hidden(kernel.pattern, primary) else [kernel]
            continue
        narrower = [k for k in fallback if k.pattern.is_more_specific_than(kernel.pattern)]
        keys = (key for key in _keys(kernel.pattern) if not _is_hidden(key, [*primary, *narrower]))
        left += [replace(kernel, pattern=key) for key in keys]
    if len(primary) + len(left) > MAX_KERNELS:
        message = f"merging gives the operator more than the limit of {MAX_KERNELS:,} kernels"
        report.error(message, primary[0].location, _HINT)
        return []
    for first, second in combinations([*primary, *left], 2):
        if first.name != second.name and are_ambiguous(first.pattern, second.pattern):
            message = (
                f"{first.name} and {second.name} ({second.location}) overlap, "
                "and one file cannot say that the first wins"
            )
            report.error(message, first.location, _HINT)
    return left


def _is_hidden(pattern: KeyPattern, winners: Sequence[Kernel]) -> bool:
    return any(pattern.is_within(kernel.pattern) for kernel in winners)


def _keys(pattern: KeyPattern) -> Iterator[KeyPattern]:
    """The pattern once for each combination of its groups' values."""
    dtypes = product(*([Shared(g.arguments, (v,)) for v in g.values] for g in pattern.dtypes))
    orders = product(*([Shared(g.arguments, (v,)) for v in g.values] for g in pattern.orders))
    return (KeyPattern(*groups) for groups in product(dtypes, orders))
