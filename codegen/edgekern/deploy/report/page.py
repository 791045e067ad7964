"""Fills in the page. Every name from the model is escaped, and the page has no script."""

from __future__ import annotations

from pathlib import Path, PurePath

import jinja2

from edgekern.deploy.build import Built
from edgekern.deploy.compiler import Compiled
from edgekern.deploy.image import Image
from edgekern.deploy.report import picture, timeline
from edgekern.deploy.report.floats import is_quantized, why_float
from edgekern.deploy.report.gpu import why_on_cpu
from edgekern.deploy.report.steps import describe_steps
from edgekern.errors import printable
from edgekern.graph.crossing import Crossing


def report_page(compiled: Compiled, built: Built | None) -> str:
    """Without a build, it has no code sizes."""
    steps = describe_steps(compiled, Image(built.program) if built else None)
    methods = []
    for method in compiled.model.methods:
        own = [steps[node] for graph in method.graphs() for node in graph.nodes if node in steps]
        served = {origin.place for step in own for origin in step.origins}
        plan = compiled.arena.plans[method]
        methods.append(
            {
                "method": method,
                "steps": [step for step in own if not step.is_free],
                "views": [origin for step in own if step.is_free for origin in step.origins],
                "gone": [origin for origin in method.calls if origin.place not in served],
                "bytes": plan.size,
                "rectangles": picture.arena_rectangles(plan),
                "schedule": compiled.streamed and timeline.schedule_of(compiled.streamed, method),
            }
        )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["grouped"] = "{:,}".format
    environment.filters["duration"] = timeline.duration
    disabled = frozenset(compiled.job.options.disabled_passes)
    reasons = ((step, why_float(node, disabled)) for node, step in steps.items())
    on_cpu = ((step, why_on_cpu(node, step.fallback)) for node, step in steps.items())
    code = {step.function: step.code_bytes or 0 for step in steps.values()}
    return environment.get_template("page.html.jinja").render(
        title=PurePath(compiled.job.model).name,
        compiled=compiled,
        methods=methods,
        fallbacks=[(step, step.fallback) for step in steps.values() if step.fallback],
        floats=[(step, why) for step, why in reasons if why]
        if is_quantized(compiled.model)
        else None,
        on_cpu=[(step, why) for step, why in on_cpu if why],
        crossings=[node.source.nbytes for node in steps if isinstance(node, Crossing)],
        code_bytes=sum(code.values()) if built else None,
        picture=picture,
        timeline=timeline,
    )
