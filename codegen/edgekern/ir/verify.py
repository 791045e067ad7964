"""Checks that a module keeps the rules in ops.py and opcodes.py."""

from __future__ import annotations

from edgekern.ir import ops
from edgekern.ir.ops import Block, Function, Module, Op, Value
from edgekern.ir.typing_rules import BrokenRule, check_types, require, types_of

_EFFECTS = (ops.Store, ops.Atomic, ops.CompareAndSwap, ops.Assert, ops.Print)


class InvalidIR(Exception):
    """A fault in the compiler, never in a user's kernel."""


def verify(module: Module) -> None:
    _Verifier(module).run()


def has_effects(block: Block, functions: dict[str, Function]) -> bool:
    """Whether the block, or anything that it calls, writes memory, asserts or prints."""
    pending, seen = [block], set()
    while pending:
        for op in pending.pop().walk():
            if isinstance(op, _EFFECTS):
                return True
            if isinstance(op, ops.Call) and op.callee not in seen:
                seen.add(op.callee)
                pending.append(functions[op.callee].body)
    return False


class _Verifier:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._defined: set[Value] = set()
        self._started: set[Function] = set()
        self._finished: set[Function] = set()

    def run(self) -> None:
        kernel = self._module.kernel
        if kernel.body.yields or any(param.type.shape for param in kernel.body.params):
            raise InvalidIR(f"{kernel.name}: a kernel takes scalars and yields nothing")
        for function in (kernel, *self._module.functions.values()):
            self._function(function)

    def _function(self, function: Function) -> None:
        if function in self._finished:
            return
        if function in self._started:
            raise InvalidIR(f"{function.name}: a function calls itself")
        self._started.add(function)
        try:
            self._block(function.body, set())
        except BrokenRule as rule:
            raise InvalidIR(f"{function.name}: {rule}") from None
        self._finished.add(function)

    def _block(self, block: Block, visible: set[Value]) -> None:
        own = list(block.params)
        self._define(block.params, visible)
        for op in block.ops:
            try:
                self._op(op, visible)
            except BrokenRule as rule:
                raise InvalidIR(f"{op.location or 'IR'}: {_describe(op)}: {rule}") from None
            own += op.results
        require(visible.issuperset(block.yields), "a block yields a value that is not in scope")
        visible.difference_update(own)

    def _op(self, op: Op, visible: set[Value]) -> None:
        require(visible.issuperset(op.operands), "an operand is not in scope")
        for block in op.blocks:
            self._block(block, visible)
        if isinstance(op, ops.Call):
            self._call(op)
        else:
            check_types(op)
        if isinstance(op, ops.Reduce | ops.Scan):
            require(not has_effects(op.blocks[0], self._module.functions), "its block has effects")
        self._define(op.results, visible)

    def _call(self, op: ops.Call) -> None:
        require(op.callee in self._module.functions, f"there is no function {op.callee}")
        callee = self._module.functions[op.callee]
        self._function(callee)
        require(types_of(op.operands) == types_of(callee.body.params), "wrong argument types")
        require(types_of(op.results) == types_of(callee.body.yields), "wrong result types")

    def _define(self, values: list[Value], visible: set[Value]) -> None:
        for value in values:
            require(value not in self._defined, "a value is defined twice")
            sizes_fit = all(size > 0 and size & (size - 1) == 0 for size in value.type.shape)
            require(sizes_fit, "a size is not a power of two")
            self._defined.add(value)
            visible.add(value)


def _describe(op: Op) -> str:
    name = op.opcode.value if isinstance(op, ops.Elementwise) else type(op).__name__
    operands, results = (", ".join(map(str, types_of(v))) for v in (op.operands, op.results))
    return f"{name}({operands}) -> ({results})"
