"""What `run` gives a model's program, and what it makes of the reply."""

from __future__ import annotations

import argparse
import statistics
from typing import Any

from edgekern.deploy.arrays import example_inputs, read_inputs, write_outputs
from edgekern.deploy.job import Job
from edgekern.deploy.program import AUTOMATIC, launcher
from edgekern.deploy.protocol import Invocation, Reply
from edgekern.deploy.targets import runs_here
from edgekern.deploy.warm import Ready
from edgekern.graph.graph import Method


def call_from(arguments: argparse.Namespace, method: Method) -> Invocation:
    path = arguments.inputs
    return Invocation(method, read_inputs(path, method) if path else example_inputs(method))


def repeats(arguments: argparse.Namespace, job: Job) -> int:
    """An emulator's times say nothing about the target, but a board counts its instructions."""
    return int(bool(job.target.board)) if launcher(job.target) else arguments.repeat or AUTOMATIC


def figures_from(
    arguments: argparse.Namespace, ready: Ready, reply: Reply, was_cached: bool
) -> dict[str, Any]:
    """It writes the outputs too, if they are asked for."""
    if arguments.outputs:
        write_outputs(arguments.outputs, reply.outputs[0])
    job, times = ready.program.job, reply.nanoseconds
    return {
        "method": ready.method.name,
        "target": job.target.name,
        "threads": ready.program.threads,
        "runs": len(times),
        **cost(job, statistics.median(times) if times else None, "latency_ms"),
        **ready.figures,
        "stack_bytes": reply.stack_bytes,
        "process_bytes": reply.process_bytes if runs_here(job.target) else None,
        "cache_hit": was_cached,
    }


def cost(job: Job, nanoseconds: float | None, key: str) -> dict[str, float | None]:
    if nanoseconds is None:
        return {key: None, "instructions": None}
    if job.target.board:
        return {key: None, "instructions": round(nanoseconds)}
    return {key: nanoseconds / 1e6, "instructions": None}
