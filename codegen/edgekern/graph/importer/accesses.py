"""Which values an instruction reads and writes."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern import program
from edgekern.model import FunctionSchema

VIEW = "executorch_prim::et_view.default"
COPY_TO_ROW = "executorch_prim::et_copy_index.tensor"
OVERWRITE = "aten::copy_"


@dataclass(frozen=True)
class Accesses:
    """Indices into a method's values, with lists replaced by their elements."""

    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    # Changed in place: read, and then written.
    updates: tuple[int, ...] = ()
    # An in-place call's return slot, and the argument that it stands for.
    returned: tuple[int, int] | None = None


def accesses(
    method: program.Method, step: program.Instruction, schema: FunctionSchema | None
) -> Accesses:
    """`schema` is None for a prim op."""
    match step:
        case program.Move(source=source, target=target):
            return Accesses((source,), (target,))
        case program.JumpIfFalse(condition=condition):
            return Accesses((condition,))
        case program.KernelCall(stack=stack) if step.operator == COPY_TO_ROW:
            return Accesses(stack[1:], updates=stack[:1])
        case program.KernelCall(stack=stack) if schema is None:
            return Accesses(elements(method, *stack[:-1]), stack[-1:])
        case program.KernelCall(stack=stack) if schema is not None:
            pairs = list(zip(schema.arguments, stack, strict=False))
            updates = elements(method, *(i for a, i in pairs if a.is_write and not a.is_out))
            result = schema.returned_argument(schema.returns[0]) if schema.returns else None
            returns_update = len(schema.returns) == 1 and result and not result.is_out
            return Accesses(
                elements(method, *(i for a, i in pairs if not a.is_write)),
                elements(method, *(i for a, i in pairs if a.is_out)),
                updates,
                (stack[-1], next(i for a, i in pairs if a is result)) if returns_update else None,
            )
    return Accesses()


def items_of(value: program.Value) -> tuple[int | None, ...] | None:
    """None unless it is a list that refers to other values."""
    lists = (program.IntList, program.TensorList, program.OptionalTensorList)
    return value.indices if isinstance(value, lists) else None


def elements(method: program.Method, *indices: int) -> tuple[int, ...]:
    found: list[int | None] = []
    for index in indices:
        items = items_of(method.values[index])
        found += (index,) if items is None else items
    return tuple(i for i in found if i is not None and method.values[i] is not None)
