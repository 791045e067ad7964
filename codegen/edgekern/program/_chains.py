"""A method's instructions."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.model import ScalarType
from edgekern.program._faults import read_each, within
from edgekern.program._flatbuffer import WORD, Table
from edgekern.program._records import (
    Argument,
    Chain,
    Delegate,
    DelegateCall,
    Frame,
    Free,
    Instruction,
    JumpIfFalse,
    KernelCall,
    Move,
    PlannedBuffer,
    Scratch,
    Tensor,
)
from edgekern.program._storage import read_allocation
from edgekern.program._values import Values


@dataclass(frozen=True, slots=True)
class ChainReader:
    """Reads chains against the lists of their method."""

    values: Values
    operators: tuple[str, ...]
    delegates: tuple[Delegate, ...]
    buffers: tuple[PlannedBuffer, ...]

    def read(self, chain: int, table: Table) -> Chain:
        table.require("instructions")
        end = table.length("instructions")

        def read_instruction(index: int, step: Table) -> Instruction:
            return self._instruction(chain, index, step.union("instr_args", "instruction"), end)

        with within("inputs and outputs"):
            inputs = self.values.indices(table, "inputs")
            outputs = self.values.indices(table, "outputs")
        return Chain(
            inputs,
            outputs,
            read_each("instruction", table.tables("instructions"), read_instruction),
            read_each("stack trace", table.tables("stacktrace"), _read_stack_trace),
        )

    def _instruction(self, chain: int, index: int, table: Table, end: int) -> Instruction:
        match table.kind:
            case "KernelCall":
                operator = table.pick("op_index", self.operators, "operator")
                return KernelCall(chain, index, operator, *self._stack(table))
            case "DelegateCall":
                delegate = table.pick("delegate_index", self.delegates, "delegate")
                scratch = read_each("scratch buffer", table.tables("scratch"), self._scratch)
                return DelegateCall(chain, index, delegate, *self._stack(table), scratch)
            case "MoveCall":
                source = self.values.index(table, "move_from")
                return Move(chain, index, source, self.values.index(table, "move_to"))
            case "JumpFalseCall":
                return JumpIfFalse(chain, index, self._condition(table), _destination(table, end))
        return Free(chain, index, self._freed_tensor(table))

    def _stack(self, call: Table) -> tuple[tuple[int, ...], tuple[Argument, ...]]:
        call.require("args")
        stack = self.values.indices(call, "args")
        arguments = tuple(self.values.resolved[index] for index in stack)
        # Calls can share one long list. That is free here, but not for whoever walks the arguments.
        elements = sum(len(argument) for argument in arguments if isinstance(argument, tuple))
        call.buffer.charge(0, elements * WORD, call.position)
        return stack, arguments

    def _scratch(self, _: int, table: Table) -> Scratch:
        size = table.number("size")
        return Scratch(read_allocation(table.table("allocation"), size, self.buffers), size)

    def _condition(self, jump: Table) -> int:
        index = self.values.index(jump, "cond_value_index")
        value = self.values.stored[index]
        # Any number will do: a prim op may replace it with a Bool before the jump.
        if isinstance(value, int | float):
            return index
        if isinstance(value, Tensor) and value.dtype is ScalarType.Bool:
            return index
        raise jump.fault(f"a jump cannot test {self.values.describe(index)}")

    def _freed_tensor(self, free: Table) -> int:
        index = self.values.index(free, "value_index")
        if not isinstance(self.values.stored[index], Tensor):
            raise free.fault(f"only a tensor can be freed, not {self.values.describe(index)}")
        return index


def _destination(jump: Table, end: int) -> int:
    destination: int = jump.number("destination_instruction")
    if not 0 <= destination <= end:
        raise jump.fault(f"the jump to {destination} leaves the chain, whose length is {end}")
    return destination


def _read_stack_trace(_: int, trace: Table) -> tuple[Frame, ...]:
    return read_each("frame", trace.tables("items"), _read_frame)


def _read_frame(_: int, frame: Table) -> Frame:
    return Frame(
        frame.text("filename"), frame.number("lineno"), frame.text("name"), frame.text("context")
    )
