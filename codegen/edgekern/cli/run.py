"""`edgekern run`."""

from __future__ import annotations

import argparse
import json
import statistics
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from edgekern._report import Report
from edgekern.cli.job import job_from, method_named
from edgekern.cli.summary import summary
from edgekern.deploy.arrays import example_inputs, read_inputs, write_outputs
from edgekern.deploy.build import Built, build_model
from edgekern.deploy.card import find_card, for_this_card
from edgekern.deploy.compare import Difference, compare_steps
from edgekern.deploy.compiler import Compiled, compile_model
from edgekern.deploy.execute import AUTOMATIC, execute, launcher
from edgekern.deploy.image import Image
from edgekern.deploy.progress import Progress
from edgekern.deploy.protocol import Invocation, Mode, Reply
from edgekern.deploy.targets import runs_here
from edgekern.graph.crossing import runs_on_host
from edgekern.graph.faults import about_calls
from edgekern.graph.graph import Method
from edgekern.graph.printer import describe
from edgekern.graph.view import View


def run(arguments: argparse.Namespace, report: Report) -> None:
    job = job_from(arguments, report, is_observed=arguments.profile or arguments.compare)
    job = for_this_card(job)
    threads, is_emulated = job.options.threads, bool(launcher(job.target))
    budgeted = max(threads, job.options.stream_threads)
    job = replace(job, options=replace(job.options, stream_threads=budgeted))
    with Progress() as progress:
        compiled = compile_model(job, report, progress)
        method = method_named(compiled.model, arguments.method)
        path = arguments.inputs
        call = Invocation(method, read_inputs(path, method) if path else example_inputs(method))
        built = build_model(compiled, progress)
        progress("running")
        # An emulator's times say nothing about the target, but a board counts its instructions.
        repeat = int(bool(job.target.board)) if is_emulated else arguments.repeat or AUTOMATIC
        mode = Mode.PROFILE if arguments.profile else Mode.PLAIN
        reply = execute(built, [call], threads=threads, repeat=repeat, mode=mode)
        if arguments.outputs:
            write_outputs(arguments.outputs, reply.outputs[0])
        figures = _figures(built, method, reply, threads)
        if arguments.profile:
            figures["steps"] = list(_profile(built, method, reply))
        if arguments.compare:
            differences = compare_steps(built, call, threads, progress)
            figures["comparison"] = _comparison(differences, job.model, report)
    print(json.dumps(figures, indent=2) if arguments.json else "\n".join(summary(figures)))


def _figures(built: Built, method: Method, reply: Reply, threads: int) -> dict[str, Any]:
    compiled, target, times = built.compiled, built.compiled.job.target, reply.nanoseconds
    median = statistics.median(times) if times else None
    return {
        "method": method.name,
        "target": target.name,
        "threads": threads,
        "runs": len(times),
        **_cost(built, median, "latency_ms"),
        "arena_bytes": compiled.arena.size(threads),
        "activation_bytes": compiled.arena.activation_bytes,
        "scratch_bytes": compiled.arena.scratch_bytes(threads),
        "state_bytes": compiled.arena.state_bytes,
        "code_bytes": Image(built.program).loaded_bytes - compiled.linked_weight_bytes,
        "weight_bytes": compiled.weight_bytes,
        "stack_bytes": reply.stack_bytes,
        "peak_fast_bytes": compiled.fast_bytes(threads) if target.is_streamed else None,
        "process_bytes": reply.process_bytes if runs_here(target) else None,
        "profile": compiled.guidance.source and str(compiled.guidance.source),
        "cache_hit": built.was_cached,
        "gpu": _gpu_figures(compiled, method, threads),
    }


def _gpu_figures(compiled: Compiled, method: Method, threads: int) -> dict[str, Any] | None:
    job = compiled.job
    if not (job.target.gpu and compiled.host_arena):
        return None
    nodes = [node for graph in method.graphs() for node in graph.nodes]
    return {
        "name": find_card(job.options).name,
        "archs": list(job.target.gpu.archs),
        "cuda_graphs": job.options.cuda_graphs and not job.is_observed,
        "cpu_steps": [node.kernel for node in nodes if runs_on_host(node)],
        "host_arena_bytes": compiled.host_arena.size(threads),
    }


def _cost(built: Built, nanoseconds: float | None, key: str) -> dict[str, float | None]:
    if nanoseconds is None:
        return {key: None, "instructions": None}
    if built.compiled.job.target.board:
        return {key: None, "instructions": round(nanoseconds)}
    return {key: nanoseconds / 1e6, "instructions": None}


def _profile(built: Built, method: Method, reply: Reply) -> Iterator[dict[str, Any]]:
    own = {node for graph in method.graphs() for node in graph.nodes}
    times = np.median(reply.step_nanoseconds, axis=0) if reply.step_nanoseconds else None
    for step, node in enumerate(built.compiled.model.nodes()):
        if node in own and not isinstance(node, View):
            yield {
                "step": step,
                **_cost(built, None if times is None else float(times[step]), "ms"),
                "kernel": node.kernel,
                "outputs": [describe(value) for value in node.outputs],
                "operators": [origin.operator for origin in node.origins],
            }


def _comparison(differences: list[Difference], model: str, report: Report) -> dict[str, Any]:
    first = next((difference for difference in differences if difference.is_too_large), None)
    if first:
        message = (
            f"step {first.step} ({first.node.kernel}) is the first to differ from the library's "
            f"kernels: by {first.error:.2g}, where {first.tolerance:g} is allowed"
        )
        hint = "--set disabled_passes=NAME finds the pass at fault"
        report.add(about_calls(message, model, first.node.origins, hint))
    errors = [difference.error for difference in differences]
    largest = max(errors, default=0.0)
    return {
        "tensors": len(errors),
        "largest_error": largest if np.isfinite(largest) else None,
        "first_different_step": first.step if first else None,
    }
