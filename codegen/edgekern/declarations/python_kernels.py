"""Reads `python` and `pointwise`, which name a kernel that is written in Python."""

from __future__ import annotations

import os
from pathlib import Path

from edgekern._resources import DATA_DIR
from edgekern.declarations.nodes import Mapping, Node
from edgekern.declarations.pointwise import option_keys, read_rule
from edgekern.declarations.reader import Reader
from edgekern.model import FunctionSchema
from edgekern.model._library import Kernel, PythonSource, Runtime
from edgekern.model._pattern import KeyPattern

PYTHON_KEYS = ("python", "pointwise")
POINTWISE_TABLE = DATA_DIR / "kernels" / "python" / "pointwise.py"

_EXAMPLES = {"python": "norms.py:rms_norm", "pointwise": "relu, or mine.py:swish"}


def read_python_kernel(
    reader: Reader,
    schema: FunctionSchema | None,
    pattern: KeyPattern,
    key: str,
    node: Node,
    *,
    is_builtin: bool,
) -> Kernel | None:
    """Its file is not run until the kernel is checked or generated."""
    is_pointwise, options = key == "pointwise", None
    if is_pointwise and isinstance(node, Mapping):
        options = reader.mapping(node, "'pointwise'", option_keys(is_builtin))
        if (name := node.get("function")) is None:
            reader.error(node, "'pointwise' needs a 'function'")
            return None
        node = name
    text = reader.text(node, f"'{key}'")
    if text is None:
        return None
    file, _, function = text.rpartition(":")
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
    rule = read_rule(reader, options, schema, pattern) if is_pointwise and schema else None
    source = PythonSource(str(path), path.name, rule)
    return Kernel("", function, pattern, reader.location(node), Runtime.EDGEKERN, None, source)
