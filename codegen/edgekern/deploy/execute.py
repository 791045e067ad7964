"""Runs a model that has just been built."""

from __future__ import annotations

from collections.abc import Sequence

from edgekern.deploy import boards
from edgekern.deploy.build import Built
from edgekern.deploy.program import Program, run_program
from edgekern.deploy.protocol import Invocation, Mode, Reply
from edgekern.errors import EdgekernError


def execute(
    built: Built,
    calls: Sequence[Invocation],
    *,
    threads: int = 1,
    repeat: int = 0,
    mode: Mode = Mode.PLAIN,
) -> Reply:
    """As `run_program`. It refuses first what does not fit a board."""
    program = program_of(built, threads)
    if program.job.target.board:
        _check_board(program, built.compiled.linked_weight_bytes, calls)
    return run_program(program, calls, repeat, mode)


def program_of(built: Built, threads: int) -> Program:
    compiled = built.compiled
    steps = sum(1 for _ in compiled.model.nodes())
    return Program(compiled.job, built.entry.folder, steps, threads, compiled.fast_bytes(threads))


def _check_board(program: Program, weights: int, calls: Sequence[Invocation]) -> None:
    job, image = program.job, program.image()
    if (threads := program.threads) > 1:
        raise EdgekernError(f"{job.target.name} has one core, and cannot run {threads} threads")
    flash = {"weights": weights, "code": image.loaded_bytes - weights}
    ram = {
        "the arena": program.fast_bytes,
        "inputs and outputs": max(call.method.port_bytes for call in calls),
        "static data": image.written_bytes,
    }
    boards.require_room(job.model, job.target, flash, ram)
