"""The flag --depfile, which `gen` and `compile` share."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from edgekern._config.scope import configuration
from edgekern._files import write_changed
from edgekern.emit.depfile import depfile


def write_depfile(path: Path, read: Iterable[Path]) -> None:
    """The rule's target is `path` without its suffix. It needs the configuration's file too."""
    needed = [*read, *filter(None, [configuration().path])]
    write_changed(path.parent, {path.name: depfile(path.parent / path.stem, needed)})
