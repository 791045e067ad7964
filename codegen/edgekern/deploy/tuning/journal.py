"""Keeps a search in the cache after each trial, so that an interrupted one goes on from there."""

from __future__ import annotations

import json
import pickle
import platform
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256

from edgekern.deploy.build import Built
from edgekern.deploy.protocol import Invocation
from edgekern.deploy.tuning.search import Search
from edgekern.toolchain.cache import Cache, digest

# Its number is the format's version.
_KIND = "tunings-1"
_BY_REGION = ("costs", "shares")


class Journal:
    def __init__(self, untuned: Built, calls: Sequence[Invocation]) -> None:
        """The program stands for the model, the target, the options and the compiler."""
        options = untuned.compiled.job.options
        inputs = pickle.dumps([(call.method.name, call.inputs) for call in calls])
        hashes = (sha256(data).hexdigest() for data in (untuned.program.read_bytes(), inputs))
        self._key = digest(*hashes, platform.node(), str(options.threads))
        self._cache = Cache(options)

    def read(self) -> Search | None:
        if not (text := self._cache.note(_KIND, self._key)):
            return None
        fields = json.loads(text)
        for name in _BY_REGION:
            fields[name] = {frozenset(places): value for places, value in fields[name]}
        return Search(**fields)

    def write(self, search: Search) -> None:
        fields = asdict(search)
        for name in _BY_REGION:
            fields[name] = [(sorted(region), value) for region, value in fields[name].items()]
        self._cache.set_note(_KIND, self._key, json.dumps(fields))

    def close(self) -> None:
        """The next tuning starts afresh."""
        self._cache.set_note(_KIND, self._key, "")
