"""Operators and kernels with their C++ spelt out, so that templates only arrange text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from edgekern.emit import cpp_types, names
from edgekern.emit.choice import ChoiceView, choice_view
from edgekern.model import Argument, FunctionSchema
from edgekern.model._library import Runtime
from edgekern.model._schema import TENSOR
from edgekern.resolve.routes import Binding, Route, has_devices


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str
    boxed_type: str
    argument: Argument


@dataclass(frozen=True, slots=True)
class KernelView:
    """One C++ function's declaration, and how its operator calls it."""

    binding: Binding
    signature: Runtime
    origin: str
    return_type: str
    # Types and names, the context first.
    parameters: tuple[tuple[str, str], ...]
    call: str

    @property
    def declaration(self) -> str:
        return declare(self.return_type, self.binding.kernel.function, self.parameters)

    @property
    def identity(self) -> tuple[str, ...]:
        """Equal for two declarations of one function."""
        return (self.binding.kernel.name, *(type_ for type_, _ in self.parameters))


@dataclass(frozen=True, slots=True)
class OperatorView:
    route: Route
    # The name that a runtime looks up. The schema parser admits nothing that needs escaping.
    name: str
    schema_comment: str
    origin: str
    # The typed call is REGISTRY::namespace::function.
    namespace: str
    function: str
    context_type: str
    parameters: tuple[Parameter, ...]
    return_type: str
    # What the typed call returns if that is not a new value, or if no kernel takes the call.
    return_value: str
    returns_new_value: bool
    kernels: tuple[KernelView, ...]
    # None if one default kernel takes every call.
    choice: ChoiceView | None

    @property
    def schema(self) -> FunctionSchema:
        return self.route.function.func

    @property
    def typed_parameters(self) -> list[tuple[str, str]]:
        return [(f"{self.context_type}&", "context"), *((p.type, p.name) for p in self.parameters)]

    @property
    def argument_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def boxed_types(self) -> list[str]:
        return [parameter.boxed_type for parameter in self.parameters]

    @property
    def written(self) -> list[int]:
        """The positions of the arguments that a kernel writes."""
        return [i for i, argument in enumerate(self.schema.arguments) if argument.is_write]

    @property
    def returned(self) -> int | None:
        """The position of the one argument that ExecuTorch expects in the return slot, if any."""
        schema = self.schema
        if len(schema.returns) == 1 and (argument := schema.returned_argument(schema.returns[0])):
            return [a.name for a in schema.arguments].index(argument.name)
        outs = schema.out_arguments
        is_one_list = not schema.returns and len(outs) == 1 and outs[0].is_list
        return schema.arguments.index(outs[0]) if is_one_list else None


def declare(result: str, function: str, parameters: Iterable[tuple[str, str]]) -> str:
    lines = ",".join(f"\n    {type_} {name}".rstrip() for type_, name in parameters)
    return f"{result} {function}({lines})"


def operator_views(routes: Iterable[Route], runtime: Runtime) -> Iterator[OperatorView]:
    routes = list(routes)
    tests_devices = has_devices(routes)
    top = names.Scope()
    namespaces: dict[str, str] = {}
    scopes: dict[str, names.Scope] = defaultdict(names.Scope)
    for route in routes:
        name = route.function.name
        if name.namespace not in namespaces:
            namespaces[name.namespace] = top.claim(name.namespace)
        function = scopes[name.namespace].claim(name.unqualified.replace(".", "_"))
        yield _operator_view(route, runtime, namespaces[name.namespace], function, tests_devices)


def _operator_view(
    route: Route, runtime: Runtime, namespace: str, function: str, tests_devices: bool
) -> OperatorView:
    schema = route.function.func
    identifiers = parameter_names(schema)
    parameters = tuple(
        _parameter(name, a, runtime) for name, a in zip(identifiers, schema.arguments, strict=True)
    )
    return OperatorView(
        route=route,
        name=str(schema.name),
        schema_comment=names.comment(schema.qualified()),
        origin=names.origin(route.function.location),
        namespace=namespace,
        function=function,
        context_type=cpp_types.CONTEXT_TYPES[runtime],
        parameters=parameters,
        return_type=cpp_types.return_type(schema.returns, runtime),
        return_value=return_value(schema, identifiers, runtime),
        returns_new_value=_returns_new_value(schema),
        kernels=tuple(_kernel_view(binding, runtime, identifiers) for binding in route.bindings),
        choice=choice_view(route, identifiers, runtime, tests_devices),
    )


@cache
def _parameter(name: str, argument: Argument, runtime: Runtime) -> Parameter:
    type_ = cpp_types.parameter_type(argument, runtime)
    return Parameter(name, type_, cpp_types.boxed_type(argument, runtime), argument)


def parameter_names(schema: FunctionSchema) -> list[str]:
    return names.distinct_identifiers(argument.name for argument in schema.arguments)


def _returns_new_value(schema: FunctionSchema) -> bool:
    return any(not result.is_write for result in schema.returns)


def return_value(schema: FunctionSchema, identifiers: list[str], signature: Runtime) -> str:
    """The written arguments that the schema returns, or a blank in place of a new value."""
    if _returns_new_value(schema):
        has_no_blank = signature is Runtime.EXECUTORCH and schema.returns[0].type == TENSOR
        return "::executorch::aten::Tensor(nullptr)" if has_no_blank else "{}"
    by_argument = dict(zip((a.name for a in schema.arguments), identifiers, strict=True))
    arguments = (schema.returned_argument(result) for result in schema.returns)
    values = [by_argument[argument.name] for argument in arguments if argument]
    return f"{{{', '.join(values)}}}" if len(values) > 1 else "".join(values)


def _kernel_view(binding: Binding, runtime: Runtime, identifiers: list[str]) -> KernelView:
    kernel, schema = binding.kernel, binding.function.func
    signature = kernel.signature or runtime
    result, types = cpp_types.kernel_signature(binding.function, signature)
    context = (f"{cpp_types.CONTEXT_TYPES[signature]}&", "context")
    if signature is runtime:
        call = f"::{kernel.name}({', '.join(['context', *identifiers])})"
    else:
        call = _bridged_call(kernel.name, schema, identifiers)
    parameters = (context, *zip(types, identifiers, strict=True))
    return KernelView(binding, signature, names.origin(kernel.location), result, parameters, call)


def _bridged_call(kernel: str, schema: FunctionSchema, identifiers: list[str]) -> str:
    """Calls a kernel with our signature on ExecuTorch's arguments."""
    views = [
        f"et::lvalue(et::view({name}))" if argument.is_write else f"et::view({name})"
        for argument, name in zip(schema.arguments, identifiers, strict=True)
    ]
    context = f'et::lvalue(et::Context(context, EDGEKERN_MESSAGE("{schema.name}")))'
    call = f"::{kernel}(\n    {context}" + "".join(f",\n    {view}" for view in views) + ")"
    return f"et::unview({call})" if [str(r.type) for r in schema.returns] == ["Scalar"] else call
