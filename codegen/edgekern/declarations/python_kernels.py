"""Reads `python` and `pointwise`, which name a kernel that is written in Python."""

from __future__ import annotations

import os
from pathlib import Path

from edgekern._resources import DATA_DIR
from edgekern.declarations.nodes import Node
from edgekern.declarations.reader import Reader
from edgekern.model import FunctionSchema
from edgekern.model._library import Kernel, PythonSource, Runtime
from edgekern.model._pattern import KeyPattern

PYTHON_KEYS = ("python", "pointwise")
POINTWISE_TABLE = DATA_DIR / "kernels" / "python" / "pointwise.py"

_EXAMPLES = {"python": "norms.py:rms_norm", "pointwise": "relu, or mine.py:swish"}


def read_python_kernel(
    reader: Reader, key: str, node: Node, schema: FunctionSchema | None
) -> Kernel | None:
    """A default kernel. Its file is not run until the kernel is checked or generated."""
    text = reader.text(node, f"'{key}'")
    if text is None:
        return None
    file, _, function = text.rpartition(":")
    is_pointwise = key == "pointwise"
    if not function.isidentifier() or not (file.endswith(".py") or (is_pointwise and not file)):
        reader.error(node, f"'{text}' names no Python function", f"write it as in {_EXAMPLES[key]}")
        return None
    path = Path(reader.source.path).parent / file if file else POINTWISE_TABLE
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for an overlong name.
        reader.error(node, f"there is no file '{path}'", "the path starts from the YAML file")
        return None
    if schema and any(not result.is_write for result in schema.returns):
        hint = "declare the out variant, which writes into tensors that the caller owns"
        reader.error(node, "a Python kernel cannot return a new value", hint)
        return None
    source = PythonSource(str(path), path.name, is_pointwise)
    return Kernel("", function, KeyPattern(), reader.location(node), Runtime.EDGEKERN, None, source)
