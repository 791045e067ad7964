"""`for` and `while`.

A body is compiled once. Every variable that it might assign is taken to be carried, and those that
turn out unchanged are dropped afterwards.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import reduce
from typing import Any

from edgekern.frontend.branches import Branches
from edgekern.frontend.scope import Scope, Unavailable, Variable, assigned_names, named
from edgekern.ir import ops
from edgekern.ir.builder import substitute
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.types import DType
from edgekern.language._convert import (
    as_scalar,
    as_tensor,
    common_integer,
    convert,
    dtype_of,
    materialize,
)
from edgekern.language._directives import Range
from edgekern.language._faults import fault, unsupported
from edgekern.language._values import Number, describe, leaves, map_leaves, structure, with_leaves

_INSIDE_ONLY = Unavailable(
    "has a value only inside the loop that assigns it", "give it a value before the loop"
)
_INDEX = Unavailable("is a loop's index, which has no value after the loop")
_NOT_CARRIED = Unavailable("is a compile-time value that a run-time loop changes")


class Loops(Branches):
    def visit_For(self, node: ast.For) -> None:
        _refuse_else(node)
        sequence = self.visit(node.iter)
        if isinstance(sequence, Range):
            self._run_time_for(node, sequence)
        elif isinstance(sequence, tuple):
            for item in sequence:
                self.bind(node.target, item)
                if not self.statements(node.body):
                    break
        else:
            with self.at(node.iter):
                raise unsupported(f"a loop over {describe(sequence)}", "use range or a tuple")

    def _run_time_for(self, node: ast.For, span: Range) -> None:
        if not isinstance(node.target, ast.Name):
            raise fault("a range gives one integer at a time")
        with self.at(node.iter):
            bounds, index_dtype = self._bounds(span)
        index_name, before = node.target.id, self.scope
        names = [name for name in self._candidates(node) if name != index_name]
        body, entry = self._enter(names)
        body.params.insert(0, Value(bounds[0].type, index_name))
        with self.b.inside(body):
            self.bind(node.target, convert(self.b, body.params[0], index_dtype))
        after = self._body(node.body, body)
        self._leave(ops.For(operands=bounds, blocks=[body]), before, entry, after)
        self.scope[index_name] = Variable(_INDEX)

    def _bounds(self, span: Range) -> tuple[list[Value], DType]:
        """The IR's operands, and the dtype in which the body sees the index."""
        parts = (span.start, span.stop, span.step)
        bounds = [as_scalar(self.b, part, "a bound of a range") for part in parts]
        if any(dtype_of(bound).is_float for bound in bounds):
            raise fault(f"a range needs integers, not {describe(parts)}")
        dtype = reduce(common_integer, map(dtype_of, bounds))
        may_descend = (
            span.step < 0 if isinstance(span.step, Number) else dtype_of(span.step).is_signed
        )
        counter = (
            DType.INT64 if dtype is DType.BOOL or (may_descend and not dtype.is_signed) else dtype
        )
        return [convert(self.b, bound, counter) for bound in bounds], dtype

    def visit_While(self, node: ast.While) -> None:
        _refuse_else(node)
        before, names = self.scope, self._candidates(node)
        test, tested = self._enter(names)
        with self.b.inside(test):
            test.yields = [as_tensor(self.b, self.condition(node.test))]
        self.scope = before
        body, entry = self._enter(names)
        for name in names:
            entry[name].was_read = tested[name].was_read
        after = self._body(node.body, body)
        self._leave(ops.While(blocks=[test, body]), before, entry, after)

    def _candidates(self, node: ast.For | ast.While) -> list[str]:
        known = (name for name in assigned_names(node.body) if name in self.scope)
        return [name for name in known if not isinstance(self.scope[name].value, Unavailable)]

    def _enter(self, names: Sequence[str]) -> tuple[Block, Scope]:
        """Starts a scope in which the variables stand for the params of a new block."""
        entry = {
            name: named(name, map_leaves(self.scope[name].value, lambda leaf: Value(leaf.type)))
            for name in names
        }
        self.scope = self.scope | entry
        return Block(params=leaves(tuple(each.value for each in entry.values()))), entry

    def _body(self, statements: Sequence[ast.stmt], block: Block) -> Scope:
        self.loop_depth += 1
        scope = self.region(statements, block).scope
        self.loop_depth -= 1
        return scope

    def _leave(self, loop: Op, before: Scope, entry: Scope, after: Scope) -> None:
        """Gives the loop its carried values, appends it, and binds its results."""
        body = loop.blocks[-1]
        self.scope = dict.fromkeys(after, Variable(_INSIDE_ONLY)) | before
        carried: list[tuple[Value, Value | None]] = []
        for name, variable in entry.items():
            old = before[name]
            with self.b.inside(body):
                following = self._next_value(name, variable, after[name])
            old.was_read |= variable.was_read or bool(leaves(following))
            if isinstance(following, Unavailable):
                carried += [(initial, None) for initial in leaves(old.value)]
                self.scope[name] = Variable(following)
                continue
            results = []
            for initial, param, value in zip(
                leaves(old.value), leaves(variable.value), leaves(following), strict=True
            ):
                carried.append((initial, None if value is param else value))
                if value is not param:
                    loop.results.append(Value(initial.type, name))
                results.append(initial if value is param else loop.results[-1])
            if results != leaves(old.value):
                self.scope[name] = Variable(with_leaves(old.value, results))
        _connect(loop, carried)
        loop.location = self.b.location
        self.b.block.ops.append(loop)

    def _next_value(self, name: str, first: Variable, last: Variable) -> Any:
        """What the next step starts with, or Unavailable if it needs nothing."""
        value = last.value
        if structure(value) != structure(first.value) and leaves(first.value):
            value = materialize(self.b, value)
        if structure(value) == structure(first.value):
            return value
        if isinstance(value, Unavailable):
            if first.was_read:
                raise fault(f"the loop reads '{name}', which at its end {value.reason}")
            return value
        if leaves(first.value):
            raise fault(
                f"'{name}' is {describe(first.value)} before the loop, "
                f"but {describe(value)} after its body",
                "a variable keeps its dtype and shape through a loop; tl.zeros can start it",
            )
        if first.was_read:
            hint = "copy it to another variable first, or loop with tl.static_range"
            raise fault(f"a run-time loop cannot change the compile-time value '{name}'", hint)
        return _NOT_CARRIED


def _connect(loop: Op, carried: Sequence[tuple[Value, Value | None]]) -> None:
    """Each pair is a param's initial value and its next one, or None if it never changes."""
    loop.operands += [initial for initial, following in carried if following]
    loop.blocks[-1].yields = [following for _, following in carried if following]
    for block in loop.blocks:
        params = block.params[len(block.params) - len(carried) :]
        pairs = zip(params, carried, strict=True)
        fixed = {param: initial for param, (initial, following) in pairs if not following}
        if fixed:
            block.params = [param for param in block.params if param not in fixed]
            substitute(block, fixed)


def _refuse_else(node: ast.For | ast.While) -> None:
    if node.orelse:
        raise unsupported("'else' after a loop")
