"""Finds or makes products in the cache's folder, or in a temporary one if that has no room."""

from __future__ import annotations

import atexit
import contextlib
import errno
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from edgekern import __version__
from edgekern._config.sections.cache import Cache as CacheOptions
from edgekern.errors import Diagnostic, EdgekernError, Location
from edgekern.toolchain.cache.digests import digest
from edgekern.toolchain.cache.limit import note_growth, size_of
from edgekern.toolchain.cache.slot import Entry, Slot

T = TypeVar("T")

_LOG = logging.getLogger("edgekern.cache")
_FORMAT = "v1"
_HINT = "set cache_dir, or EDGEKERN_CACHE_DIR, to a folder of your own"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
# A tool that fails with less than this free has probably run out, whatever it says.
_NEARLY_FULL = 1 << 20

_temporary_roots: list[Path] = []


class Cache:
    """A `kind` is a folder's name, such as "libraries". A `key` is any text."""

    def __init__(self, options: CacheOptions) -> None:
        """Refuses a folder that another user could fill, since its programs get run."""
        self._options = options
        self._root = None
        if options.cache_dir and not options.force_disable_caches:
            self._root = options.cache_dir.absolute() / _FORMAT
            _require_private(self._root)

    def find(self, kind: str, key: str) -> Entry | None:
        if self._options.force_disable_caches:
            return None
        for root in filter(None, (self._root, *_temporary_roots)):
            with contextlib.suppress(OSError):
                slot = Slot(root / kind / self._name(key), create=False)
                if folder := slot.product():
                    return Entry(key, folder, True, slot)
        return None

    def entry(self, kind: str, key: str, make: Callable[[Path], object]) -> Entry:
        """If it is missing or damaged, `make` first fills the empty folder that it gets."""

        def fill(slot: Slot) -> Entry:
            # Another process may have made it while we waited.
            if folder := _checked_product(slot):
                return Entry(key, folder, True, slot)
            make(folder := slot.start_afresh())
            slot.seal(folder)
            return Entry(key, folder, False, slot)

        if self._options.force_disable_caches:
            key += os.urandom(16).hex()
        return self.find(kind, key) or self._write(kind, key, fill)

    def workspace(self, kind: str, key: str, work: Callable[[Path], T]) -> T:
        """Lends `work` a folder for itself: as the last work left it, or else empty."""

        def lend(slot: Slot) -> T:
            folder = _checked_product(slot) or slot.start_afresh()
            slot.unseal()
            try:
                return work(folder)
            finally:
                with contextlib.suppress(OSError):
                    slot.seal(folder)

        return self._write(kind, key, lend)

    def note(self, kind: str, key: str) -> str | None:
        """What `set_note` last said, unless that has been lost."""
        if entry := self.find(kind, key):
            with contextlib.suppress(OSError):
                return os.fsdecode((entry.folder / "note").read_bytes())
        return None

    def set_note(self, kind: str, key: str, text: str) -> None:
        self.workspace(kind, key, lambda folder: (folder / "note").write_bytes(os.fsencode(text)))

    def _name(self, key: str) -> str:
        return digest(__version__, self._options.cache_key_tag, key)

    def _write(self, kind: str, key: str, action: Callable[[Slot], T]) -> T:
        if self._root:
            try:
                return self._write_in(self._root, kind, key, action)
            except _NoRoom as problem:
                _warn_once(f"cannot write to the cache {self._root.parent}: {problem}")
        try:
            return self._write_in(_temporary_root(), kind, key, action)
        except (_NoRoom, OSError) as problem:
            hint = "make room, or set TMPDIR or cache_dir"
            message = f"cannot build in the cache or in a temporary folder: {problem}"
            raise EdgekernError(Diagnostic(message, None, hint)) from None

    def _write_in(self, root: Path, kind: str, key: str, action: Callable[[Slot], T]) -> T:
        with contextlib.ExitStack() as stack:
            try:
                root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                root.mkdir(mode=0o700, exist_ok=True)
                _require_private(root)
                slot = Slot(root / kind / self._name(key), create=True)
                stack.enter_context(slot.writing())
            except OSError as error:
                raise _NoRoom(error.strerror) from None
            before = size_of(slot.path)
            try:
                return action(slot)
            except (OSError, EdgekernError) as error:
                if not (cause := _lack_of_room(error, root)):
                    raise
                with contextlib.suppress(OSError):
                    slot.clear()
                raise _NoRoom(cause) from None
            finally:
                note_growth(root, size_of(slot.path) - before, self._options.cache_size_limit)


class _NoRoom(Exception):
    """The disk is full or read-only."""


def _temporary_root() -> Path:
    """One folder for the process, which goes when that ends."""
    if not _temporary_roots:
        folder = tempfile.mkdtemp(prefix="edgekern-")
        atexit.register(_remove, folder, os.getpid())
        _temporary_roots.append(Path(folder, _FORMAT))
    return _temporary_roots[0]


def _remove(folder: str, owner: int) -> None:
    """A forked child leaves it to its parent."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _checked_product(slot: Slot) -> Path | None:
    folder = slot.product()
    if folder is None and slot.is_sealed:
        _LOG.warning("the cache's entry %s is damaged, and is built again", slot.path)
    return folder


def _lack_of_room(error: Exception, root: Path) -> str | None:
    """A compiler tells of it only in words."""
    said = (text for text in map(os.strerror, _NO_ROOM) if text in str(error))
    is_full = shutil.disk_usage(root).free < _NEARLY_FULL
    return next(said, os.strerror(errno.ENOSPC) if is_full else None)


@cache
def _warn_once(problem: str) -> None:
    _LOG.warning("%s\nbuilds go to a temporary folder, and are not kept", problem)


def _require_private(root: Path) -> None:
    try:
        status = root.stat()
    except FileNotFoundError:
        return
    except OSError as error:
        message = f"cannot use the cache: {error.strerror}"
        raise EdgekernError(Diagnostic(message, Location(str(root.parent)), _HINT)) from None
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        message = "the cache must belong to you, and nobody else may be able to write to it"
        raise EdgekernError(Diagnostic(message, Location(str(root)), _HINT))
