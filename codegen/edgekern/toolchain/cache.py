"""A folder of build products, each named by a digest of all that went into it.

A file appears whole or not at all, and two processes that make one make the same. So readers need
no lock.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from edgekern.errors import Diagnostic, EdgekernError, Location

_VERSION = "v1"
_HINT = "set EDGEKERN_CACHE_DIR to a folder of your own"


def digest(*inputs: str | tuple[str, ...]) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32]


class Cache:
    def __init__(self, root: Path) -> None:
        """Refuses a folder that another user could fill, since its libraries get loaded."""
        self._folder = root.absolute() / _VERSION
        with _reporting(self._folder):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            status = self._folder.stat()
        if status.st_uid != os.getuid() or status.st_mode & 0o022:
            message = "the cache must belong to you, and nobody else may be able to write to it"
            raise EdgekernError(Diagnostic(message, Location(str(self._folder)), _HINT))

    def file(self, name: str, make: Callable[[Path], object]) -> Path:
        """The file's path. If it is missing, `make` first writes it to the path that it gets."""
        path = self._folder / name
        with _reporting(path):
            if not path.exists():
                path.parent.mkdir(mode=0o700, exist_ok=True)
                handle, staged = tempfile.mkstemp(prefix=".", suffix=".tmp", dir=path.parent)
                os.close(handle)
                try:
                    make(Path(staged))
                    _flush(Path(staged))
                    Path(staged).replace(path)
                finally:
                    Path(staged).unlink(missing_ok=True)
        return path

    def folder(self, name: str) -> Path:
        path = self._folder / name
        with _reporting(path):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    def text(self, name: str, text: str) -> Path:
        return self.file(name, lambda path: path.write_bytes(text.encode(errors="surrogateescape")))

    def discard(self, path: Path) -> None:
        with _reporting(path):
            path.unlink(missing_ok=True)

    def keep_newest(self, pattern: str, count: int) -> None:
        # Another process may be removing the same files.
        with contextlib.suppress(OSError):
            by_age = sorted(self._folder.glob(pattern), key=lambda path: -path.stat().st_mtime)
            for path in by_age[count:]:
                path.unlink()


def _flush(path: Path) -> None:
    """Without this, a power cut can leave the new name on a file that is cut short."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


@contextlib.contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot use the cache: {error.strerror}"
        raise EdgekernError(Diagnostic(message, Location(str(path)), _HINT)) from None
