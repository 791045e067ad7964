"""Works out the tensors that a call makes: from `outputs`, from a function, or by a guess."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from edgekern.errors import DeclarationError
from edgekern.model import Argument, ScalarType
from edgekern.model._dim_order import at_rank, describe_order
from edgekern.model._outputs import Expression, Output, output_arguments
from edgekern.torch._evaluate import evaluate
from edgekern.torch._forms import Family
from edgekern.torch._keys import Key, Wish
from edgekern.torch._tensors import TensorSpec, map_tensors, scalar_type, tensors_in

# By the name of an argument. A single tensor is a list of one.
Wishes = dict[str, list[Wish]]


def declarations(family: Family) -> list[Output]:
    """One for each output. Either entry of a family may hold them, under its own names."""
    found = [Output(argument.name) for argument in family.outputs]
    for entry in reversed(family.entries):
        names = [argument.name for argument in output_arguments(entry.function.func)]
        for output in entry.outputs:
            if (index := names.index(output.name)) < len(found):
                found[index] = replace(output, name=found[index].name)
    return found


def guessed_outputs(family: Family) -> list[str]:
    """The outputs whose shape the YAML does not give."""
    return [o.name for o in declarations(family) if o.like is None and o.shape is None]


def from_yaml(family: Family, inputs: Mapping[str, Any]) -> Wishes:
    pairs = zip(family.outputs, declarations(family), strict=True)
    return {argument.name: _declared(family, argument, o, inputs) for argument, o in pairs}


def from_function(
    family: Family, function: Callable[..., Any], inputs: Mapping[str, Any], is_traced: bool
) -> Wishes:
    """The function sees no data, so a reference implementation serves at no cost."""
    shown = {n: v if is_traced else map_tensors(_without_data, v) for n, v in inputs.items()}
    result = call_like(function, family.inputs, shown)
    outputs = family.outputs
    results = [result] if len(outputs) == 1 else result
    if not isinstance(results, list | tuple) or len(results) != len(outputs):
        raise family.error(
            DeclarationError, f"the function for its outputs must return {len(outputs)} values"
        )
    return {
        argument.name: [
            _returned(family, item, inputs)
            for item in (value if argument.is_list and isinstance(value, Sequence) else [value])
        ]
        for argument, value in zip(outputs, results, strict=True)
    }


def call_like(
    function: Callable[..., Any], arguments: Sequence[Argument], values: Mapping[str, Any]
) -> Any:
    """Passes keyword-only arguments by name, and the others by position."""
    positional = [values[a.name] for a in arguments if not a.keyword_only]
    return function(*positional, **{a.name: values[a.name] for a in arguments if a.keyword_only})


def input_wishes(values: Mapping[str, Any]) -> Wishes:
    return {name: [Wish(TensorSpec.of(t)) for t in tensors_in(v)] for name, v in values.items()}


def settle(name: str, wish: Wish, key: Key) -> TensorSpec:
    """The output as it is made: what was left open follows the kernel's key."""
    spec = wish.spec
    dtype = spec.dtype if wish.is_dtype_firm else key.dtypes.get(name, spec.dtype)
    order = spec.order if wish.is_order_firm else key.order_for(name, spec.order)
    return TensorSpec(spec.shape, dtype, order)


def _without_data(tensor: torch.Tensor) -> torch.Tensor:
    return TensorSpec.of(tensor).empty("meta")


def _returned(family: Family, item: object, inputs: Mapping[str, Any]) -> Wish:
    if isinstance(item, torch.Tensor):
        return Wish(TensorSpec.of(item), is_order_firm=False)
    if isinstance(item, list | tuple) and all(isinstance(n, int | torch.SymInt) for n in item):
        return _wish(family, Output(""), item, None, inputs)
    message = f"the function for its outputs must give tensors or shapes, not {item!r}"
    raise family.error(DeclarationError, message)


def _declared(
    family: Family, argument: Argument, output: Output, inputs: Mapping[str, Any]
) -> list[Wish]:
    likes = tensors_in(evaluate(output.like, inputs, False)) if output.like else []
    if output.shape is None:
        likes = likes if output.like else _guess(family, argument, inputs)
        return [_wish(family, output, like.shape, like, inputs) for like in likes]
    element = "int[]" if argument.is_list else "int"
    pieces = [(piece.type, evaluate(piece, inputs, False)) for piece in output.shape]
    joined = [item for type_, value in pieces for item in ([value] if type_ == element else value)]
    shapes = joined if argument.is_list else [joined]
    if len(likes) <= 1:
        likes = (likes or [None]) * len(shapes)
    if len(likes) != len(shapes):
        raise family.error(
            DeclarationError, f"'{output.name}' has {len(shapes)} shapes for {len(likes)} tensors"
        )
    return [_wish(family, output, s, like, inputs) for s, like in zip(shapes, likes, strict=True)]


def _guess(family: Family, output: Argument, inputs: Mapping[str, Any]) -> list[torch.Tensor]:
    """A tensor is like the first tensor argument, and a list like the first list of them."""
    for argument in family.inputs:
        tensors = tensors_in(inputs[argument.name])
        if tensors and (argument.is_list or not output.is_list):
            return tensors if output.is_list else tensors[:1]
    hint = f"give it under 'outputs', or pass load_library a function for {family.schema.name}"
    raise family.error(DeclarationError, f"no input suggests a shape for '{output.name}'", hint)


def _wish(
    family: Family,
    output: Output,
    shape: Sequence[Any],
    like: torch.Tensor | None,
    inputs: Mapping[str, Any],
) -> Wish:
    if any(isinstance(size, int) and size < 0 for size in shape):
        raise family.error(DeclarationError, f"an output's shape {list(shape)} has a negative size")
    every_input = (tensor for value in inputs.values() for tensor in tensors_in(value))
    source = next(every_input, None) if like is None else like
    usual_dtype = ScalarType.Float if source is None else scalar_type(source.dtype)
    dtype = _dtype(output, inputs)
    order = _order(family, output, len(shape), inputs)
    is_same_rank = like is not None and like.dim() == len(shape)
    usual_order = TensorSpec.of(like).order if is_same_rank else tuple(range(len(shape)))
    spec = TensorSpec(tuple(shape), usual_dtype if dtype is None else dtype, order or usual_order)
    return Wish(spec, dtype is not None, order is not None)


def _dtype(output: Output, inputs: Mapping[str, Any]) -> ScalarType | None:
    """An absent optional argument leaves the dtype open."""
    if not isinstance(output.dtype, Expression):
        return output.dtype
    value = evaluate(output.dtype, inputs, True)
    return None if value is None else scalar_type(getattr(value, "dtype", value))


def _order(
    family: Family, output: Output, rank: int, inputs: Mapping[str, Any]
) -> tuple[int, ...] | None:
    declared = output.dim_order
    if isinstance(declared, Expression):
        tensor = evaluate(declared, inputs, True)
        declared = None if tensor is None else TensorSpec.of(tensor).order
    if declared is None:
        return None
    order = at_rank(declared, rank)
    if order is None:
        message = f"'{output.name}' has {rank} dimensions, so it cannot be in the order "
        raise family.error(DeclarationError, message + describe_order(declared))
    return order
