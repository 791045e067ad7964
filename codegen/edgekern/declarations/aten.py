"""The ATen schemas that `op:` entries name.

yaml/aten_schemas.txt holds them as torchgen parses them, generated variants included, so that a
build needs no torch. Run this module to derive the file again from the installed torch.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path

from edgekern._resources import DATA_DIR
from edgekern.errors import DeclarationError, Diagnostic, Location

TABLE_PATH = DATA_DIR / "yaml" / "aten_schemas.txt"
_FORMAT = "1"
_CREDIT = (
    "# ATen's operator schemas, derived from PyTorch (BSD-3-Clause; copyright the PyTorch\n"
    "# contributors) by `make aten-table`. Do not edit.\n"
)


@dataclass(frozen=True)
class AtenTable:
    # Schema text by `name.overload`. A schema is parsed only when an entry names it.
    schemas: dict[str, str]
    tags: tuple[str, ...]
    # Where the schemas came from, for messages, and the SHA-256 of their native_functions.yaml.
    origin: str
    source_sha256: str

    @classmethod
    def shipped(cls) -> AtenTable:
        head, _, body = TABLE_PATH.read_text(encoding="utf-8").partition("\n\n")
        fields = dict(line.split(": ", 1) for line in head.splitlines() if not line.startswith("#"))
        if fields["format"] != _FORMAT:
            message = f"format {fields['format']} is not supported; reinstall edgekern"
            raise DeclarationError(Diagnostic(message, Location(str(TABLE_PATH))))
        schemas = {line.partition("(")[0]: line for line in body.splitlines()}
        return cls(schemas, tuple(fields["tags"].split()), fields["origin"], fields["sha256"])

    @classmethod
    def from_installed_torch(cls) -> AtenTable:
        try:
            import torchgen
        except ImportError:
            raise DeclarationError("torch is not installed, so it has no schemas to use") from None
        from importlib.metadata import version

        path = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
        return _parse_with_torchgen(path, None, f"torch {version('torch').partition('+')[0]}")

    @classmethod
    def from_native_functions(cls, path: str, tags_path: str | None = None) -> AtenTable:
        """Needs torch, unless the file is the one that the shipped table came from."""
        shipped = cls.shipped()
        if _sha256(Path(path)) == shipped.source_sha256:
            return shipped
        return _parse_with_torchgen(Path(path), Path(tags_path) if tags_path else None, path)

    def to_text(self) -> str:
        head = f"format: {_FORMAT}\norigin: {self.origin}\nsha256: {self.source_sha256}\n"
        body = "".join(f"{self.schemas[name]}\n" for name in sorted(self.schemas))
        return f"{_CREDIT}{head}tags: {' '.join(self.tags)}\n\n{body}"


def _sha256(path: Path) -> str:
    import hashlib

    try:
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise DeclarationError(Diagnostic(message, Location(str(path)))) from None


def _parse_with_torchgen(path: Path, tags_path: Path | None, origin: str) -> AtenTable:
    location = Location(str(path))
    try:
        from torchgen import gen
    except ImportError:
        message = (
            f"reading other ATen schemas than those of {AtenTable.shipped().origin} needs torch"
        )
        raise DeclarationError(Diagnostic(message, location)) from None

    if tags_path is None:
        packaged = Path(gen.__file__).parent / "packaged/ATen/native/tags.yaml"
        tags_path = beside if (beside := path.with_name("tags.yaml")).is_file() else packaged
    try:
        functions = gen.parse_native_yaml(str(path), str(tags_path)).native_functions
        tags = gen.parse_tags_yaml(str(tags_path))
    except Exception as error:  # torchgen has no error class of its own.
        message = f"torchgen cannot read this file: {str(error) or type(error).__name__}"
        raise DeclarationError(Diagnostic(message, location)) from error
    schemas = {str(function.func.name): str(function.func) for function in functions}
    return AtenTable(schemas, tuple(sorted(tags)), origin, _sha256(path))


if __name__ == "__main__":
    sys.stdout.write(AtenTable.from_installed_torch().to_text())
