"""Operators with PyTorch's C++ types, for ATen mode and for the PyTorch-side custom-op files."""

from __future__ import annotations

from dataclasses import replace

from edgekern.emit import cpp_types
from edgekern.emit.views import KernelView, OperatorView, Parameter, return_value
from edgekern.errors import Location
from edgekern.model import Argument, ListType, OperatorName
from edgekern.model._library import Kernel, Runtime
from edgekern.model._pattern import KeyPattern

# The name that holds in ATen mode too, where the class is in another namespace.
CONTEXT_TYPE = "::torch::executor::KernelRuntimeContext"

_DISPATCHER = "at::_ops::"
_OPTIONAL_TENSORS = "::c10::List<::std::optional<::at::Tensor>>"
# The dispatcher takes and returns symbolic values where kernels have plain ones.
_TO_SYMBOLIC = {
    "SymInt[]": "::c10::fromIntArrayRefSlow({0})",
    "SymInt[]?": "{0} ? ::std::optional(::c10::fromIntArrayRefSlow(*{0})) : ::std::nullopt",
}
_FROM_SYMBOLIC = {"SymInt": ".expect_int()", "SymBool": ".guard_bool(__FILE__, __LINE__)"}


def dispatcher_kernel(name: OperatorName) -> Kernel:
    """PyTorch's own entry to an operator. It has the schema's arguments, even for a method."""
    entry = _DISPATCHER + name.unqualified.replace(".", "_")
    return Kernel(entry, "call", KeyPattern(), Location("ATen"))


def is_dispatcher(kernel: Kernel) -> bool:
    return kernel.cpp_namespace.startswith(_DISPATCHER) and kernel.function == "call"


def torch_view(op: OperatorView) -> OperatorView:
    """Kernels take no context here."""
    return replace(
        op,
        context_type=CONTEXT_TYPE,
        parameters=tuple(_parameter(parameter) for parameter in op.parameters),
        return_type=_in_aten(op.return_type),
        return_value=return_value(op.schema, op.argument_names, Runtime.EDGEKERN),
        kernels=tuple(_kernel(kernel, op) for kernel in op.kernels),
    )


def _in_aten(type_: str) -> str:
    return type_.replace("::executorch::aten::", "::at::")


def _unsized(argument: Argument) -> str:
    """The schema's type, with `int[2]` as `int[]`."""
    return "".join(c for c in str(argument.type) if not c.isdigit())


def _own_type(argument: Argument) -> str | None:
    """The few types that are not ExecuTorch's under another namespace."""
    type_ = argument.type
    if isinstance(type_, ListType) and str(type_.elem) == "bool" and type_.size is not None:
        return f"::std::array<bool, {type_.size}>"
    if _unsized(argument) in ("int[]?", "SymInt[]?"):
        return "::at::OptionalIntArrayRef"
    return _OPTIONAL_TENSORS if _unsized(argument) == "Tensor?[]" else None


def _parameter_type(argument: Argument, const_outputs: bool = False) -> str:
    own = _own_type(argument)
    if own == _OPTIONAL_TENSORS:
        return f"const {own}&"
    return own or _in_aten(cpp_types.parameter_type(argument, Runtime.EXECUTORCH, const_outputs))


def _parameter(parameter: Parameter) -> Parameter:
    boxed = _own_type(parameter.argument) or _in_aten(parameter.boxed_type)
    return replace(parameter, type=_parameter_type(parameter.argument), boxed_type=boxed)


def _kernel(view: KernelView, op: OperatorView) -> KernelView:
    kernel, const = view.binding.kernel, view.binding.function.use_const_ref_for_mutable_tensors
    values, suffix = op.argument_names, ""
    if is_dispatcher(kernel):
        values = [
            _TO_SYMBOLIC.get(_unsized(p.argument), "{0}").format(p.name) for p in op.parameters
        ]
        suffix = "".join(_FROM_SYMBOLIC.get(str(result.type), "") for result in op.schema.returns)
    return replace(
        view,
        return_type=_in_aten(view.return_type),
        parameters=tuple((_parameter_type(p.argument, const), p.name) for p in op.parameters),
        call=f"::{kernel.name}({', '.join(values)}){suffix}",
    )
