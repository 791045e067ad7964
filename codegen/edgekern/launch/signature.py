"""What a launch is compiled for, apart from the values of its integers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from edgekern._config import Options
from edgekern.frontend import Argument
from edgekern.frontend.function import KernelFunction
from edgekern.launch.arguments import named_constants
from edgekern.launch.kinds import Kind


@dataclass(frozen=True, eq=False)
class Signature:
    function: KernelFunction
    declared: Mapping[str, Argument]
    # Those that the kernel gets at run time. An item of a tuple is named as in "shape[0]".
    parameters: Sequence[tuple[str, Kind]]
    overlaps: frozenset[tuple[int, int]]
    options: Options
    # None where the back end chooses. Only a GPU has a use for them.
    num_warps: int | None = None
    num_stages: int | None = None

    @cached_property
    def gpu(self) -> int | None:
        """The one that all the arrays are on."""
        return next((kind.gpu for _, kind in self.parameters if kind.pointee), None)

    def traits(self) -> dict[str, str]:
        """For people: each thing that can make two signatures differ, and how it is here."""
        names = [name for name, _ in self.parameters]
        pairs = ", ".join(f"{names[a]} and {names[b]}" for a, b in sorted(self.overlaps))
        return {
            **{f"argument '{name}'": str(kind) for name, kind in self.parameters},
            **{f"argument '{name}'": repr(value) for name, value in named_constants(self.declared)},
            **{f"option {name}": str(value) for name, value in vars(self.options).items()},
            "the overlap": pairs or "none",
            "num_warps": str(self.num_warps),
            "num_stages": str(self.num_stages),
        }
