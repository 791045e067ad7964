"""The place of one key in the cache: a folder that holds `lock`, `seal` and the product's folder.

The seal names the product and gives a digest of all its files. It is written last and checked at
each use, so a product that was cut short or has changed since counts as missing.

Whoever uses a slot holds a shared lock on its folder, which keeps it from being evicted. Whoever
writes holds `lock` too. Each attempt gets a folder of a new name, so a compiler that outlives a
killed edgekern cannot write into the next one.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_BLOCK = 1 << 20


class Slot:
    def __init__(self, path: Path, create: bool) -> None:
        """Without `create`, a slot that is not there raises FileNotFoundError."""
        self.path = path
        while True:
            if create:
                path.parent.mkdir(mode=0o700, exist_ok=True)
                path.mkdir(mode=0o700, exist_ok=True)
            try:
                if self._pin():
                    return
            except FileNotFoundError:
                if not create:
                    raise

    def _pin(self) -> bool:
        """False if the folder was evicted while we waited for it."""
        handle = os.open(self.path, os.O_RDONLY)
        weakref.finalize(self, os.close, handle)
        fcntl.flock(handle, fcntl.LOCK_SH)
        return os.path.samestat(os.fstat(handle), self.path.stat())

    @property
    def is_sealed(self) -> bool:
        return (self.path / "seal").exists()

    def product(self) -> Path | None:
        """The folder, if it is as it was sealed."""
        try:
            seal = (self.path / "seal").read_bytes()
            folder = self.path / os.fsdecode(seal.partition(b" ")[0])
            if folder.parent != self.path or not folder.is_dir() or seal != self._seal_of(folder):
                return None
        except (OSError, ValueError):
            return None
        # Eviction goes by this time. A read-only disk keeps the old one.
        with contextlib.suppress(OSError):
            os.utime(self.path)
        return folder

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with (self.path / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                # A child that was forked meanwhile would otherwise keep the lock.
                fcntl.flock(lock, fcntl.LOCK_UN)

    def clear(self) -> None:
        self.unseal()
        for folder in filter(Path.is_dir, self.path.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)

    def start_afresh(self) -> Path:
        self.clear()
        return Path(tempfile.mkdtemp(prefix="", dir=self.path))

    def unseal(self) -> None:
        (self.path / "seal").unlink(missing_ok=True)

    def seal(self, folder: Path) -> None:
        (self.path / "seal").write_bytes(self._seal_of(folder))

    def _seal_of(self, folder: Path) -> bytes:
        """It covers the key too, so that a product under another's name is not taken for it."""
        contents = hashlib.sha256(os.fsencode(self.path.name))
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            status = path.stat()
            name, is_program = path.relative_to(folder), bool(status.st_mode & 0o100)
            contents.update(os.fsencode(f"{name}\0{is_program}\0{status.st_size}\0"))
            with path.open("rb") as file:
                while block := file.read(_BLOCK):
                    contents.update(block)
        return os.fsencode(f"{folder.name} {contents.hexdigest()}\n")


@dataclass(frozen=True)
class Entry:
    """A product that has just been checked or made. It is not evicted while this object lives."""

    key: str
    folder: Path
    was_cached: bool
    slot: Slot = field(repr=False)


def evict(path: Path) -> bool:
    """Removes a slot, unless it is in use."""
    try:
        handle = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(handle), path.stat()):
            shutil.rmtree(path)
            return True
    except OSError:
        pass
    finally:
        os.close(handle)
    return False
