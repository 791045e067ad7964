"""What a family's forms do in PyTorch: when traced, and when called on real tensors."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from edgekern.errors import DeclarationError, KernelError, Location
from edgekern.model import FunctionSchema
from edgekern.model._library import Operator
from edgekern.native.registry import LoadedRegistry
from edgekern.torch._eager import run_kernel
from edgekern.torch._forms import Family, is_inplace
from edgekern.torch._keys import choose_key
from edgekern.torch._outputs import (
    Wishes,
    from_function,
    from_yaml,
    guessed_outputs,
    input_wishes,
    settle,
)
from edgekern.torch._tensors import TensorSpec, describe_tensors, device_kind, device_of, tensors_in

# Arguments by the names that the family's first entry gives them.
Values = Mapping[str, Any]


def warn(message: str, location: Location | None) -> None:
    """A Python warning that points into the YAML."""
    place = location or Location("edgekern")
    warnings.warn_explicit(message, UserWarning, place.path, place.line, "edgekern.torch")


@dataclass
class Definition:
    family: Family
    registry: LoadedRegistry | None = None
    output_function: Callable[..., Any] | None = None
    # Python's own record would not do: export changes the warning filters, which clears it.
    _has_warned: bool = field(default=False, init=False)

    def trace(self, form: FunctionSchema, values: Values) -> Any:
        """The call's results, without data."""
        if is_inplace(form) and form.returns:
            # Given the same object, the tracer would undo _dispatcher._functionalize_inplace().
            return self.results(form, values).detach()
        if self.family.outputs and not form.out_arguments:
            values = {**values, **self._new_outputs(values, is_traced=True)}
        elif any(not result.is_write for result in form.returns):
            raise self.family.error(
                DeclarationError, "its result is no tensor, so it cannot be traced"
            )
        return self.results(form, values)

    def run(self, form: FunctionSchema, values: Values) -> Any:
        entry = self.bound_entry()
        self._check_placement(values)
        if self.family.outputs and not entry.function.func.out_arguments:
            return self._run_functional_kernel(entry, form, values)
        if form.out_arguments:
            self._fit_given_outputs(values)
        elif self.family.outputs:
            values = {**values, **self._new_outputs(values, is_traced=False)}
        result = self.run_entry(entry, values)
        returns_new_value = not self.family.outputs and any(not r.is_write for r in form.returns)
        return result if returns_new_value else self.results(form, values)

    def _check_placement(self, values: Values) -> None:
        """The runtime cannot tell one GPU from another, so that is done here."""
        device = device_of(values)
        for name, tensor in ((n, t) for n, value in values.items() for t in tensors_in(value)):
            if tensor.layout != torch.strided or not (tensor.is_cpu or tensor.is_cuda):
                message = f"'{name}' must be strided, and on the CPU or on CUDA"
                raise self.family.error(KernelError, message)
            if tensor.device != device:
                message = f"'{name}' is on {tensor.device}, but the first tensor is on {device}"
                raise self.family.error(KernelError, message)

    def bound_entry(self) -> Operator:
        """The entry whose kernels serve eager calls."""
        if self.registry is None:
            hint = "to run it outside an exported model, pass load_library kernels='libNAME.so'"
            raise self.family.error(KernelError, "no kernels are bound", hint)
        entries = self.family.entries
        return next((e for e in entries if self.registry.has(str(e.function.name))), entries[0])

    def run_entry(self, entry: Operator, values: Values) -> Any:
        assert self.registry is not None
        values = {
            argument.name: values[argument.name] for argument in entry.function.func.arguments
        }
        try:
            return run_kernel(self.registry, entry, values)
        except KernelError as error:
            (found,) = error.diagnostics
            hint = "\n".join(filter(None, [found.hint, self._describe_call(values)]))
            location = found.location or entry.function.location
            raise KernelError(replace(found, location=location, hint=hint)) from None

    def output_wishes(self, inputs: Values, is_traced: bool = False) -> Wishes:
        inputs = {argument.name: inputs[argument.name] for argument in self.family.inputs}
        if self.output_function:
            return from_function(self.family, self.output_function, inputs, is_traced)
        wishes = from_yaml(self.family, inputs)
        if self._guessed and not self._has_warned:
            function = self.family.entries[0].function
            message = (
                f"{function.name} does not give the shape of {self._guessed}, so it is taken from "
                "the first tensor argument; state it under 'outputs'"
            )
            warn(message, function.location)
            self._has_warned = True
        return wishes

    @property
    def _guessed(self) -> str:
        names = [] if self.output_function else guessed_outputs(self.family)
        return ", ".join(f"'{name}'" for name in names)

    def _output_specs(self, inputs: Values, is_traced: bool) -> dict[str, list[TensorSpec]]:
        wishes = self.output_wishes(inputs, is_traced)
        device = device_kind(device_of(inputs))
        key = choose_key(self.family.entries[0], input_wishes(inputs) | wishes, device)
        return {name: [settle(name, w, key) for w in listed] for name, listed in wishes.items()}

    def _new_outputs(self, inputs: Values, is_traced: bool) -> dict[str, Any]:
        specs = self._output_specs(inputs, is_traced)
        device = device_of(inputs)
        made = {name: [spec.empty(device) for spec in listed] for name, listed in specs.items()}
        return {a.name: made[a.name] if a.is_list else made[a.name][0] for a in self.family.outputs}

    def _fit_given_outputs(self, values: Values) -> None:
        """As in PyTorch, an empty out tensor is resized. Any other must have the declared shape."""
        given = {a.name: tensors_in(values[a.name]) for a in self.family.outputs}
        if self._guessed and all(t.numel() for tensors in given.values() for t in tensors):
            return
        for name, specs in self._output_specs(values, is_traced=False).items():
            if len(specs) != len(given[name]):
                raise self.family.error(KernelError, f"'{name}' must hold {len(specs)} tensors")
            for tensor, spec in zip(given[name], specs, strict=True):
                self._fit(name, tensor, spec)

    def _fit(self, name: str, tensor: torch.Tensor, spec: TensorSpec) -> None:
        if tuple(tensor.shape) == spec.shape:
            return
        if tensor.numel():
            message = f"'{name}' must have the shape {list(spec.shape)}, not {list(tensor.shape)}"
            raise self.family.error(KernelError, message)
        tensor.resize_(spec.shape).as_strided_(spec.shape, spec.empty("meta").stride())

    def _run_functional_kernel(self, entry: Operator, form: FunctionSchema, values: Values) -> Any:
        """Such a kernel makes one tensor of its own."""
        result = self.run_entry(entry, values)
        name = self.family.outputs[0].name
        if form.out_arguments:
            self._fit(name, values[name], TensorSpec.of(result))
            return values[name].copy_(result)
        (expected,), made = self._output_specs(values, is_traced=False)[name], TensorSpec.of(result)
        if (made.shape, made.dtype) != (expected.shape, expected.dtype):
            message = f"the kernel made {made}, but export would expect {expected}"
            raise self.family.error(KernelError, message, "correct the entry's 'outputs'")
        return result

    def results(self, form: FunctionSchema, values: Values) -> Any:
        if not form.returns:
            return None
        returned = self.family.inputs[:1] if is_inplace(form) else self.family.outputs
        results = tuple(values[argument.name] for argument in returned)
        return results[0] if len(results) == 1 else results

    def _describe_call(self, values: Values) -> str:
        text = f"the call had {describe_tensors(values)}"
        guess = f"\nthe shape of {self._guessed} is not declared; state it under 'outputs'"
        return text + guess if self._guessed else text
