"""What a tuning holds for: one model, on one target, compiled in one way."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from edgekern import __version__
from edgekern._config import Options
from edgekern.declarations.library import BUILTIN
from edgekern.graph.target import Target
from edgekern.profiles.records import Subject

# The options that change which steps there are.
_OPTIONS = ("optimize_for", "disabled_passes")
# A profile from the device itself serves a cross build, and with any memory budget.
_NOT_OF_THE_MACHINE = ("name", "cross_compiler", "emulator", "for_size", "is_streamed")


def subject_of(
    model: str,
    data_files: Iterable[str],
    libraries: Iterable[str],
    target: Target,
    options: Options,
) -> Subject:
    """No path counts, so it is the same in each checkout."""
    contents = [_file_digest(path) for path in (model, *data_files)]
    contents += [_file_digest(path, is_text=True) for path in libraries if path != BUILTIN]
    machine = {k: v for k, v in asdict(target).items() if k not in _NOT_OF_THE_MACHINE}
    name = target.name
    if gpu := target.gpu:
        archs = " and ".join(f"sm_{arch}" for arch in gpu.archs)
        machine["gpu"] = card = f"{archs} with {gpu.multiprocessors} multiprocessors"
        name += f" ({card})"
    compiler = [__version__, *(getattr(options, name) for name in _OPTIONS)]
    return Subject(Path(model).name, _digest(contents), name, _digest(machine), _digest(compiler))


def _digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=sorted)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _file_digest(path: str, *, is_text: bool = False) -> str:
    """The compiler reports a file that cannot be read. Git may change a text's line ends."""
    with contextlib.suppress(OSError):
        data = Path(path).read_bytes()
        return hashlib.sha256(data.replace(b"\r\n", b"\n") if is_text else data).hexdigest()
    return ""
