"""Export writes a dynamic integer input as None. A true None never reaches a call."""

from __future__ import annotations

from dataclasses import replace

from edgekern.program import Instruction, KernelCall, Method, Program


def with_number_inputs(source: Program) -> Program:
    return replace(source, methods=tuple(map(_typed, source.methods)))


def _typed(method: Method) -> Method:
    blank = {index for index in method.inputs if method.values[index] is None}
    numbers = blank.intersection(index for call in method.kernel_calls() for index in call.stack)
    if not numbers:
        return method

    def typed(step: Instruction) -> Instruction:
        if not isinstance(step, KernelCall):
            return step
        pairs = zip(step.stack, step.arguments, strict=True)
        return replace(step, arguments=tuple(0 if i in numbers else held for i, held in pairs))

    return replace(
        method,
        values=tuple(0 if i in numbers else value for i, value in enumerate(method.values)),
        chains=tuple(
            replace(c, instructions=(*map(typed, c.instructions),)) for c in method.chains
        ),
    )
