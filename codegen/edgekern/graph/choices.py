"""Where a pass has several right ways to do something, a profile may say which (docs/tuning.md)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from edgekern.graph.node import Node

T = TypeVar("T")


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
