"""Where a pass has several right ways to do something, a profile may say which (docs/tuning.md)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import TypeVar

from edgekern.graph.node import Node

T = TypeVar("T")

# Between the parts of a name, as in "tile 6x16, unrolled by 2". Where the names of one choice have
# as many parts, tuning also tries the parts that won in other combinations.
SEPARATOR = ", "


@dataclass
class Question:
    """A choice that came up."""

    # The names of the alternatives: the default, and then the most promising first.
    names: list[str]
    nodes: list[Node] = field(default_factory=list)


@dataclass(eq=False)
class Choices:
    # The name of an alternative, by the choice's key.
    answers: Mapping[str, str] = field(default_factory=dict)
    # Whether to list the alternatives of choices that have no answer too, as tuning must.
    is_surveying: bool = False
    # How many the answers are for.
    threads: int = 1
    questions: dict[str, Question] = field(default_factory=dict)

    def pick(
        self,
        key: str,
        nodes: Sequence[Node],
        default: T,
        alternatives: Callable[[], Mapping[str, T]],
    ) -> T:
        """The alternative that the profile names, or else the default.

        `key` is short text with all that the alternatives depend on, such as "matmul 8x64x32".
        Equal layers have equal keys, and so share one answer. The steps that `nodes` become are
        timed to judge the choice. `alternatives` gives the default first, and then the others
        from the most promising on, since tuning may try only the first few. Each name says what
        its alternative is, and never its rank. A build without a profile does not call it.
        """
        if key not in self.answers and not self.is_surveying:
            return default
        named = alternatives()
        self.questions.setdefault(key, Question(list(named))).nodes.extend(nodes)
        return named.get(self.answers.get(key, ""), default)


def in_varied_order(ranked: Mapping[str, T]) -> dict[str, T]:
    """Neighbours in an estimate's ranking are much alike, and so teach tuning little.

    So each part of the names takes turns at giving the best alternative with a new value of it.
    """
    firsts: dict[int, dict[str, str]] = {}
    for name in ranked:
        for position, part in enumerate(name.split(SEPARATOR)):
            firsts.setdefault(position, {}).setdefault(part, name)
    turns = zip_longest(*(by_part.values() for by_part in firsts.values()))
    return {name: ranked[name] for name in chain(*turns, ranked) if name is not None}
