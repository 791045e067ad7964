"""`edgekern run`, when the model must be compiled."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from edgekern._report import Report
from edgekern.cli.job import method_named
from edgekern.cli.measuring import call_from, cost, figures_from, repeats
from edgekern.deploy.build import Built, build_model
from edgekern.deploy.card import find_card
from edgekern.deploy.compare import Difference, compare_steps
from edgekern.deploy.compiler import Compiled, compile_model
from edgekern.deploy.execute import execute, program_of
from edgekern.deploy.job import Job
from edgekern.deploy.progress import Progress
from edgekern.deploy.protocol import Mode, Reply
from edgekern.deploy.warm import Ready, Shortcut
from edgekern.graph.crossing import runs_on_host
from edgekern.graph.faults import about_calls
from edgekern.graph.graph import Method
from edgekern.graph.printer import describe
from edgekern.graph.view import View


def run_anew(
    job: Job, arguments: argparse.Namespace, shortcut: Shortcut, report: Report, progress: Progress
) -> dict[str, Any]:
    """Gives the figures."""
    threads, earlier = job.options.threads, report.diagnostics()
    compiled = compile_model(job, report, progress)
    method = method_named(compiled.model, arguments.method)
    call = call_from(arguments, method)
    built = build_model(compiled, progress)
    progress("running")
    mode = Mode.PROFILE if arguments.profile else Mode.PLAIN
    reply = execute(built, [call], threads=threads, repeat=repeats(arguments, job), mode=mode)

    program = program_of(built, threads)
    sizes = _sizes(compiled, method, program.image().loaded_bytes)
    warnings = [diagnostic for diagnostic in report.diagnostics() if diagnostic not in earlier]
    ready = Ready(program, replace(method, parts=[], calls=()), sizes, warnings)
    shortcut.remember(ready, built.entry)

    figures = figures_from(arguments, ready, reply, built.was_cached)
    if arguments.profile:
        figures["steps"] = list(_profile(built, method, reply))
    if arguments.compare:
        differences = compare_steps(built, call, threads, progress)
        figures["comparison"] = _comparison(differences, job.model, report)
    return figures


def _sizes(compiled: Compiled, method: Method, loaded_bytes: int) -> dict[str, Any]:
    target, threads = compiled.job.target, compiled.job.options.threads
    return {
        "arena_bytes": compiled.arena.size(threads),
        "activation_bytes": compiled.arena.activation_bytes,
        "scratch_bytes": compiled.arena.scratch_bytes(threads),
        "state_bytes": compiled.arena.state_bytes,
        "code_bytes": loaded_bytes - compiled.linked_weight_bytes,
        "weight_bytes": compiled.weight_bytes,
        "peak_fast_bytes": compiled.fast_bytes(threads) if target.is_streamed else None,
        "profile": compiled.guidance.source and str(compiled.guidance.source),
        "gpu": _gpu_figures(compiled, method, threads),
    }


def _gpu_figures(compiled: Compiled, method: Method, threads: int) -> dict[str, Any] | None:
    job = compiled.job
    if not (job.target.gpu and compiled.host_arena):
        return None
    nodes = [node for graph in method.graphs() for node in graph.nodes]
    return {
        "name": find_card().name,
        "archs": list(job.target.gpu.archs),
        "cuda_graphs": job.options.cuda_graphs and not job.is_observed,
        "cpu_steps": [node.kernel for node in nodes if runs_on_host(node)],
        "host_arena_bytes": compiled.host_arena.size(threads),
    }


def _profile(built: Built, method: Method, reply: Reply) -> Iterator[dict[str, Any]]:
    own = {node for graph in method.graphs() for node in graph.nodes}
    times = np.median(reply.step_nanoseconds, axis=0) if reply.step_nanoseconds else None
    for step, node in enumerate(built.compiled.model.nodes()):
        if node in own and not isinstance(node, View):
            yield {
                "step": step,
                **cost(built.compiled.job, None if times is None else float(times[step]), "ms"),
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
