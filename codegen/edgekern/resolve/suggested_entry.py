"""Writes the YAML entry that would cover some calls, for a user to paste."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from edgekern import program
from edgekern.errors import SchemaError
from edgekern.model import FunctionSchema, OperatorName
from edgekern.model._schema_parser import parse_schema
from edgekern.resolve.calls import bind, misfit, tensors_in


def suggest_entry(
    name: OperatorName,
    schema: FunctionSchema | None,
    is_aten: bool,
    calls: Sequence[program.KernelCall],
) -> Iterator[str]:
    if schema is None:
        yield "# A model does not record schemas; this one is inferred from the call."
        schema = _infer_schema(name, calls[0])
    if schema is None:
        return
    yield f"- op: {name.unqualified}" if is_aten else f"- func: {_quoted(str(schema.qualified()))}"
    yield "  kernels:"
    function = re.sub(r"\W", "_", name.unqualified)
    for arg_meta in dict.fromkeys(_arg_meta(schema, call) for call in calls):
        yield f"    - arg_meta: {arg_meta}"
        yield f"      kernel_name: my::{function}"


def _quoted(text: str) -> str:
    return json.dumps(text) if ": " in text or " #" in text else text


def _arg_meta(schema: FunctionSchema, site: program.KernelCall) -> str:
    """The call's dtypes, in any layout. A list of mixed dtypes is left free."""
    if misfit(schema, site):
        return "null"
    dtypes = {name: {meta.dtype for meta in metas} for name, metas in bind(schema, site).arguments}
    pairs = [
        f"{name}: [{found.pop().name}, any]" for name, found in dtypes.items() if len(found) == 1
    ]
    return f"{{{', '.join(pairs)}}}" if pairs else "null"


def _infer_schema(name: OperatorName, call: program.KernelCall) -> FunctionSchema | None:
    """The outs are the last arguments that the return slot repeats."""
    *values, returned = call.arguments or (None,)
    results = tensors_in(returned)
    out_count = len(results)
    if values and results and isinstance(values[-1], tuple) and values[-1] == returned:
        outs, returns = ["Tensor(a!)[] out"], "()"
    else:
        out_count *= values[len(values) - out_count :] == results
        types = [f"Tensor(out{i}!)" if out_count > 1 else "Tensor(a!)" for i in range(out_count)]
        outs = [f"{type_} out{i if out_count > 1 else ''}" for i, type_ in enumerate(types)]
        returns = f"({', '.join(types)})"
    inputs = [f"{_type_of(v)} arg{i}" for i, v in enumerate(values[: len(values) - len(outs)])]
    arguments = ", ".join([*inputs, "*", *outs] if outs else inputs)
    try:
        return parse_schema(f"{name}({arguments}) -> {returns}")
    except SchemaError:  # The model's name for the operator is not a name.
        return None


def _type_of(value: program.Argument) -> str:
    if isinstance(value, tuple):
        return f"{'Tensor?' if None in value else _type_of(value[0]) if value else 'int'}[]"
    if value is None:
        return "Tensor?"
    return "Tensor" if isinstance(value, program.Tensor) else type(value).__name__
