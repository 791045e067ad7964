"""Finds a target: by its name in yaml/targets/, in a user's YAML file, or as this machine."""

from __future__ import annotations

import contextlib
import platform
import re
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

from edgekern._config import parse_bytes
from edgekern._report import Report
from edgekern._resources import DATA_DIR
from edgekern._suggest import did_you_mean
from edgekern.declarations.library import FORMAT_KEY
from edgekern.declarations.nodes import Mapping, parse_documents
from edgekern.declarations.reader import Reader
from edgekern.declarations.source import Source
from edgekern.errors import DeclarationError, Diagnostic, Location
from edgekern.graph.target import EXTENSIONS, VECTORS, Board, Gpu, Target
from edgekern.toolchain.cuda_runtime import OLDEST_ARCHITECTURE

HOST = "host"
FORMAT_VERSION = 1

_FOLDER = DATA_DIR / "yaml" / "targets"
_BEST_FIRST = (
    *("x86-64-v4-vnni", "x86-64-v4", "x86-64-v3-vnni", "x86-64-v3"),
    *("aarch64-dotprod", "aarch64", "generic"),
)
_KEYS = (
    *(FORMAT_KEY, "base", "isa", "processor", "features", "flags"),
    *("l1_bytes", "l2_bytes", "cross_compiler", "emulator", "extensions", "board", "cuda"),
)
_SMALLEST_CACHE = 1 << 10


def is_target_file(text: str) -> bool:
    return "/" in text or text.lower().endswith((".yaml", ".yml"))


def find_target(text: str, report: Report) -> Target:
    if is_target_file(text):
        return _read(text, report)
    if text == HOST:
        best = next(t for t in (find_target(name, report) for name in _BEST_FIRST) if runs_here(t))
        l1, l2 = _cache_bytes(1) or best.l1_bytes, _cache_bytes(2) or best.l2_bytes
        return replace(best, l1_bytes=l1, l2_bytes=l2)
    if text not in _shipped():
        hint = did_you_mean(text, [HOST, *_shipped()])
        raise DeclarationError(Diagnostic(f"unknown target '{text}'", None, hint))
    return _read(str(_FOLDER / f"{text}.yaml"), report)


def is_foreign(target: Target) -> bool:
    """Whether this machine's own compiler builds for another kind of system."""
    return bool(target.board) or target.processor not in ("", platform.machine())


def lacking_features(target: Target) -> list[str]:
    return sorted(target.features - _features())


def runs_here(target: Target) -> bool:
    return not is_foreign(target) and not lacking_features(target)


def _shipped() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def _read(path: str, report: Report) -> Target:
    source = Source.read(path, report)
    documents, reader = parse_documents(source, report), Reader(source, report)
    if len(documents) != 1:
        report.error("a target file must hold one mapping", Location(path))
    elif root := reader.mapping(documents[0], "a target", _KEYS):
        target = _target(reader, root, Path(path).stem)
    report.raise_errors()
    return target


def _target(reader: Reader, root: Mapping, name: str) -> Target:
    version = root.get(FORMAT_KEY)
    if version and reader.text(version, FORMAT_KEY) not in (None, str(FORMAT_VERSION)):
        reader.error(version, f"only format {FORMAT_VERSION} is known", "upgrade edgekern")
    base_name = reader.choice(root.get("base"), "target", _shipped())
    if not root.get("base") and not root.get("isa"):
        reader.error(root, "a target needs 'base' or 'isa'")
    base = Target(name, "generic", "", (), 32 << 10, 256 << 10)
    base = find_target(base_name, reader.report) if base_name else base

    def text(key: str, default: str) -> str:
        return reader.text(root.get(key), f"'{key}'") or default

    def words(key: str) -> tuple[str, ...]:
        items = reader.sequence(root.get(key), f"'{key}'")
        return tuple(filter(None, (reader.text(item, f"each of '{key}'") for item in items)))

    target = Target(
        name=name,
        isa=reader.choice(root.get("isa"), "instruction set", VECTORS) or base.isa,
        processor=text("processor", base.processor),
        flags=(*base.flags, *words("flags")),
        l1_bytes=max(_size(reader, root, "l1_bytes", base.l1_bytes), _SMALLEST_CACHE),
        l2_bytes=max(_size(reader, root, "l2_bytes", base.l2_bytes), _SMALLEST_CACHE),
        features=base.features.union(words("features")),
        cross_compiler=text("cross_compiler", base.cross_compiler),
        emulator=words("emulator") or base.emulator,
        extensions=base.extensions.union(
            reader.choices(root.get("extensions"), "extension", EXTENSIONS)
        ),
        board=_board(reader, root, base.board),
        gpu=_gpu(reader, root, base.gpu),
    )
    if target.board and target.gpu:
        reader.error(root, "a target cannot have both 'board' and 'cuda'")
    return target


def _gpu(reader: Reader, root: Mapping, base: Gpu | None) -> Gpu | None:
    given = reader.mapping(root.get("cuda"), "'cuda'", ("archs", "multiprocessors"))
    if given is None:
        return base
    gpu, archs = base or Gpu(), set()
    for item in reader.sequence(given.get("archs"), "'archs'"):
        text = reader.text(item, "each of 'archs'") or ""
        if re.fullmatch(r"[0-9]{2,3}", text) and int(text) >= OLDEST_ARCHITECTURE:
            archs.add(int(text))
        else:
            number = f"a number from {OLDEST_ARCHITECTURE} on"
            reader.error(item, f"an architecture is {number}, such as 87 for sm_87")
    count = _size(reader, given, "multiprocessors", gpu.given_multiprocessors)
    return Gpu(tuple(sorted(archs)) or gpu.archs, count)


def _board(reader: Reader, root: Mapping, base: Board | None) -> Board | None:
    keys = [field.name for field in fields(Board)]
    given = reader.mapping(root.get("board"), "'board'", keys)
    if given is None:
        return base
    board = base or Board()
    board = Board(*(_size(reader, given, key, getattr(board, key)) for key in keys))
    for key in ("flash_bytes", "ram_bytes", "clock_hz"):
        if not getattr(board, key):
            reader.error(given.get(key) or given, f"a board needs '{key}' above 0")
    return board


def _size(reader: Reader, mapping: Mapping, key: str, default: int) -> int:
    node = mapping.get(key)
    try:
        return parse_bytes(reader.text(node, f"'{key}'") or str(default))
    except ValueError as wanted:
        reader.error(node or mapping, f"'{key}' must be {wanted}")
        return default


@cache
def _features() -> frozenset[str]:
    with contextlib.suppress(OSError):
        text = Path("/proc/cpuinfo").read_text(errors="replace")
        if found := re.search(r"^(?:flags|Features)\s*:(.*)$", text, re.MULTILINE):
            return frozenset(found[1].split())
    return frozenset()


def _cache_bytes(level: int) -> int | None:
    for folder in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")):
        with contextlib.suppress(OSError, ValueError):
            kind, own = ((folder / name).read_text().strip() for name in ("type", "level"))
            if own == str(level) and kind != "Instruction":
                return parse_bytes((folder / "size").read_text())
    return None
