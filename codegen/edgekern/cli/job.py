"""Turns the flags that `compile` and `run` share into a Job."""

from __future__ import annotations

import argparse

from edgekern._config import current
from edgekern._report import Report
from edgekern.deploy.compiler import Job, default_name
from edgekern.deploy.targets import find_target


def job_from(arguments: argparse.Namespace, report: Report, is_observed: bool = False) -> Job:
    return Job(
        model=arguments.model,
        name=default_name(arguments.model) if arguments.name is None else arguments.name,
        target=find_target(arguments.target, report),
        options=current(),
        libraries=tuple(arguments.library or ()),
        sources=tuple(arguments.source or ()),
        data_files=tuple(arguments.data or ()),
        is_observed=is_observed,
    )
