"""Runs a model's program: on this machine, or under its target's emulator."""

from __future__ import annotations

import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgekern.deploy import boards
from edgekern.deploy.image import Image
from edgekern.deploy.job import Job
from edgekern.deploy.protocol import Invocation, Mode, Reply, decode_reply, encode_request
from edgekern.deploy.targets import is_foreign, lacking_features, runs_here
from edgekern.errors import Diagnostic, EdgekernError, KernelError, Location
from edgekern.graph.target import Target

# As many timed runs as take about 0.2 s; on a board, one.
AUTOMATIC = -1
# How many copies a trace may put off. Each row of an embedding is one, and takes 24 bytes.
_LATE_COPIES, _LATE_COPIES_ON_A_BOARD = 1 << 16, 40


@dataclass(frozen=True)
class Program:
    """All that running needs. It holds nothing of the compiler's, so it can be kept."""

    job: Job
    # It has `runner`, and `weights.bin` too for a model with a memory budget.
    folder: Path
    steps: int
    threads: int
    # The memory that the runner lends the model.
    fast_bytes: int

    @property
    def path(self) -> Path:
        return self.folder / "runner"

    def image(self) -> Image:
        return Image(self.path)


def run_program(program: Program, calls: Sequence[Invocation], repeat: int, mode: Mode) -> Reply:
    """Makes the calls in order, on one instance, and then times `repeat` more of the last."""
    job = program.job
    head = [program.threads, program.fast_bytes, program.steps, mode, repeat]
    if job.target.is_streamed:
        late_copies = _LATE_COPIES_ON_A_BOARD if job.target.board else _LATE_COPIES
        head += [job.options.transfer_limit or 0, late_copies if mode is Mode.TRACE else 0]
    with tempfile.TemporaryDirectory(prefix="edgekern-") as name:
        folder = Path(name)
        (folder / "request").write_bytes(encode_request(head, calls))
        if job.target.is_streamed:
            (folder / "weights").symlink_to(program.folder / "weights.bin")
        said = _run(program, folder)
        tick = 1e9 / job.target.board.clock_hz if job.target.board else 1
        reply = decode_reply((folder / "reply").read_bytes(), calls, tick)
    if reply.failure:
        place, error, message = reply.failure
        # What it printed may explain a device's failure, as with a kernel's assert().
        hint = "--set kernel_scratch_bytes=N gives it more" if "scratch" in message else said
        raise _failure(program, f"{place} failed with {error}: {message}", hint)
    if reply.is_out_of_memory:
        hint = "the arena, the inputs and the outputs left too little RAM for it"
        raise _failure(program, "the firmware's stack ran into its data", hint)
    if len(reply.outputs) < len(calls):
        raise _failure(program, "the model's program stopped before it gave its outputs")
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


def _run(program: Program, folder: Path) -> str:
    """Gives what the program printed."""
    job = program.job
    seconds = job.options.firmware_timeout_seconds if job.target.board else None
    try:
        done = subprocess.run(
            [*launcher(job.target), str(program.path)],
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
            program, f"the firmware hangs: it gave no result in {seconds} s", hint
        ) from None
    if (folder / "fault").exists():
        what, address = boards.describe_fault(job.target, (folder / "fault").read_bytes())
        function = program.image().function_at(address) or "no known function"
        raise _failure(program, f"the firmware stopped on {what}, at {address:#x} in {function}")
    said = done.stdout.decode(errors="replace").strip()
    if "Lockup" in said:
        raise _failure(program, "the firmware locked up: its stack has probably overflowed")
    if done.returncode != 0:
        cause = signal.strsignal(-done.returncode) if done.returncode < 0 else done.returncode
        raise _failure(program, f"the model's program ended with: {cause}", said)
    return said


def _failure(program: Program, message: str, hint: str = "") -> KernelError:
    return KernelError(Diagnostic(message, Location(program.job.model), hint))
