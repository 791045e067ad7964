"""A call of one of our operators on torch tensors, and what PyTorch makes of it."""

import functools
from dataclasses import dataclass, replace

import torch

from edgekern.model import ScalarType
from operator_suite import declared

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
REAL = (*FLOATS, *INTEGERS, torch.bool)
# These need not be declared, but must work where they are.
OTHERS = (torch.complex64, torch.complex128, torch.uint16, torch.float8_e4m3fn)
# Tensors that say where, not what. They keep their dtype when the others change theirs.
SELECTORS = ("index", "indices", "repeats", "mask", "condition")
PYTORCH_ERRORS = (RuntimeError, LookupError, ValueError, TypeError, AssertionError, ArithmeticError)

# Functions that stand in for PyTorch's operator, by the operator's full name.
REFERENCES = {}


@dataclass(frozen=True)
class Unspecified:
    """A result whose shape and dtype count, but not its values."""

    tensor: torch.Tensor


@dataclass(frozen=True)
class Either:
    """A result of which each element may be that of one tensor or of the other."""

    tensor: torch.Tensor
    other: torch.Tensor


@functools.cache
def scalar_type(dtype):
    return ScalarType.parse(str(dtype))


def tensors_in(value):
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, torch.Tensor)]


def map_tensors(function, value):
    if isinstance(value, list | tuple):
        return [map_tensors(function, item) for item in value]
    return function(value) if isinstance(value, torch.Tensor) else value


def _signature(schema):
    options = ("dtype", "layout", "device", "pin_memory")
    inputs = (a for a in schema.arguments if not a.is_out and a.name not in options)
    return [(argument.name, str(argument.type)) for argument in inputs]


class Target:
    """One of our operators, as PyTorch knows it."""

    def __init__(self, name):
        self.name, self.operator = name, declared.library()[name]
        self.schema = torch._C.parse_schema(str(self.operator.function.func))
        self.inputs = [argument for argument in self.schema.arguments if not argument.is_out]
        self.outs = [argument for argument in self.schema.arguments if argument.is_out]
        self.updated = [a.name for a in self.inputs if a.alias_info and a.alias_info.is_write]
        self.base = self.operator.function.name.name
        self.functional = self._find_functional()
        self.is_pointwise = self.functional is not None and self._has_pointwise_overload()
        # An out variant takes from `out` the dtype that the functional form is told.
        self.takes_dtype = any(a.name == "dtype" for a in self.inputs) or (
            self.functional is not None
            and any(a.name == "dtype" for a in self.functional._schema.arguments)
        )

    def _overloads(self):
        packet = getattr(torch.ops.aten, self.base, None) if "aten::" in self.name else None
        return [getattr(packet, overload) for overload in packet.overloads()] if packet else []

    def _find_functional(self):
        for overload in self._overloads():
            has_out = any(argument.is_out for argument in overload._schema.arguments)
            if not has_out and _signature(overload._schema) == _signature(self.schema):
                return overload
        return None

    def _has_pointwise_overload(self):
        is_tagged = any(torch.Tag.pointwise in overload.tags for overload in self._overloads())
        return (is_tagged and self.base not in ("max", "min")) or self.base == "floor_divide"

    def bind(self, given, origin):
        """A call from arguments by name, or None if they do not fit. Spare ones are dropped."""
        arguments = {}
        for argument in self.inputs:
            if argument.name not in given and not argument.has_default_value():
                return None
            value = given.get(argument.name, argument.default_value)
            try:
                arguments[argument.name] = _fit(value, argument.type)
            except TypeError:
                return None
        if given.get("dtype") is not None and (self.takes_dtype or self.functional is None):
            arguments["dtype"] = given["dtype"]
        return Call(self, arguments, origin)


def _fit(value, type_):
    """The value as the type wants it. A number may stand for a tensor, and the other way round."""
    kind = type_.kind()
    if kind == "OptionalType":
        return None if value is None else _fit(value, type_.getElementType())
    if kind == "ListType":
        items = value if isinstance(value, list | tuple) else [value]
        return [_fit(item, type_.getElementType()) for item in items]
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.device.type != "cpu" or value.dim() > 16:
            raise TypeError
        if kind == "TensorType":
            return value.detach().resolve_conj().resolve_neg().clone()
        if kind != "NumberType" or value.numel() == 0:
            raise TypeError
        value = value.flatten()[0].item()
    if value is None or isinstance(value, complex | list | tuple):
        raise TypeError
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise TypeError
    if kind == "TensorType":
        return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    if kind in ("IntType", "SymIntType") and isinstance(value, float):
        raise TypeError
    return {"FloatType": float, "BoolType": bool}.get(kind, lambda same: same)(value)


@dataclass(frozen=True)
class Call:
    target: Target
    # Every argument but the outputs, by name, and perhaps the outputs' `dtype`.
    arguments: dict
    # Where it came from, for reports.
    origin: str
    # Whether we must refuse it if PyTorch does. If not, we must only survive it.
    is_strict: bool = True
    # Another dtype for `out` than that of the result.
    out_dtype: torch.dtype | None = None

    def __getitem__(self, name):
        return self.arguments[name]

    @functools.cached_property
    def operands(self):
        """The tensors that hold data."""
        values = (value for name, value in self.arguments.items() if name not in SELECTORS)
        return [tensor for value in values for tensor in tensors_in(value)]

    @property
    def dtype(self):
        """That of the first operand, or else the one that is asked for."""
        return self.operands[0].dtype if self.operands else self.arguments.get("dtype")

    def varied(self, how, is_strict=False, /, **changes):
        origin = f"{self.origin}, {how}"
        return replace(self, arguments=self.arguments | changes, origin=origin, is_strict=is_strict)

    def with_operands(self, how, function):
        values = ((name, value) for name, value in self.arguments.items() if name not in SELECTORS)
        return self.varied(how, **{name: map_tensors(function, value) for name, value in values})

    def evaluate(self):
        """PyTorch's value for each argument that is written. Raises if it refuses the call."""
        target, arguments = self.target, dict(self.arguments)
        for name in target.updated:
            arguments[name] = map_tensors(torch.clone, arguments[name])
        if self.out_dtype is not None:
            overload = getattr(target.functional.overloadpacket, target.schema.overload_name)
            results = _invoke(overload, arguments | {"out": torch.empty(0, dtype=self.out_dtype)})
        elif reference := REFERENCES.get(target.name):
            results = reference(*arguments.values())
        else:
            results = _invoke(target.functional, arguments)
        if any(size < 0 for tensor in tensors_in(results) for size in tensor.shape):
            raise ValueError("PyTorch overlooks a negative size in an empty result")
        results = results if len(target.outs) > 1 else [results]
        written = {out.name: result for out, result in zip(target.outs, results, strict=False)}
        return written | {name: arguments[name] for name in target.updated}

    def __str__(self):
        shown = ", ".join(f"{name}={_show(value)}" for name, value in self.arguments.items())
        return f"({shown}) from {self.origin}"


def _invoke(overload, arguments):
    declared_arguments = [a for a in overload._schema.arguments if a.name in arguments]
    positional = [arguments[a.name] for a in declared_arguments if not a.kwarg_only]
    keywords = {a.name: arguments[a.name] for a in declared_arguments if a.kwarg_only}
    return overload(*positional, **keywords)


def _show(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if not isinstance(value, torch.Tensor):
        return repr(value)
    text = f"{scalar_type(value.dtype).name}{list(value.shape)}"
    return f"{text}{{{str(value.flatten().tolist())[1:-1]}}}" if 0 < value.numel() <= 4 else text
