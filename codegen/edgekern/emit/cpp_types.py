"""The C++ type of each schema type, in our signature and in ExecuTorch's."""

from __future__ import annotations

from functools import cache

from edgekern.model import Argument, BaseType, ListType, NativeFunction, OptionalType, Return
from edgekern.model._library import Runtime
from edgekern.model._schema import TENSOR, Type

_PLAIN = {
    "int": "int64_t",
    "SymInt": "int64_t",
    "float": "double",
    "bool": "bool",
    "SymBool": "bool",
}
_CLASSES = ("Tensor", "Scalar", "ScalarType", "MemoryFormat")
_NAMESPACES = {Runtime.EDGEKERN: "::edgekern", Runtime.EXECUTORCH: "::executorch::aten"}
_OPTIONAL_TENSOR = OptionalType(TENSOR)
_BY_REFERENCE = ("Tensor", "Tensor?", "Scalar", "Scalar?")

CONTEXT_TYPES = {
    Runtime.EDGEKERN: "::edgekern::KernelContext",
    Runtime.EXECUTORCH: "::executorch::runtime::KernelRuntimeContext",
}
RESULT_TYPES = ("Tensor", "Scalar", *_PLAIN)


@cache
def value_type(type_: Type, signature: Runtime) -> str | None:
    """None if the boxed values of an edge runtime cannot hold the type."""
    namespace = _NAMESPACES[signature]
    match type_:
        case BaseType("str"):
            return "::std::string_view"
        case BaseType(name):
            return f"{namespace}::{name}" if name in _CLASSES else _PLAIN.get(name)
        case OptionalType(elem) if not isinstance(elem, OptionalType):
            inner = value_type(elem, signature)
            return inner and f"::std::optional<{inner}>"
        case ListType(elem) if elem == TENSOR:
            return f"{namespace}::TensorList"
        case ListType(elem) if elem == _OPTIONAL_TENSOR and signature is Runtime.EDGEKERN:
            return "::edgekern::OptionalTensorList"
        case ListType(elem) if elem == _OPTIONAL_TENSOR or str(elem) in _PLAIN:
            return f"{namespace}::ArrayRef<{value_type(elem, signature)}>"
    return None


def boxed_type(argument: Argument, signature: Runtime) -> str:
    """What the argument is unboxed as. ExecuTorch requires a `Tensor(a!)?` to be present."""
    is_required = signature is Runtime.EXECUTORCH and argument.is_write
    type_ = TENSOR if is_required and argument.type == _OPTIONAL_TENSOR else argument.type
    return str(value_type(type_, signature))


@cache
def parameter_type(argument: Argument, signature: Runtime, const_outputs: bool = False) -> str:
    """`const_outputs` is the YAML's `use_const_ref_for_mutable_tensors`."""
    boxed = boxed_type(argument, signature)
    if argument.is_write and not const_outputs and boxed == value_type(TENSOR, signature):
        return f"{boxed}&"
    value = value_type(argument.type, signature)
    return f"const {value}&" if str(argument.type) in _BY_REFERENCE else str(value)


def return_type(
    returns: tuple[Return, ...], signature: Runtime, const_outputs: bool = False
) -> str:
    reference = "const {}&" if const_outputs else "{}&"
    types = [
        (reference if result.is_write else "{}").format(value_type(result.type, signature))
        for result in returns
    ]
    if len(types) > 1:
        return f"::std::tuple<{', '.join(types)}>"
    return types[0] if types else "void"


def kernel_signature(function: NativeFunction, signature: Runtime) -> tuple[str, tuple[str, ...]]:
    """A kernel's return type, and its parameters' types after the context."""
    schema, const = function.func, function.use_const_ref_for_mutable_tensors
    parameters = tuple(parameter_type(argument, signature, const) for argument in schema.arguments)
    return return_type(schema.returns, signature, const), parameters
