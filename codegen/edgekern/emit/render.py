"""Renders the Jinja templates."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from edgekern.emit.choice import dtype_literal
from edgekern.emit.views import declare

# EDGEKERN_ABI_VERSION in the runtime's c_api.h, as the templates need it.
ABI_VERSION = 1

_TEMPLATES = Path(__file__).with_name("templates")


def _number_rows(numbers: Iterable[int]) -> str:
    texts = [f"{number}," for number in numbers]
    return "\n".join("    " + " ".join(texts[i : i + 12]) for i in range(0, len(texts), 12))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Folding constants costs more than it saves when each template is rendered once.
        optimized=False,
        auto_reload=False,
    )
    environment.globals.update(abi_version=ABI_VERSION, declare=declare)
    environment.filters.update(number_rows=_number_rows, dtype_literal=dtype_literal)
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)
