"""The profiles of one job: a file for each key, in one folder.

A file is replaced whole, so readers need no lock. Writers lock the folder, which leaves nothing in
it that a team would have to keep out of version control.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path

from edgekern._config import Options
from edgekern.errors import Diagnostic, EdgekernError, Location
from edgekern.profiles.file_format import UnreadableProfile, from_bytes, to_text
from edgekern.profiles.records import KernelRecord, ModelRecord, Profile, Subject


class Store:
    """Reading never fails: `warn` hears of each profile that is ignored."""

    def __init__(
        self,
        folder: Path,
        job_id: str,
        warn: Callable[[Diagnostic], None],
        extra_read_key: str | None = None,
        extra_write_key: str | None = None,
    ) -> None:
        def paths(*keys: str | None) -> list[Path]:
            return [folder / f"{key}.json" for key in dict.fromkeys(keys) if key]

        self._warn = warn
        # Whether or not they exist. The job's own comes first.
        self.read_paths = paths(job_id, extra_read_key)
        self.write_paths = paths(job_id, extra_write_key)

    def kernel(self, name: str, fingerprint: str) -> KernelRecord:
        """Empty if nothing is known of this version of the kernel."""
        empty = KernelRecord(name, fingerprint)
        found = [r for p in self._profiles.values() if (r := p.kernels.get(empty.identity))]
        for path, profile in self._profiles.items():
            if not found and any(other == name for other, _ in profile.kernels):
                self._ignore(path, f"the profile is stale: the kernel {name} has changed")
        return reduce(KernelRecord.updated, reversed(found), empty)

    def note(self, record: KernelRecord) -> None:
        """Adds to what is known of a kernel. A launch goes on even if that cannot be written."""
        self._profiles.setdefault(self.read_paths[0], Profile()).add(record)
        for path in self.write_paths:
            try:
                _add(path, record)
            except EdgekernError as error:
                self._warn_of(error, "nothing is recorded")

    def find(self, subject: Subject) -> tuple[Path, ModelRecord] | None:
        """Its tuning, with the file that holds it."""
        for path, profile in self._profiles.items():
            if record := profile.models.get(subject.identity):
                return path, record
        return None

    def model(self, subject: Subject) -> tuple[Path, ModelRecord] | None:
        """As `find`, but it says why there is none."""
        if found := self.find(subject):
            return found
        hint = "`edgekern tune` with the same flags and options adds what is missing"
        for path in self.read_paths:
            if profile_there := self._profiles.get(path):
                self._ignore(path, _mismatch(subject, profile_there), hint)
        if not any(map(os.path.lexists, self.read_paths)):
            message = "there is no such profile, so the defaults are used"
            self._warn(Diagnostic(message, Location(str(self.read_paths[0])), hint, "warning"))
        return None

    def check_writable(self) -> None:
        """Raises now what `save` would raise after the work."""
        for path in self.write_paths:
            with _locked(path):
                _read(path)
                _staged(path).touch()
                _staged(path).unlink()

    def save(self, record: ModelRecord) -> None:
        for path in self.write_paths:
            _add(path, record)

    @cached_property
    def _profiles(self) -> dict[Path, Profile]:
        profiles = {}
        for path in self.read_paths:
            try:
                if profile := _read(path):
                    profiles[path] = profile
            except UnreadableProfile as error:
                self._warn_of(error, "it is ignored")
        return profiles

    def _ignore(self, path: Path, reason: str, hint: str = "") -> None:
        self._warn(Diagnostic(f"{reason}; it is ignored", Location(str(path)), hint, "warning"))

    def _warn_of(self, error: EdgekernError, outcome: str) -> None:
        for found in error.diagnostics:
            self._warn(replace(found, message=f"{found.message}; {outcome}", severity="warning"))


def open_store(options: Options, warn: Callable[[Diagnostic], None]) -> Store | None:
    """None without a `job_id`."""
    extra_keys = options.pgo_extra_read_key, options.pgo_extra_write_key
    if options.job_id:
        return Store(options.profile_dir.absolute(), options.job_id, warn, *extra_keys)
    if any(extra_keys):
        message = "pgo_extra_read_key and pgo_extra_write_key do nothing without a job_id"
        warn(Diagnostic(message, None, "", "warning"))
    return None


def _mismatch(wanted: Subject, profile: Profile) -> str:
    """Why none of its models is the one, going by the nearest."""
    subjects = [record.subject for record in profile.models.values()]
    same_model = [s for s in subjects if s.model_fingerprint == wanted.model_fingerprint]
    if any(s.target_fingerprint == wanted.target_fingerprint for s in same_model):
        return "the profile is stale: it was made by another edgekern, or with other options"
    if targets := sorted({s.target for s in same_model}):
        names = (f"another kind of {name}" if name == wanted.target else name for name in targets)
        return f"the profile is foreign: it is for {', '.join(names)}, and not this {wanted.target}"
    if any(s.model == wanted.model for s in subjects):
        return f"the profile is stale: {wanted.model} or its libraries have changed"
    models = ", ".join(sorted({s.model for s in subjects})) or "no model"
    return f"the profile is foreign: it is for {models}, and not {wanted.model}"


def _read(path: Path) -> Profile | None:
    try:
        return from_bytes(path.read_bytes(), str(path))
    except FileNotFoundError:
        return None
    except OSError as error:
        message = f"cannot read the profile: {error.strerror}"
        raise UnreadableProfile(Diagnostic(message, Location(str(path)))) from None


def _add(path: Path, record: KernelRecord | ModelRecord) -> None:
    with _locked(path):
        profile = _read(path) or Profile()
        before = to_text(profile)
        profile.add(record)
        if (text := to_text(profile)) == before:
            return
        try:
            with _staged(path).open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            _staged(path).replace(path.resolve())
        finally:
            _staged(path).unlink(missing_ok=True)


def _staged(path: Path) -> Path:
    """One name serves all writers, so the next one clears up after one that was killed."""
    return path.resolve().with_name(".profile.tmp")


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            # A child that was forked meanwhile would otherwise keep the lock.
            fcntl.flock(folder, fcntl.LOCK_UN)
            os.close(folder)
    except OSError as error:
        message = f"cannot write the profile: {error.strerror}"
        hint = "profile_dir says where profiles are kept"
        raise EdgekernError(Diagnostic(message, Location(str(path)), hint)) from None
