"""What a kernel says to the compiler: ranges, hints, assertions and printing."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from edgekern.errors import CompileTimeAssertionFailure
from edgekern.ir import ops
from edgekern.language._builtin import Builtin, Context, as_constant, as_flag, as_int, as_ints
from edgekern.language._convert import as_tensor
from edgekern.language._faults import fault
from edgekern.language._operators import bit_or, logical_not, truth
from edgekern.language._values import Number, describe, leaves

_MOST_UNROLLED = 1 << 14


@dataclass(frozen=True, repr=False)
class Range:
    """The bounds of a loop that runs at run time."""

    start: Any
    stop: Any
    step: Any

    def __repr__(self) -> str:
        return f"range{describe((self.start, self.stop, self.step))}"

    def unrolled(self) -> tuple[int, ...]:
        bounds = (self.start, self.stop, self.step)
        indices = range(*(as_int(bound, "a bound of an unrolled range") for bound in bounds))
        if indices[_MOST_UNROLLED:]:
            raise fault(f"cannot unroll more than {_MOST_UNROLLED} steps", "use range")
        return tuple(indices)


class SchedulingHint:
    """The only context that `with` takes."""


@Builtin
def range_(
    b: Context,
    arg1: Any,
    arg2: Any = None,
    step: Any = None,
    num_stages: Any = None,
    loop_unroll_factor: Any = None,
    disallow_acc_multi_buffer: Any = False,
    flatten: Any = False,
    warp_specialize: Any = False,
    disable_licm: Any = False,
) -> Range:
    if isinstance(step, Number) and step == 0:
        raise fault("the step of a range must not be 0")
    start, stop = (0, arg1) if arg2 is None else (arg1, arg2)
    return Range(start, stop, 1 if step is None else step)


@Builtin
def static_range(b: Context, arg1: Any, arg2: Any = None, step: Any = None) -> Any:
    return range_.lower(b, arg1, arg2, step).unrolled()


@Builtin
def condition(b: Context, arg1: Any, disable_licm: Any = False) -> Any:
    return arg1


@Builtin
def async_task(b: Context, *task_ids: Any) -> SchedulingHint:
    return SchedulingHint()


def _hint(name: str) -> Builtin:
    def lower(b: Context, input: Any, values: Any) -> Any:
        sizes = tuple(as_ints(values, f"a value of tl.{name}"))
        if isinstance(input, ops.Value) and len(sizes) == max(len(input.type.shape), 1):
            input.hints = replace(input.hints or ops.Hints(), **{name: sizes})
        return input

    return Builtin(lower, name)


multiple_of = _hint("multiple_of")
max_contiguous = _hint("max_contiguous")
max_constancy = _hint("max_constancy")


@Builtin
def assume(b: Context, cond: Any) -> None:
    pass


@Builtin
def debug_barrier(b: Context) -> None:
    """In the IR, each operation ends before the next begins."""


def _as_text(value: Any) -> str:
    return describe(value) if leaves(value) else str(value)


@Builtin
def static_assert(b: Context, cond: Any, msg: Any = "") -> None:
    if not as_flag(cond, "the condition of tl.static_assert"):
        text = _as_text(msg)
        raise CompileTimeAssertionFailure(f"static assertion failed{': ' if text else ''}{text}")


@Builtin
def static_print(
    b: Context, *values: Any, sep: Any = " ", end: Any = "\n", file: Any = None, flush: Any = False
) -> None:
    print(*map(_as_text, values), sep=str(sep), end=str(end), flush=True)


@Builtin
def device_assert(b: Context, cond: Any, msg: Any = "", mask: Any = None) -> None:
    message = str(as_constant(msg, "the message"))
    if not leaves(cond) and cond:
        return
    holds = truth(b, cond if leaves(cond) else False)
    if mask is not None:
        holds = bit_or(b, holds, logical_not(b, mask))
    b.add(ops.Assert(message=message, operands=[holds]))


@Builtin
def device_print(b: Context, prefix: Any, *args: Any, hex: Any = False) -> None:
    if not isinstance(prefix, str):
        raise fault(f"the first thing to print must be a string, not {describe(prefix)}")
    operands = [as_tensor(b, value) for value in args]
    if operands and prefix:
        prefix = f"{prefix.removesuffix(' ').removesuffix(':')}: "
    b.add(ops.Print(prefix=prefix, as_hex=as_flag(hex, "hex"), operands=operands))
