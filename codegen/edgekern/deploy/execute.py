"""Runs a built model: on this machine, or under its target's emulator."""

from __future__ import annotations

import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from edgekern.deploy import boards
from edgekern.deploy.build import Built
from edgekern.deploy.image import Image
from edgekern.deploy.protocol import Invocation, Mode, Reply, decode_reply, encode_request
from edgekern.deploy.targets import is_foreign, lacking_features, runs_here
from edgekern.errors import Diagnostic, EdgekernError, KernelError, Location
from edgekern.graph.target import Target

# As many timed runs as take about 0.2 s; on a board, one.
AUTOMATIC = -1
# How many copies a trace may put off. Each row of an embedding is one, and takes 24 bytes.
_LATE_COPIES, _LATE_COPIES_ON_A_BOARD = 1 << 16, 40


def execute(
    built: Built,
    calls: Sequence[Invocation],
    *,
    threads: int = 1,
    repeat: int = 0,
    mode: Mode = Mode.PLAIN,
) -> Reply:
    """Makes the calls in order, on one instance, and then times `repeat` more of the last."""
    compiled, job = built.compiled, built.compiled.job
    if job.target.board:
        _check_board(built, calls, threads)
    steps = sum(1 for _ in compiled.model.nodes())
    head = [threads, compiled.fast_bytes(threads), steps, mode, repeat]
    if job.target.is_streamed:
        late_copies = _LATE_COPIES_ON_A_BOARD if job.target.board else _LATE_COPIES
        head += [job.options.transfer_limit or 0, late_copies if mode is Mode.TRACE else 0]
    with tempfile.TemporaryDirectory(prefix="edgekern-") as name:
        folder = Path(name)
        (folder / "request").write_bytes(encode_request(head, calls))
        if job.target.is_streamed:
            (folder / "weights").symlink_to(built.weights_file.absolute())
        said = _run(built, folder)
        tick = 1e9 / job.target.board.clock_hz if job.target.board else 1
        reply = decode_reply((folder / "reply").read_bytes(), calls, tick)
    if reply.failure:
        place, error, message = reply.failure
        # What it printed may explain a device's failure, as with a kernel's assert().
        hint = "--set kernel_scratch_bytes=N gives it more" if "scratch" in message else said
        raise _failure(built, f"{place} failed with {error}: {message}", hint)
    if reply.is_out_of_memory:
        hint = "the arena, the inputs and the outputs left too little RAM for it"
        raise _failure(built, "the firmware's stack ran into its data", hint)
    if len(reply.outputs) < len(calls):
        raise _failure(built, "the model's program stopped before it gave its outputs")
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
    return (*target.emulator, *boards.QEMU_FLAGS) if target.board else target.emulator


def _check_board(built: Built, calls: Sequence[Invocation], threads: int) -> None:
    compiled, job, image = built.compiled, built.compiled.job, Image(built.program)
    if threads > 1:
        raise EdgekernError(f"{job.target.name} has one core, and cannot run {threads} threads")
    weights = compiled.linked_weight_bytes
    flash = {"weights": weights, "code": image.loaded_bytes - weights}
    ram = {
        "the arena": compiled.fast_bytes(1),
        "inputs and outputs": max(call.method.port_bytes for call in calls),
        "static data": image.written_bytes,
    }
    boards.require_room(job.model, job.target, flash, ram)


def _run(built: Built, folder: Path) -> str:
    """Gives what the program printed."""
    job = built.compiled.job
    seconds = job.options.firmware_timeout_seconds if job.target.board else None
    try:
        done = subprocess.run(
            [*launcher(job.target), str(built.program)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        hint = "if it is only slow, raise firmware_timeout_seconds with --set"
        raise _failure(
            built, f"the firmware hangs: it gave no result in {seconds} s", hint
        ) from None
    if (folder / "fault").exists():
        what, address = boards.describe_fault(job.target, (folder / "fault").read_bytes())
        function = Image(built.program).function_at(address) or "no known function"
        raise _failure(built, f"the firmware stopped on {what}, at {address:#x} in {function}")
    said = done.stdout.decode(errors="replace").strip()
    if "Lockup" in said:
        raise _failure(built, "the firmware locked up: its stack has probably overflowed")
    if done.returncode != 0:
        cause = signal.strsignal(-done.returncode) if done.returncode < 0 else done.returncode
        raise _failure(built, f"the model's program ended with: {cause}", said)
    return said


def _failure(built: Built, message: str, hint: str = "") -> KernelError:
    return KernelError(Diagnostic(message, Location(built.compiled.job.model), hint))
