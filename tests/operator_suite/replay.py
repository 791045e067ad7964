"""Keeps recorded cases and built runners in a folder, and runs the ones on the others."""

import hashlib
import json
import os
from pathlib import Path

from operator_suite import declared
from support import toolchains
from support.tools import run

_HERE = Path(__file__).parent


def case_path(folder, name):
    return folder / "cases" / f"{name.replace('::', '.')}.cases"


def record(folder, names):
    """Records the cases that are stale. Returns each operator's faults of declaration."""
    sources = b"".join(path.read_bytes() for path in sorted(_HERE.rglob("*.py")))
    faults = {}
    with toolchains.locked(folder / "cases"):
        for name in names:
            operator, path = declared.library()[name], case_path(folder, name)
            patterns = [kernel.pattern for kernel in operator.kernels]
            facts = f"{operator.function} {patterns} {os.environ.get('EDGEKERN_FUZZ_RUNS')}"
            key, note = (
                hashlib.sha256(sources + facts.encode()).hexdigest(),
                path.with_suffix(".json"),
            )
            if not note.exists() or json.loads(note.read_text())["key"] != key:
                from operator_suite import record as recorder  # It takes seconds to import.

                note.write_text(json.dumps({"key": key, "faults": recorder.record(name, path)}))
            faults[name] = json.loads(note.read_text())["faults"]
    return faults


def build(folder, toolchain, names, isa=None):
    """Builds the runner with these operators, or brings it up to date. Returns its folder."""
    selection = f"-DEDGEKERN_TEST_OPS={';'.join(names)}"
    return toolchains.build(folder, toolchain, "operator_runner", selection, isa=isa)


def replay(folder, toolchain, names, isa=None, options=()):
    """The runner's process, whose output lists the cases that fail."""
    runner = build(folder, toolchain, names, isa) / "operator_runner"
    paths = [case_path(folder, name) for name in names]
    return run(*toolchains.TOOLCHAINS[toolchain].emulator, runner, *options, *paths, status=None)
