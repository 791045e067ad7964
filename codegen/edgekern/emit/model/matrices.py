"""The constants that tell a kernel template how its matrices lie."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum
from math import prod

from edgekern.emit.model.terms import digit, sum_text
from edgekern.graph.matrices import merged
from edgekern.graph.values import Shape


def constants(type_: str, values: Mapping[str, object]) -> str:
    def spelt(value: object) -> str:
        if isinstance(value, tuple):
            return f"{{{', '.join(map(str, value))}}}"
        return str(value).lower() if isinstance(value, bool) else str(value)

    return "".join(
        f"  static constexpr {type_} {name} = {spelt(v)};\n" for name, v in values.items()
    )


def choice(member: Enum) -> str:
    """Of a C++ enum with the same name."""
    kind = type(member).__name__
    return constants(kind, {f"k{kind}": f"{kind}::k{member.name.title().replace('_', '')}"})


def offset_function(name: str, shape: Shape, strides: Sequence[int], step: int = 1) -> str:
    """NAME_offset(i): where element i * step of a tensor lies."""
    runs = merged(shape, strides)
    counter = "i" if step == 1 else f"(i * {step})"
    parts = [
        (digit(counter, prod(n for n, _ in runs[k + 1 :]), size, is_outermost=k == 0), stride)
        for k, (size, stride) in enumerate(runs)
    ]
    value = sum_text(0, parts if prod(shape) > step else [])
    return f"  static ptrdiff_t {name}_offset([[maybe_unused]] ptrdiff_t i) {{ return {value}; }}\n"
