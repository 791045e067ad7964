"""All the options, and the names that they go by."""

from __future__ import annotations

from dataclasses import MISSING, Field, dataclass, fields
from typing import Any

from edgekern._config.option import Declaration
from edgekern._config.sections.cache import Cache
from edgekern._config.sections.cuda import Cuda
from edgekern._config.sections.launch import Launch
from edgekern._config.sections.logging import Logging
from edgekern._config.sections.models import Models
from edgekern._config.sections.profiles import Profiles
from edgekern._config.sections.specialisation import Specialisation
from edgekern._config.sections.streaming import Streaming
from edgekern._suggest import nearest
from edgekern.errors import ConfigError, Diagnostic, Location


@dataclass(frozen=True)
class Options(Logging, Cache, Launch, Specialisation, Models, Cuda, Streaming, Profiles):
    """Each option under its top-level name. It is passed down, and never changed."""


@dataclass(frozen=True)
class Option:
    section: str
    field: Field[Any]

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def declaration(self) -> Declaration:
        declaration: Declaration = self.field.metadata["option"]
        return declaration

    @property
    def key(self) -> str:
        """Its name within its section, as in "cache.dir" for "cache_dir"."""
        return f"{self.section}.{self.name.removeprefix(self.section + '_')}"

    @property
    def variable(self) -> str:
        return f"EDGEKERN_{self.name.upper()}"

    @property
    def forcing_variable(self) -> str | None:
        name = self.name.removeprefix("force_").upper()
        return f"EDGEKERN_FORCE_{name}" if self.declaration.is_forcible else None

    def default(self) -> Any:
        make = self.field.default_factory
        return self.field.default if make is MISSING else make()


SECTIONS: dict[str, Any] = {section.__name__.lower(): section for section in Options.__bases__}
OPTIONS = {f.name: Option(name, f) for name, section in SECTIONS.items() for f in fields(section)}
_SPELLINGS = {
    spelling: option
    for option in OPTIONS.values()
    for spelling in (option.name, option.key, f"{option.section}.{option.name}")
}


def find_option(spelling: str, location: Location | None = None) -> Option:
    if option := _SPELLINGS.get(spelling):
        return option
    # A right name in a wrong section is likelier than a misspelling.
    misplaced = OPTIONS.get(spelling.rpartition(".")[2])
    meant = misplaced.key if misplaced else nearest(spelling, _SPELLINGS)
    hint = f"did you mean '{meant}'?" if meant else "`edgekern config` lists the options"
    raise ConfigError(Diagnostic(f"unknown option '{spelling}'", location, hint))
