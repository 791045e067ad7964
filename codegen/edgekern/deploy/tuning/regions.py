"""Matches the steps of one build with those of another, which may have joined or parted them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from edgekern.graph.node import Node

# Calls of the `.pte`, by their places. They stand for the steps that do their work.
Region: TypeAlias = frozenset[str]


def region_of(nodes: Iterable[Node]) -> Region:
    return frozenset(origin.place for node in nodes for origin in node.origins)


def merged(regions: Iterable[Region]) -> list[Region]:
    """Those that overlap become one."""
    owners: dict[str, Region] = {}
    for region in regions:
        whole = region.union(*{owners[place] for place in region if place in owners})
        owners |= dict.fromkeys(whole, whole)
    return list(dict.fromkeys(owners.values()))


def overlapping(regions: Iterable[Region], other: Region) -> list[Region]:
    return [region for region in regions if not region.isdisjoint(other)]
