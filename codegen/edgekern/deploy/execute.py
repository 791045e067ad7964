"""Runs a built model: on this machine, or under its target's emulator."""

from __future__ import annotations

import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from edgekern.deploy.build import Built
from edgekern.deploy.protocol import Invocation, Mode, Reply, decode_reply, encode_request
from edgekern.deploy.targets import is_foreign, lacking_features, runs_here
from edgekern.errors import Diagnostic, EdgekernError, KernelError, Location
from edgekern.graph.target import Target

# As many timed runs as take about 0.2 s.
AUTOMATIC = -1


def execute(
    built: Built,
    calls: Sequence[Invocation],
    *,
    threads: int = 1,
    repeat: int = 0,
    mode: Mode = Mode.PLAIN,
) -> Reply:
    """Makes the calls in order, on one instance, and then times `repeat` more of the last."""
    compiled = built.compiled
    steps = sum(1 for _ in compiled.model.nodes())
    request = encode_request((threads, compiled.arena.size(threads), steps, mode, repeat), calls)
    where = Location(compiled.job.model)
    with tempfile.TemporaryDirectory(prefix="edgekern-") as folder:
        path = Path(folder) / "reply"
        command = [*launcher(compiled.job.target), str(built.program), str(path)]
        done = subprocess.run(
            command, input=request, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        if done.returncode != 0:
            cause = signal.strsignal(-done.returncode) if done.returncode < 0 else done.returncode
            said = done.stdout.decode(errors="replace").strip()
            raise KernelError(Diagnostic(f"the model's program ended with: {cause}", where, said))
        reply = decode_reply(path.read_bytes(), calls)
    if reply.failure:
        place, error, message = reply.failure
        hint = "--set kernel_scratch_bytes=N gives it more" if "Memory" in error else ""
        raise KernelError(Diagnostic(f"{place} failed with {error}: {message}", where, hint))
    return reply


def launcher(target: Target) -> tuple[str, ...]:
    """The words before the program's own. Refuses a target that cannot run here."""
    if runs_here(target):
        return ()
    if not target.emulator:
        lacks = target.processor if is_foreign(target) else ", ".join(lacking_features(target))
        message = f"{target.name} needs {lacks}, which this machine lacks, and names no emulator"
        raise EdgekernError(Diagnostic(message, None, "`edgekern compile` works for any target"))
    if not shutil.which(target.emulator[0]):
        message = f"{target.name} runs here under '{target.emulator[0]}', which is not on PATH"
        raise EdgekernError(Diagnostic(message, None, "install QEMU"))
    return target.emulator
