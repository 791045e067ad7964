"""What a pass may know besides its graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from edgekern.declarations.aten import AtenTable
from edgekern.graph.choices import Choices
from edgekern.graph.target import Target
from edgekern.model import FunctionSchema
from edgekern.model._schema_parser import parse_schema
from edgekern.resolve.routes import Routes


@dataclass(frozen=True, eq=False)
class Setting:
    target: Target
    # Every operator of the libraries, and those of `builtin` alone.
    routes: Routes
    builtin: Routes
    aten: AtenTable
    # The passes that are turned off.
    disabled: frozenset[str] = frozenset()
    # Whether to keep a loop or a copy if doing without it would keep more bytes alive.
    is_frugal: bool = False
    choices: Choices = field(default_factory=Choices)
    # What tuning measured on the target, by each step's key. Empty without a profile.
    step_seconds: Mapping[str, float] = field(default_factory=dict)
    # For a model that streams: the most bytes of weights that one step should have.
    tile_bytes: int | None = None

    def fits_a_tile(self, weight_bytes: int) -> bool:
        return self.tile_bytes is None or weight_bytes <= self.tile_bytes

    def schema(self, operator: str) -> FunctionSchema | None:
        """Of an operator such as "aten::add.out", whether or not a library has a kernel for it."""
        if route := self.routes.get(operator):
            return route.function.func
        text = self.aten.schemas.get(operator.removeprefix("aten::"))
        return _parsed(text) if text else None


@cache
def _parsed(text: str) -> FunctionSchema:
    return parse_schema(text)
