"""Registers definitions with PyTorch's dispatcher.

The dispatcher belongs to the process, and so does the record here of what was put into it. Its
kernels look their definition up on each call, which lets a later load bind other kernels.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensorMode
from torch.utils._pytree import tree_leaves

from edgekern._report import Report
from edgekern.model import Argument, FunctionSchema, OperatorName, ScalarType
from edgekern.torch._definition import Definition
from edgekern.torch._forms import Family, is_inplace
from edgekern.torch._outputs import call_like
from edgekern.torch._tensors import MEMORY_FORMATS, TORCH_DTYPES

# By the name of each form.
definitions: dict[OperatorName, Definition] = {}
# PyTorch forgets a form when its library is collected. Each has its own, so that they go in
# reverse order at exit: otherwise PyTorch aborts on overloads that take the same arguments.
_libraries: dict[OperatorName, Any] = {}


def find_overload(name: OperatorName) -> Any:
    """PyTorch's operator of this name, or None."""
    if all(schema.overload_name != name.overload for schema in _schemas(name)):
        return None
    packet = getattr(getattr(torch.ops, name.namespace), name.name)
    return getattr(packet, name.overload or "default")


def is_foreign(name: OperatorName) -> bool:
    """Whether somebody else has defined the form."""
    return name not in _libraries and find_overload(name) is not None


def beside_existing_forms(family: Family) -> Family:
    """Fits a family's derived functional form to what PyTorch has already."""
    functional, out = family.functional, family.out
    if functional is None or out is None or functional.name in family.declared_names:
        return family
    # Whoever defines an out variant has also seen to the form that leads to it.
    if is_foreign(out.name) and is_foreign(functional.name):
        return replace(family, functional=None, front=None)
    # The form may be there under another name, as `f.tensor` is for `f.Tensor_out`.
    with contextlib.suppress(RuntimeError):  # check_family() reports what does not parse.
        wanted = _spelling(torch._C.parse_schema(str(functional)))
        for schema in _schemas(functional.name):
            name = replace(functional.name, overload=schema.overload_name)
            if is_foreign(name) and _spelling(schema) == wanted:
                return replace(family, functional=replace(functional, name=name))
    return family


def check_family(family: Family, report: Report) -> None:
    """Reports what PyTorch would refuse, so that a load defines either everything or nothing."""
    function = family.entries[0].function
    for form in family.forms:
        try:
            parsed = torch._C.parse_schema(str(form))
            torch.library.Library(form.name.namespace, "FRAGMENT")
        except (RuntimeError, ValueError, IndexError) as error:
            reason = str(error).strip().splitlines()[0].rstrip(":")
            report.error(f"PyTorch cannot define {function.name}: {reason}", function.location)
            return
        existing = find_overload(form.name)
        # Nothing of ours needs to pair with somebody else's out variant, so its spelling is free.
        traits = _positions if family.forms == [family.out] and is_foreign(form.name) else _spelling
        if existing is not None and traits(existing._schema) != traits(parsed):
            earlier = definitions.get(form.name)
            origin = f", from {earlier.family.entries[0].function.location}" if earlier else ""
            report.error(
                f"PyTorch already has {form.name} with another schema{origin}",
                function.location,
                f"it has {existing._schema}\nthis entry needs {form}\n"
                "rename one of them, or start a new process if the schema has changed",
            )
            return
    if not is_foreign(function.name) and (obstacle := _export_obstacle(family)):
        report.warning(f"ExecuTorch cannot export {function.name}: {obstacle}", function.location)


def register(definition: Definition) -> None:
    """A form that somebody else has defined keeps its own implementation."""
    for form in definition.family.forms:
        definitions[form.name] = definition
        if find_overload(form.name) is None:
            _define(form, definition.family)


def _define(form: FunctionSchema, family: Family) -> None:
    library = _libraries[form.name] = torch.library.Library(form.name.namespace, "FRAGMENT")
    library.define(str(form).partition("::")[2], tags=_tags(form))
    name = form.name.unqualified
    if form is family.front:
        library.impl(name, _kernel(_call_functional, form), "CompositeImplicitAutograd")
        return
    library.impl(name, _kernel(Definition.run, form), "CompositeExplicitAutograd")
    torch.library.register_fake(str(form.name), _kernel(Definition.trace, form), lib=library)
    register_rule = partial(torch.library.register_torch_dispatch, str(form.name), lib=library)
    if form is family.out and family.functional:
        kernel = _kernel(_copy_from_functional, form)
        register_rule(FunctionalTensorMode, partial(_functionalize_out, kernel))
    elif is_inplace(form) and _tags(form):
        register_rule(FunctionalTensorMode, _functionalize_inplace)


def with_defaults(
    form: FunctionSchema, family: Family, positional: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    """A call's arguments, by their names in the YAML. The dispatcher leaves defaults out."""
    theirs = find_overload(form.name)._schema.arguments
    given = {a.name: value for a, value in zip(theirs, positional, strict=False)} | dict(named)
    # Only an in-place form's first argument is named otherwise in PyTorch.
    names = [argument.name for argument in form.arguments]
    names[:1] = [family.inputs[0].name] if is_inplace(form) else names[:1]
    return {
        name: given[their.name] if their.name in given else _default(ours, their.default_value)
        for name, ours, their in zip(names, form.arguments, theirs, strict=True)
    }


def _default(argument: Argument, value: Any) -> Any:
    """A schema holds a dtype or a memory format as its number."""
    type_ = str(argument.type).removesuffix("?")
    if isinstance(value, int) and type_ == "ScalarType":
        return TORCH_DTYPES[ScalarType(value)]
    return MEMORY_FORMATS[value] if isinstance(value, int) and type_ == "MemoryFormat" else value


def _kernel(action: Any, form: FunctionSchema) -> Any:
    def kernel(*positional: Any, **named: Any) -> Any:
        definition = definitions[form.name]
        return action(definition, form, with_defaults(form, definition.family, positional, named))

    return kernel


def _call_functional(definition: Definition, _: FunctionSchema, values: Mapping[str, Any]) -> Any:
    functional = definition.family.functional
    assert functional is not None
    return call_like(find_overload(functional.name), functional.arguments, values)


def _copy_from_functional(
    definition: Definition, form: FunctionSchema, values: Mapping[str, Any]
) -> Any:
    """A model's own call of an out variant. ExecuTorch can plan memory only for its own."""
    results = tree_leaves(_call_functional(definition, form, values))
    outs = tree_leaves([values[argument.name] for argument in form.out_arguments])
    for out, result in zip(outs, results, strict=True):
        out.copy_(result)
    return definition.results(form, values)


def _functionalize_out(
    kernel: Any, mode: Any, _op: Any, _types: Any, args: Any, kwargs: Any
) -> Any:
    with mode:
        return kernel(*args, **kwargs)


def _functionalize_inplace(mode: Any, op: Any, types: Any, args: Any, kwargs: Any) -> Any:
    """Has later nodes read the argument, and not the call's result.

    ExecuTorch's memory planner does not count reads of the result, and reuses the memory early.
    """
    mode.__torch_dispatch__(op, types, args, kwargs)
    return args[0]


def _schemas(name: OperatorName) -> Any:
    """Those of every overload."""
    return torch._C._jit_get_schemas_for_operator(f"{name.namespace}::{name.name}")


def _positions(schema: Any) -> object:
    """What the runtime sees of a schema."""
    return [(str(argument.type), argument.is_write) for argument in schema.arguments]


def _spelling(schema: Any) -> object:
    """What export goes by as well."""
    arguments = [
        (a.name, str(a.real_type), a.kwarg_only, a.is_write, a.has_default_value(), a.default_value)
        for a in schema.arguments
    ]
    return arguments, [str(result.type) for result in schema.returns]


def _tags(form: FunctionSchema) -> list[Any]:
    """Without its tag, export cannot take a call that returns what it has written to."""
    written = [argument for argument in form.arguments if argument.is_write]
    if not written or [r.annotation for r in form.returns] != [a.annotation for a in written]:
        return []
    return [torch.Tag.inplace if is_inplace(form) else torch.Tag.out]


def _export_obstacle(family: Family) -> str | None:
    """Why no model can call the operator, if that is so."""
    from torchgen.model import FunctionSchema as TorchgenSchema

    outputs, form = family.outputs, family.out or family.forms[0]
    if len(outputs) > 1 and any(argument.is_list for argument in outputs):
        return "a list of tensors must be the only output"
    if outputs and not (family.functional and family.out):
        return "it tells overloads apart by their inputs, and another has the same"
    if not outputs and not is_inplace(form):
        return "it calls only out variants, and in-place forms such as f_(Tensor(a!) self)"
    if not outputs and not _tags(form):
        return "an in-place form may write only to its first argument, a single tensor"
    try:
        TorchgenSchema.parse(str(torch._C.parse_schema(str(form)))).kind()
    except (AssertionError, RuntimeError, ValueError) as error:
        return str(error)
    return None
