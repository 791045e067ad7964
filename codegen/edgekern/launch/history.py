"""What a kernel's launches have found out. With a `job_id`, it lasts from process to process."""

from __future__ import annotations

import logging
from collections.abc import Hashable

from edgekern._config import Options
from edgekern.errors import Diagnostic
from edgekern.frontend.fingerprint import portable_fingerprint
from edgekern.frontend.function import KernelFunction
from edgekern.profiles.records import KernelRecord
from edgekern.profiles.store import open_store

_LOG = logging.getLogger("edgekern.launch")


def profile_of(options: Options) -> Hashable:
    """Launches for which this is equal share a history."""
    keys = (options.job_id, options.pgo_extra_read_key, options.pgo_extra_write_key)
    return options.job_id and (options.profile_dir, keys)


class History:
    def __init__(self, function: KernelFunction, options: Options) -> None:
        self.dynamic: set[str] = set()
        # The name of the fastest @autotune configuration, by situation.
        self.winners: dict[str, str] = {}
        # The traits of each form that has been compiled.
        self.forms: list[dict[str, str]] = []
        self.limits_reported: set[Hashable] = set()
        self._first_values: dict[str, int] = {}
        self._store = open_store(options, _warn)
        if self._store:
            python = function.python_function
            name = f"{python.__module__}.{python.__qualname__}"
            self._identity = name, portable_fingerprint(function)
            known = self._store.kernel(*self._identity)
            self.dynamic |= known.dynamic
            self.winners |= known.configurations

    def has_varied(self, name: str, value: int) -> bool:
        if name not in self.dynamic and self._first_values.setdefault(name, value) != value:
            self.dynamic.add(name)
            self._save()
        return name in self.dynamic

    def note_winner(self, situation: str, configuration: str) -> None:
        self.winners[situation] = configuration
        self._save()

    def _save(self) -> None:
        if self._store:
            self._store.note(
                KernelRecord(*self._identity, frozenset(self.dynamic), {**self.winners})
            )

    def cause_of(self, traits: dict[str, str]) -> str:
        """How a new form differs from the most similar earlier one."""

        def differences(earlier: dict[str, str]) -> list[str]:
            changed = (name for name, now in traits.items() if earlier.get(name, now) != now)
            return [f"{name} went from {earlier[name]} to {traits[name]}" for name in changed]

        if not self.forms:
            return "this is its first launch"
        fewest = min(map(differences, reversed(self.forms)), key=len)
        return "; ".join(fewest) or "a name that it uses was rebound"


def _warn(diagnostic: Diagnostic) -> None:
    place = f"{diagnostic.location}: " if diagnostic.location else ""
    _LOG.warning("%s%s%s", place, diagnostic.message, diagnostic.hint and f"\n{diagnostic.hint}")
