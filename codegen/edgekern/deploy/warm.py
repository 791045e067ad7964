"""Remembers which program a job came to, so that `run` need not load the compiler again.

Only a job whose inputs are all known beforehand is remembered. A user's library can import any
Python, and their C++ can include any file.
"""

from __future__ import annotations

import json
import logging
import pickle
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from edgekern._config.kinds import plain
from edgekern._resources import DATA_DIR, PACKAGE_DIR
from edgekern.deploy.card import find_card
from edgekern.deploy.job import Job
from edgekern.deploy.program import Program
from edgekern.deploy.toolchains import find_toolchain
from edgekern.errors import Diagnostic, EdgekernError
from edgekern.graph.graph import Method
from edgekern.profiles.store import open_store
from edgekern.toolchain.cache import Cache, Entry, digest, file_digest, tree_digest

_LOG = logging.getLogger("edgekern.cache")
_WITHOUT_EFFECT = ("verbose", "log_file_name", "cache_dir", "cache_size_limit")


@dataclass(frozen=True)
class Ready:
    program: Program
    # Without its graphs.
    method: Method
    # Those that need no measuring.
    figures: dict[str, Any]
    warnings: list[Diagnostic]


class Shortcut:
    """Make it before compiling, so that it sees the files as the compiler will."""

    def __init__(self, job: Job, method: str | None) -> None:
        self._job, self._method = job, method
        self._key = _key(job, method)
        # Holding it keeps the program from being evicted.
        self._program: Entry | None = None

    def recall(self) -> Ready | None:
        cache = Cache(self._job.options)
        if not self._key or not (record := cache.find("runs", self._key)):
            return None
        # The cache is the user's own, and the key covers the classes.
        key, ready = pickle.loads((record.folder / "ready").read_bytes())
        self._program = cache.find("programs", key)
        if self._program is None:
            return None
        assert isinstance(ready, Ready)
        program = replace(ready.program, folder=self._program.folder)
        _LOG.debug("found %s for %s", program.path, self._job.model)
        return replace(ready, program=program)

    def remember(self, ready: Ready, program: Entry) -> None:
        if self._key and self._key == _key(self._job, self._method):
            record = pickle.dumps((program.key, ready))
            cache = Cache(self._job.options)
            cache.entry("runs", self._key, lambda to: (to / "ready").write_bytes(record))


def _key(job: Job, method: str | None) -> str | None:
    options = job.options
    shows_the_compiler = options.dump_dir or options.verbose_schedule
    if job.libraries or job.sources or job.is_observed or shows_the_compiler:
        return None
    try:
        toolchain = find_toolchain(job.target, options).key
    except EdgekernError:
        return None  # The build says so, after any fault in the model.
    store = open_store(options, lambda _: None)
    files = (job.model, *job.data_files, *(store.read_paths if store else ()))
    settings = {name: value for name, value in vars(options).items() if name not in _WITHOUT_EFFECT}
    # Without a profile, its folder would only tie the key to the working directory.
    settings["profile_dir"] = store and options.profile_dir
    card = job.target.gpu and find_card().name
    request = [job.model, job.name, method, settings, asdict(job.target), card]
    own = (DATA_DIR / name for name in ("cmake", "kernels", "runtime", "yaml"))
    return digest(
        json.dumps(request, default=plain),
        tuple(file_digest(Path(path)) or "" for path in files),
        tree_digest(PACKAGE_DIR, *(folder for folder in own if PACKAGE_DIR not in folder.parents)),
        toolchain,
        f"{sys.version} {np.__version__}",
    )
