"""Turns the flags that `compile`, `run` and `tune` share into a Job, and finds its method."""

from __future__ import annotations

import argparse
from dataclasses import replace

from edgekern._config.scope import configuration, current
from edgekern._report import Report
from edgekern._suggest import did_you_mean
from edgekern.deploy.job import Job, default_name
from edgekern.deploy.targets import find_target
from edgekern.errors import Diagnostic, EdgekernError, Location
from edgekern.graph.graph import Method, Model


def job_from(arguments: argparse.Namespace, report: Report, is_observed: bool = False) -> Job:
    target, options = find_target(arguments.target, report), current()
    # A board has one core. The project's setting is meant for its other targets.
    if target.board and configuration().settings["threads"].source != "--set":
        options = replace(options, threads=1)
    return Job(
        model=arguments.model,
        name=default_name(arguments.model) if arguments.name is None else arguments.name,
        target=target,
        options=options,
        libraries=tuple(arguments.library or ()),
        sources=tuple(arguments.source or ()),
        data_files=tuple(arguments.data or ()),
        is_observed=is_observed,
    )


def method_named(model: Model, name: str | None) -> Method:
    methods = {method.name: method for method in model.methods}
    if name is None:
        name = next(iter(methods)) if len(methods) == 1 else "forward"
    if name not in methods:
        hint = f"choose one with --method; {did_you_mean(name, methods)}"
        raise EdgekernError(Diagnostic(f"there is no method '{name}'", Location(model.path), hint))
    return methods[name]
