"""`edgekern config`."""

from __future__ import annotations

import argparse
import json
from itertools import groupby

from edgekern._config.environment import strange_variables
from edgekern._config.kinds import plain
from edgekern._config.options import OPTIONS
from edgekern._config.scope import configuration
from edgekern._report import Report
from edgekern.errors import printable


def run(arguments: argparse.Namespace, report: Report) -> None:
    settings = configuration().settings
    for name in strange_variables():
        report.warning(f"{name} names no option, and is ignored")
    if arguments.json:
        found = {n: {"value": plain(s.value), "source": s.source} for n, s in settings.items()}
        print(json.dumps(found, indent=2))
        return
    blocks = []
    for section, options in groupby(OPTIONS.values(), lambda option: option.section):
        rows = {f"{o.name} = {_shown(settings[o.name].value)}": settings[o.name] for o in options}
        lines = (printable(f"{text:56} # {setting.source}") for text, setting in rows.items())
        blocks.append("\n".join([f"[{section}]", *lines]))
    print("\n\n".join(blocks))


def _shown(value: object) -> str:
    return "(unset)" if value is None else json.dumps(plain(value), ensure_ascii=False)
