"""Functions of the pointwise table, as the loops that kernels/cpu/tuned/curves.h declares."""

from __future__ import annotations

import re

from edgekern._resources import DATA_DIR
from edgekern.declarations.python_kernels import POINTWISE_TABLE
from edgekern.emit.host.programs import render_program
from edgekern.emit.render import render
from edgekern.frontend.loader import load_module
from edgekern.host.lines import float_curve


def curves_file() -> str:
    names = re.findall(r"void (\w+)_line\(", (DATA_DIR / "kernels/cpu/tuned/curves.h").read_text())
    table = load_module(POINTWISE_TABLE)
    curves = {
        name: render_program(float_curve(getattr(table, name)), f"{name}_program") for name in names
    }
    return render("python/curves.cpp", curves=curves)
