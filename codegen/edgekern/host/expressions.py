"""Evaluates a launcher's expressions: by Python where it can, and otherwise into steps."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Protocol

from edgekern.errors import (
    CompilationError,
    Diagnostic,
    EdgekernError,
    UnsupportedLanguageConstruct,
)
from edgekern.frontend.function import Decorated
from edgekern.host import ir, numbers, operators, sequences, tensors
from edgekern.host.builder import AlwaysFails, Builder, negate, widen
from edgekern.host.functions import Closure, Scope
from edgekern.host.ir import Kind
from edgekern.host.values import (
    Method,
    Refusal,
    Unusable,
    Value,
    describe,
    is_sequence,
    is_static,
    kind_of,
)
from edgekern.language import constexpr

_READING_METHODS = ("get", "keys", "values", "items")


class Host(Protocol):
    """What an expression needs from the compiler of the whole launcher."""

    builder: Builder

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value: ...

    def launch(self, kernel: Decorated, grid: Value, /, *args: Value, **kwargs: Value) -> None: ...


class Expressions:
    def __init__(self, host: Host, scope: Scope) -> None:
        self.host = host
        self.builder = host.builder
        self.scope = scope

    @contextmanager
    def at(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """Gives steps and errors the place of this node."""
        outer, location = self.builder.location, self.scope.file.location(node)
        self.builder.location = location
        try:
            yield
        except (EdgekernError, AlwaysFails):
            raise
        except Refusal as refusal:
            raise CompilationError(Diagnostic(refusal.message, location, refusal.hint)) from None
        except Exception as error:  # The user's Python, run at build time, can raise anything.
            message = f"{type(error).__name__}: {error}"
            raise CompilationError(Diagnostic(message, location)) from error
        finally:
            self.builder.location = outer

    def visitor(self, node: ast.stmt | ast.expr) -> Callable[..., Value]:
        name = type(node).__name__
        if found := getattr(self, f"_visit_{name}", None):
            return found  # type: ignore[no-any-return]
        message = f"a launcher cannot use Python's '{name}'"
        raise UnsupportedLanguageConstruct(Diagnostic(message, self.scope.file.location(node)))

    def value(self, node: ast.expr) -> Value:
        return constexpr(self._object(node)).value

    def _object(self, node: ast.expr) -> Value:
        """The value, or a `tl.constexpr` that holds it."""
        with self.at(node):
            value = self.visitor(node)(node)
            if isinstance(value, Unusable):
                raise Refusal(f"this value {value.reason}")
            return value

    def condition(self, node: ast.expr) -> Value:
        """Where only its truth counts, the operands of `and` may be of different kinds."""
        with self.at(node):
            if isinstance(node, ast.BoolOp):
                return self._chain([partial(self.condition, n) for n in node.values], node.op)
            return sequences.truth(self.value(node))

    def assign(self, target: ast.expr, value: Value) -> None:
        with self.at(target):
            if isinstance(target, ast.Name):
                self.scope.variables[target.id] = self.builder.bind(value, target.id)
                return
            if not isinstance(target, ast.Tuple | ast.List):
                hint = "make a new value, as in (*x.shape[:-1], n)"
                raise Refusal("a launcher can assign only to names", hint)
            stars = (i for i, part in enumerate(target.elts) if isinstance(part, ast.Starred))
            values = sequences.unpack(self.builder, value, len(target.elts), next(stars, None))
            for part, item in zip(target.elts, values, strict=True):
                self.assign(part.value if isinstance(part, ast.Starred) else part, item)

    def _chain(self, parts: Sequence[Callable[[], Value]], operator: ast.boolop) -> Value:
        """`and` or `or`: no part is computed once an earlier one has decided."""
        first = parts[0]()
        if len(parts) == 1:
            return first
        is_and, truth = isinstance(operator, ast.And), sequences.truth(first)
        rest = partial(self._chain, parts[1:], operator)
        if isinstance(truth, bool):
            return rest() if truth == is_and else first
        undecided = self.builder.arm(rest)
        is_bool = kind_of(first) is Kind.BOOL
        if is_bool and not undecided.steps and kind_of(undecided.value) is Kind.BOOL:
            return (numbers.both if is_and else numbers.either)(first, undecided.value)
        decided = self.builder.arm(lambda: not is_and if is_bool else first)
        return self.builder.join(truth if is_and else negate(truth), undecided, decided)

    def _visit_Constant(self, node: ast.Constant) -> Value:
        return node.value

    def _visit_Name(self, node: ast.Name) -> Value:
        return self.scope.look_up(node.id)

    def _visit_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        parts = [
            self.value(part.value) if isinstance(part, ast.Starred) else (self.value(part),)
            for part in node.elts
        ]
        lists = (part if is_sequence(part) else sequences.items(part) for part in parts)
        return reduce(partial(sequences.concatenate, self.builder), lists, ())

    # Nothing can be changed in place, so a list or a set is as good as a tuple.
    _visit_List = _visit_Set = _visit_Tuple

    def _visit_Dict(self, node: ast.Dict) -> Value:
        entries: dict[Value, Value] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            entries |= {self.value(key): self.value(value)} if key else self.value(value)
        if not is_static(tuple(entries)):
            raise Refusal("a dictionary's keys must be known at build time")
        return entries

    def _visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        inner = Expressions(self.host, self.scope.child({}))
        return tuple(inner.value(node.elt) for _ in inner._rounds(node.generators))

    _visit_GeneratorExp = _visit_ListComp

    def _rounds(self, loops: list[ast.comprehension]) -> Iterator[None]:
        if not loops:
            yield
            return
        for item in sequences.items(self.value(loops[0].iter)):
            self.assign(loops[0].target, item)
            if all(self._filter(test) for test in loops[0].ifs):
                yield from self._rounds(loops[1:])

    def _filter(self, node: ast.expr) -> bool:
        if not isinstance(keep := self.condition(node), bool):
            raise Refusal("a comprehension's condition must be known at build time")
        return keep

    def _visit_Lambda(self, node: ast.Lambda) -> Value:
        return Closure.define(node, self.scope, self.value)

    def _visit_IfExp(self, node: ast.IfExp) -> Value:
        then, otherwise = partial(self.value, node.body), partial(self.value, node.orelse)
        return self.builder.branch(self.condition(node.test), then, otherwise)

    def _visit_BoolOp(self, node: ast.BoolOp) -> Value:
        return self._chain([partial(self.value, part) for part in node.values], node.op)

    def _visit_Compare(self, node: ast.Compare) -> Value:
        operands = [self.value(node.left)]

        def link(operator: ast.cmpop, right: ast.expr) -> Value:
            operands.append(self.value(right))
            return operators.compare(operator, *operands[-2:])

        pairs = zip(node.ops, node.comparators, strict=True)
        return self._chain([partial(link, *pair) for pair in pairs], ast.And())

    def _visit_BinOp(self, node: ast.BinOp) -> Value:
        left, right = self.value(node.left), self.value(node.right)
        return operators.binary(self.builder, node.op, left, right)

    def _visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return negate(self.condition(node.operand))
        value = self.value(node.operand)
        if isinstance(node.op, ast.Invert):
            return operators.binary(self.builder, ast.Sub(), -1, widen(value, Kind.INT))
        sign = 1 if isinstance(node.op, ast.UAdd) else -1
        return operators.binary(self.builder, ast.Mult(), sign, value)

    def _visit_Slice(self, node: ast.Slice) -> Value:
        return slice(*(part and self.value(part) for part in (node.lower, node.upper, node.step)))

    def _visit_Subscript(self, node: ast.Subscript) -> Value:
        value, index = self.value(node.value), self.value(node.slice)
        if isinstance(value, Decorated):
            return Method(partial(self.host.launch, value, index))
        if is_static((value, index)):
            return value[index]
        return sequences.subscript(self.builder, value, index)

    def _visit_Attribute(self, node: ast.Attribute) -> Value:
        value = self._object(node.value)
        if isinstance(value, ir.Tensor):
            return tensors.attribute(self.builder, value, node.attr)
        if is_sequence(value) and node.attr == "numel":
            return Method(partial(sequences.product, self.builder, value))
        if isinstance(value, dict) and node.attr in _READING_METHODS:
            return Method(partial(_read_dictionary, value, node.attr))
        if type(value) in (tuple, list, set, dict) or not is_static(value):
            raise Refusal(f"a launcher cannot use '{node.attr}' of {describe(value)}")
        return getattr(value, node.attr)

    def _visit_Call(self, node: ast.Call) -> Value:
        function = self.value(node.func)
        args = self._visit_Tuple(ast.Tuple(node.args, ast.Load()))
        kwargs: dict[str, Value] = {}
        for keyword in node.keywords:
            given = self.value(keyword.value)
            entries = {keyword.arg: given} if keyword.arg else given
            if repeated := kwargs.keys() & entries:
                raise Refusal(f"'{min(repeated)}' is given twice")
            kwargs |= entries
        if isinstance(function, Method) and function.takes_list and kind_of(args) is Kind.INTS:
            args = (args,)
        return self.host.call(function, *sequences.items(args), **kwargs)

    def _visit_JoinedStr(self, node: ast.JoinedStr) -> Value:
        return "".join(map(self.value, node.values))

    def _visit_FormattedValue(self, node: ast.FormattedValue) -> Value:
        value = self.value(node.value)
        if not is_static(value):
            raise Refusal("an f-string's values must be known at build time")
        value = {"r": repr, "s": str, "a": ascii}.get(chr(max(node.conversion, 0)), _same)(value)
        return format(value, self.value(node.format_spec) if node.format_spec else "")


def _same(value: Value) -> Value:
    return value


def _read_dictionary(entries: dict[Value, Value], method: str, *args: Value) -> Value:
    if not is_static(args[:1]):
        raise Refusal("a dictionary's keys must be known at build time")
    found = getattr(entries, method)(*args)
    return found if method == "get" else tuple(found)
