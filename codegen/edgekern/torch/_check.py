"""check_kernels()."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from edgekern._suggest import did_you_mean
from edgekern.errors import DeclarationError, Diagnostic, KernelError
from edgekern.model import ETKernelKey, OperatorName
from edgekern.model._library import Kernel, Operator
from edgekern.resolve.match import Fit
from edgekern.torch._definition import Definition
from edgekern.torch._dispatcher import definitions, with_defaults
from edgekern.torch._forms import is_inplace
from edgekern.torch._keys import choose_key
from edgekern.torch._outputs import call_like, input_wishes
from edgekern.torch._samples import (
    SPARE_DTYPES,
    Layout,
    UnfitRank,
    fill_randomly,
    invented_examples,
    layouts,
)
from edgekern.torch._tensors import describe_tensors, map_tensors, tensors_in

Example = Sequence[Any] | Mapping[str, Any]
_MOST_SHOWN = 20


def check_kernels(
    operator: str,
    reference: Callable[..., Any],
    *examples: Example,
    rtol: float | None = None,
    atol: float | None = None,
    device: torch.device | str = "cpu",
) -> list[str]:
    """Compares a loaded operator's built kernels with a reference, on every key they declare.

    Args:
        operator: Its name, as in "my::scale.out" or "my::scale".
        reference: Takes the operator's inputs, and returns what its functional form should.
        examples: Each holds one call's inputs, in a tuple or by name. Tensors are converted to
            each key's dtypes and dim orders; a `torch.Size` stands for a tensor of random values.
            With no example, all tensors get one shape, which suits an elementwise operator.
        rtol, atol: As in `torch.testing.assert_close`; give both or neither.
        device: Whose kernels to check, as in "cuda". The reference always gets CPU tensors.

    Returns:
        The keys that were checked, as `edgekern list` spells them.

    Raises:
        AssertionError: It names each key whose kernel differs or fails, or that no example reaches.
    """
    __tracebackhide__ = True
    name = OperatorName.parse(operator)
    if name not in definitions:
        hint = did_you_mean(operator, map(str, definitions)) or "call load_library first"
        raise DeclarationError(Diagnostic(f"no loaded library has {name}", hint=hint))
    if (rtol is None) != (atol is None):
        raise ValueError("give both rtol and atol, or neither")
    definition = definitions[name]
    entry = definition.bound_entry()
    device = torch.device(device)
    checker = _Checker(definition, entry, reference, examples, {"rtol": rtol, "atol": atol}, device)
    keys = {k: v for k, v in entry.kernels_by_key().items() if k.device.name == device.type.upper()}
    if not keys:
        message = f"the entry has no kernels to check on {device.type}"
        raise definition.family.error(DeclarationError, message)
    faults = [
        f"{key.to_native_string()} ({kernel.name}): {fault}"
        for key, kernel in keys.items()
        if (fault := checker.first_fault(key, kernel))
    ]
    if faults:
        heading = f"{entry.function.name} fails on {len(faults)} of {len(keys)} keys"
        raise AssertionError("\n\n".join([heading, *faults[:_MOST_SHOWN]]))
    return [key.to_native_string() for key in keys]


@dataclass(frozen=True)
class _Checker:
    definition: Definition
    entry: Operator
    reference: Callable[..., Any]
    examples: Sequence[Example]
    tolerances: Mapping[str, float | None]
    device: torch.device

    def first_fault(self, key: ETKernelKey, kernel: Kernel) -> str | None:
        names = [argument.name for argument in self.entry.function.func.tensor_arguments]
        examples = self.examples or list(invented_examples(self.definition.family.inputs, key))
        for spare_dtype in (None, *SPARE_DTYPES):
            seen = set()
            for example, layout in itertools.product(examples, layouts(key, names, spare_dtype)):
                values = self._make_call(example, layout, kernel)
                if values is None or (call := (id(example), describe_tensors(values))) in seen:
                    continue
                seen.add(call)
                if fault := next(self._faults(values, layout), None):
                    return f"with {call[1]}:\n{fault}"
            if seen:
                return None
        return "no example reaches this key; add one whose tensors have the ranks that it needs"

    def _make_call(self, example: Example, layout: Layout, kernel: Kernel) -> dict[str, Any] | None:
        """Every argument, with noise in the outputs; None unless `kernel` would get the call."""
        generator = torch.Generator().manual_seed(0)
        try:
            values = self._complete(example)
            for argument in self.definition.family.inputs:
                if argument.is_tensor_like:
                    values[argument.name] = layout.make(
                        argument.name, values[argument.name], generator
                    )
            outs = self.entry.function.func.out_arguments
            wishes = self.definition.output_wishes(values) if outs else {}
            for out in outs:
                specs = [layout.apply(out.name, w.spec, is_input=False) for w in wishes[out.name]]
                tensors = [fill_randomly(spec.empty(), generator) for spec in specs]
                values[out.name] = tensors if out.is_list else tensors[0]
        except UnfitRank:
            return None
        chosen = choose_key(self.entry, input_wishes(values), kernel.device)
        is_reached = chosen.fit >= Fit.TIED and chosen.kernel and chosen.kernel.name == kernel.name
        return values if is_reached else None

    def _complete(self, example: Example) -> dict[str, Any]:
        family = self.definition.family
        form, names = family.forms[0], [argument.name for argument in family.inputs]
        given = dict(example if isinstance(example, Mapping) else zip(names, example, strict=False))
        missing = [a.name for a in family.inputs if a.name not in given and a.default is None]
        if missing or len(given) != len(example) or given.keys() - names:
            raise ValueError(f"an example needs the inputs ({', '.join(map(str, family.inputs))})")
        defaults = with_defaults(form, family, (), {})
        return {name: given.get(name, defaults[name]) for name in names}

    def _faults(self, values: dict[str, Any], layout: Layout) -> Iterator[str]:
        family, schema = self.definition.family, self.entry.function.func
        # The reference may write to its inputs, as the kernel may; the kernel must touch no other.
        expected = {a.name: map_tensors(torch.clone, values[a.name]) for a in family.inputs}
        before = {a.name: map_tensors(torch.clone, values[a.name]) for a in family.inputs}
        returned = call_like(self.reference, family.inputs, expected)
        expected |= {a.name: before[a.name] for a in family.inputs if not a.is_write}
        results = [a.name for a in schema.out_arguments]
        if is_inplace(schema) and returned is not None:
            results = [family.inputs[0].name]
        parts = [returned] if len(results) == 1 else returned if results else []
        if not isinstance(parts, list | tuple) or len(parts) != len(results):
            raise ValueError(f"the reference must return {len(results)} values: {results}")
        expected |= dict(zip(results, parts, strict=True))
        # A kernel that trusts a wrong shape would write out of bounds, so it is not called.
        for name in results:
            ours, theirs = (
                [list(t.shape) for t in tensors_in(v[name])] for v in (values, expected)
            )
            if ours != theirs:
                yield f"'{name}' is declared as {ours}, but the reference gives {theirs}"
                return
        values = {n: map_tensors(lambda t: t.to(self.device), v) for n, v in values.items()}
        try:
            made = self.definition.run_entry(self.entry, values)
        except KernelError as error:
            yield error.diagnostics[0].message
            return
        if made is not None and not results:
            yield from self._differences("the result", made, returned, False)
        for name, value in expected.items():
            is_fixed = layout.fixed_dtype(name) is not None
            for pair in zip(tensors_in(values[name]), tensors_in(value), strict=True):
                yield from self._differences(f"'{name}'", *pair, is_fixed)

    def _differences(self, what: str, actual: Any, expected: Any, is_fixed: bool) -> Iterator[str]:
        """A reference may compute in a wider dtype than the key's, or than any float's."""
        actual, expected = torch.as_tensor(actual).cpu(), torch.as_tensor(expected)
        if is_fixed or (actual.is_floating_point() and expected.is_floating_point()):
            expected = expected.to(actual.dtype)
        try:
            torch.testing.assert_close(actual, expected, equal_nan=True, **self.tolerances)
        except AssertionError as error:
            yield f"{what} differs. " + " ".join(filter(None, str(error).splitlines()))
