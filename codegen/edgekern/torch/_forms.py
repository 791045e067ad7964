"""Groups a library's entries into families, and derives the schemas that PyTorch needs.

ExecuTorch pairs a functional form with its out variant by their inputs, and reads both with
torchgen, which is stricter than an edge runtime. The runtime passes arguments by position and
ignores what an out variant returns, so PyTorch's copy of a schema is respelt to suit torchgen.
"""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Iterable
from dataclasses import dataclass, replace

from edgekern._report import Report
from edgekern.errors import Diagnostic, EdgekernError
from edgekern.model import (
    Annotation,
    Argument,
    BaseType,
    FunctionSchema,
    ListType,
    OperatorName,
    Return,
    ScalarType,
    SchemaKind,
)
from edgekern.model._library import Operator
from edgekern.model._outputs import output_arguments
from edgekern.model._scalar_type import is_dtype_name
from edgekern.model._schema import TENSOR, Type

_OUT_IN_OVERLOAD = re.compile(r"^out$|_out$|^out_")


@dataclass(frozen=True)
class Family:
    """The forms of one operator that take the same inputs."""

    # The YAML's entries, with the out variant first: it is the one that a model calls.
    entries: tuple[Operator, ...]
    # The form without out arguments. It is in-place if the entry is.
    functional: FunctionSchema | None
    out: FunctionSchema | None
    # Where torchgen cannot read a default, the forms above have none. This one has them all,
    # and only passes the call on to `functional`.
    front: FunctionSchema | None = None

    @property
    def forms(self) -> list[FunctionSchema]:
        return [form for form in (self.front, self.functional, self.out) if form]

    @property
    def declared_names(self) -> list[OperatorName]:
        return [entry.function.name for entry in self.entries]

    @property
    def schema(self) -> FunctionSchema:
        return self.entries[0].function.func

    @property
    def inputs(self) -> tuple[Argument, ...]:
        return _inputs(self.schema)

    @property
    def outputs(self) -> tuple[Argument, ...]:
        return output_arguments(self.schema)

    def error(self, kind: type[EdgekernError], message: str, hint: str = "") -> EdgekernError:
        function = self.entries[0].function
        return kind(Diagnostic(f"{function.name}: {message}", function.location, hint))


def families(operators: Iterable[Operator], report: Report) -> list[Family]:
    groups: dict[object, list[Operator]] = {}
    for operator in operators:
        name = operator.function.name
        inputs = [str(_respelt(a)) + "*" * a.keyword_only for a in _inputs(operator.function.func)]
        signature = tuple(re.sub(r"Tensor\(.*?\)", "Tensor", text) for text in inputs)
        groups.setdefault((name.namespace, name.name, signature), []).append(operator)
    declared = {op.function.name: op for group in groups.values() for op in group}
    builder = _Builder(declared, report)
    return [family for group in groups.values() for family in builder.build(group)]


class _Builder:
    def __init__(self, declared: dict[OperatorName, Operator], report: Report) -> None:
        self._declared = declared
        self._taken = set(declared)
        self._report = report

    def build(self, group: list[Operator]) -> list[Family]:
        outs = [op for op in group if op.function.func.out_arguments]
        others = [op for op in group if not op.function.func.out_arguments]
        # ExecuTorch tells forms apart by their inputs alone, so further ones stay unpaired.
        return [
            self._family((*outs[:1], *others[:1])),
            *(Family((op,), None, _out_form(op.function.func)) for op in outs[1:]),
            *(Family((op,), _plain_form(op.function.func), None) for op in others[1:]),
        ]

    def _family(self, entries: tuple[Operator, ...]) -> Family:
        first, last = entries[0].function.func, entries[-1].function.func
        if not output_arguments(first):
            return Family(entries, _plain_form(first), None)
        out_name = first.name if first.out_arguments else self._out_name(entries[0])
        name = self._functional_name(first) if last.out_arguments else last.name
        out = replace(_out_form(first), name=out_name)
        returns = tuple(Return(argument.type) for argument in out.out_arguments)
        functional = FunctionSchema(name, _inputs(out), returns)
        if not any(_confuses_torchgen(argument.default) for argument in out.arguments):
            return Family(entries, functional, out)
        explicit = replace(functional, name=self._free_name(name, "explicit"))
        return Family(entries, _without_defaults(explicit), _without_defaults(out), functional)

    def _functional_name(self, out: FunctionSchema) -> OperatorName:
        """`f` for `f.out`, and `f.per_tensor` for `f.per_tensor_out`."""
        overload, found = _OUT_IN_OVERLOAD.subn("", out.name.overload, 1)
        name = replace(out.name, overload=overload if found else "")
        # torchgen keeps the word `functional` for forms that write to no argument.
        is_mutable = any(argument.is_write for argument in _inputs(out))
        if name in self._taken or (not found and replace(name, overload="out") in self._taken):
            return self._free_name(out.name, "mutable" if is_mutable else "functional")
        self._taken.add(name)
        return name

    def _out_name(self, functional: Operator) -> OperatorName:
        name = _suffixed(functional.function.name, "out")
        if other := self._declared.get(name):
            self._report.error(
                f"{functional.function.name} and {name} must take the same inputs, with the same "
                "names and defaults, or export cannot pair them",
                functional.function.location,
                f"the other is {other.function.func}",
            )
        self._taken.add(name)
        return name

    def _free_name(self, name: OperatorName, suffix: str) -> OperatorName:
        while (name := _suffixed(name, suffix)) in self._taken:
            pass
        self._taken.add(name)
        return name


def _suffixed(name: OperatorName, suffix: str) -> OperatorName:
    return replace(name, overload=f"{name.overload}_{suffix}" if name.overload else suffix)


def _inputs(schema: FunctionSchema) -> tuple[Argument, ...]:
    return tuple(argument for argument in schema.arguments if not argument.is_out)


def _respelt(argument: Argument) -> Argument:
    """In the words that PyTorch's schema parser knows."""
    default = argument.default
    if default and default.startswith("["):
        default = "".join(default.split())
    elif default and str(argument.type).startswith("ScalarType") and is_dtype_name(default):
        default = str(ScalarType.parse(default).value)
    return replace(argument, type=_without_symbool(argument.type), default=default)


def _without_symbool(type_: Type) -> Type:
    if isinstance(type_, BaseType):
        return BaseType("bool") if type_.name == "SymBool" else type_
    return replace(type_, elem=_without_symbool(type_.elem))


def _torch_arguments(arguments: Iterable[Argument]) -> tuple[Argument, ...]:
    """Gives each written argument its own alias, and drops the defaults that no call can use."""
    aliases = (Annotation((letter,), True) for letter in itertools.cycle(string.ascii_lowercase))
    respelt = [
        replace(_respelt(a), annotation=next(aliases) if a.is_write else None) for a in arguments
    ]
    required = [i for i, a in enumerate(respelt) if a.default is None and not a.keyword_only]
    last_required = max(required, default=0)
    return tuple(
        replace(a, default=None) if i < last_required else a for i, a in enumerate(respelt)
    )


def _out_form(schema: FunctionSchema) -> FunctionSchema:
    declared = schema.arguments if schema.out_arguments else ()
    written = Annotation((), True)
    derived = (replace(argument, annotation=written) for argument in output_arguments(schema))
    arguments = _torch_arguments(
        replace(a, type=ListType(TENSOR) if a.is_list else TENSOR, default=None) if a.is_out else a
        for a in declared or (*schema.arguments, *derived)
    )
    outs = [argument for argument in arguments if argument.is_out]
    returns = () if any(a.is_list for a in outs) else (Return(TENSOR, a.annotation) for a in outs)
    return FunctionSchema(schema.name, arguments, tuple(returns))


def _plain_form(schema: FunctionSchema) -> FunctionSchema:
    """An in-place form calls what it writes `self`, and returns it. Others return new values."""
    arguments = _torch_arguments(schema.arguments)
    if not is_inplace(schema):
        returns = (Return(_without_symbool(r.type)) for r in schema.returns if not r.is_write)
        return FunctionSchema(schema.name, arguments, tuple(returns))
    first, *rest = arguments
    if all(argument.name != "self" for argument in rest):
        first = replace(first, name="self")
    returned = (Return(TENSOR, first.annotation),) if first.type == TENSOR else ()
    return FunctionSchema(schema.name, (first, *rest), returned)


def is_inplace(schema: FunctionSchema) -> bool:
    writes_first = bool(schema.arguments) and schema.arguments[0].is_write
    return writes_first and schema.kind() is SchemaKind.inplace and not schema.out_arguments


def _confuses_torchgen(default: str | None) -> bool:
    """It splits arguments at `, `, which PyTorch prints between a list's values."""
    return default is not None and ("," if default.startswith("[") else ", ") in default


def _without_defaults(schema: FunctionSchema) -> FunctionSchema:
    return replace(schema, arguments=tuple(replace(a, default=None) for a in schema.arguments))
