"""`edgekern tune`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from edgekern._plural import count_of
from edgekern._report import Report
from edgekern.cli.job import job_from, method_named
from edgekern.deploy.arrays import example_inputs, read_inputs
from edgekern.deploy.card import for_this_card
from edgekern.deploy.progress import Progress
from edgekern.deploy.protocol import Invocation
from edgekern.deploy.tuning.tuner import Tuned, tune
from edgekern.errors import printable
from edgekern.graph.graph import Model
from edgekern.profiles.store import open_store


def run(arguments: argparse.Namespace, report: Report) -> None:
    job = for_this_card(job_from(arguments, report))
    job_id = job.options.job_id or job.name
    store = open_store(replace(job.options, job_id=job_id), report.add)
    assert store
    with Progress() as progress:
        try:
            tuned = tune(job, partial(_calls, arguments), store, report, progress)
        except KeyboardInterrupt:
            progress.say("interrupted; the same command goes on after the last finished trial")
            raise
    figures = {"job_id": job_id, "profile": str(store.write_paths[0]), **_figures(tuned)}
    if arguments.json:
        print(json.dumps(figures, indent=2))
        return
    print("\n".join(map(printable, _summary(figures))))
    if not job.options.job_id:
        print(f'Builds use it with --set job_id={job_id}, or job_id = "{job_id}" in edgekern.toml.')


def _calls(arguments: argparse.Namespace, model: Model) -> list[Invocation]:
    if arguments.inputs:
        method = method_named(model, arguments.method)
        return [Invocation(method, read_inputs(arguments.inputs, method))]
    methods = [method_named(model, arguments.method)] if arguments.method else model.methods
    return [Invocation(method, example_inputs(method)) for method in methods]


def _figures(tuned: Tuned) -> dict[str, Any]:
    job, outcome = tuned.untuned.job, tuned.outcome
    is_board, threads = bool(job.target.board), job.options.threads
    sides = {
        "untuned": (tuned.untuned, outcome.untuned_nanoseconds),
        "tuned": (outcome.built.compiled, outcome.untuned_nanoseconds * outcome.ratio),
    }
    return {
        "target": job.target.name,
        "threads": threads,
        "trials": tuned.trials,
        "tried": tuned.tried,
        "choices": dict(sorted(outcome.answers.items())),
        **{
            name: {
                "latency_ms": None if is_board else nanoseconds / 1e6,
                "instructions": round(nanoseconds) if is_board else None,
                "arena_bytes": compiled.arena.size(threads),
                "weight_bytes": compiled.weight_bytes,
            }
            for name, (compiled, nanoseconds) in sides.items()
        },
    }


def _summary(figures: dict[str, Any]) -> Iterator[str]:
    yield from (f"{key}: {name}" for key, name in figures["choices"].items())
    kept, tried = len(figures["choices"]), count_of(figures["tried"], "alternative")
    yield (
        f"Kept {kept or 'none'} of {tried} on {figures['target']}"
        f"{'' if kept else ': none clearly beats the defaults'}."
    )
    for name in ("untuned", "tuned")[: 1 + bool(kept)]:
        own = figures[name]
        count = own["instructions"]
        cost = f"{own['latency_ms']:.4g} ms" if count is None else f"{count:,} instructions"
        sizes = f"arena {own['arena_bytes']:,} bytes, weights {own['weight_bytes']:,} bytes"
        yield f"{name:8} {cost}, {sizes}"
    yield f"profile  {figures['profile']}"
