"""What a user asks to have compiled."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edgekern._config import Options
from edgekern.deploy.subject import subject_of
from edgekern.emit import names
from edgekern.graph.target import Target
from edgekern.profiles.records import Subject

if TYPE_CHECKING:
    from edgekern.deploy.guidance import Guidance
    from edgekern.emit.model.functions import Function

# A model's name is a CMake target's too. CMake, or the project that `run` builds, has these.
_TAKEN_TARGETS = frozenset({"all", "clean", "help", "install", "runner", "harness"})


@dataclass(frozen=True)
class Job:
    model: str
    name: str
    target: Target
    options: Options
    # Operator YAML. `builtin` comes last, unless it is among them.
    libraries: tuple[str, ...] = ()
    # C++ files with the libraries' kernels. Only a build needs them.
    sources: tuple[str, ...] = ()
    data_files: tuple[str, ...] = ()
    # Whether the code tells the runner of each step, and shows it each tensor.
    is_observed: bool = False
    # For tuning: what stands in for the profile, and the functions of the untuned model.
    guidance: Guidance | None = None
    earlier_functions: tuple[Function, ...] = ()

    def subject(self) -> Subject:
        return subject_of(self.model, self.data_files, self.libraries, self.target, self.options)


def default_name(model: str) -> str:
    name = re.sub(r"[\W_]+", "_", Path(model).stem, flags=re.ASCII).strip("_")[:64]
    is_taken = name in _TAKEN_TARGETS or name.partition("_")[0] == "edgekern"
    is_usable = name[:1].isalpha() and names.is_usable_globally(name) and not is_taken
    return name if is_usable else f"model_{name}".strip("_")
