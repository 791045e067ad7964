"""A `pointwise` kernel in C++: constant descriptions, and the calls that hand one to the driver."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from edgekern.emit.host.programs import Programs
from edgekern.emit.tile.spelling import string_literal
from edgekern.host.lines import Input, LineProgram
from edgekern.host.pointwise import PointwiseKernel, Variant
from edgekern.model import FunctionSchema, OptionalType


class PointwiseWriter:
    def __init__(self, schema: FunctionSchema, identifiers: list[str], programs: Programs) -> None:
        self._names = dict(zip((a.name for a in schema.arguments), identifiers, strict=True))
        self._optional = [a.name for a in schema.arguments if isinstance(a.type, OptionalType)]
        self._programs = programs

    def describe(self, kernel: PointwiseKernel, variant: Variant, name: str) -> str:
        """Defines the tile::Pointwise of this name."""
        masks: dict[LineProgram, int] = defaultdict(int)
        for common, line in variant.programs.items():
            masks[line] |= 1 << common
        cases = "".join(
            f"    {{{mask:#x}, &k_{self._programs.line(line).name}}},\n"
            for line, mask in masks.items()
        )
        mixed = "&tile::kMixedDtypes" if variant.mixes_dtypes else "nullptr"
        scalars = "nullptr" if all(i.is_tensor for i in variant.inputs) else "tile::take_scalar"
        flags = f"{variant.is_int_to_float}, {kernel.rule.rounds_scalars}".lower()
        roles = ", ".join(f"tile::Role::{each.role.value}" for each in variant.inputs)
        return (
            f"constexpr tile::Pointwise::Case {name}_cases[] = {{\n{cases}    {{}}}};\n"
            f"constexpr tile::Pointwise {name}{{\n"
            f"    {name}_cases, {mixed}, {scalars}, {flags},\n"
            f"    {{{roles}}}}};"
        )

    def condition(self, variant: Variant) -> str:
        return " && ".join(self._tests(variant)) or "true"

    def call(self, kernel: PointwiseKernel, variant: Variant, name: str) -> str:
        out, inputs = self._names[kernel.out], [*map(self._argument, variant.inputs)]
        if kernel.rule.halves:
            dim = self._names[kernel.rule.halves]
            return f"tile::map_halves(context, {name}, {inputs[0]}, {dim}, {out})"
        if len(inputs) == 1 and variant.inputs[0].is_tensor and not variant.mixes_dtypes:
            return f"tile::map_unary(context, {name}, {inputs[0]}, {out})"
        return f"tile::map(context, {name}, {{{', '.join(inputs)}}}, {out})"

    def _tests(self, variant: Variant) -> Iterator[str]:
        for name in self._optional:
            is_absent = variant.constants.get(name, "") is None
            yield f"{'!' if is_absent else ''}{self._names[name]}"
        for name, text in variant.constants.items():
            if text is not None:
                yield f"{self._value(name)} == {string_literal(text)}"

    def _value(self, name: str) -> str:
        return f"{'*' if name in self._optional else ''}{self._names[name]}"

    def _argument(self, each: Input) -> str:
        return self._value(each.name) if each.is_tensor else f"Scalar({self._value(each.name)})"


def refusal(kernel: PointwiseKernel) -> str:
    """The statement for a call that no variant takes."""
    rules = (
        f"'{name}' must be {' or '.join(map(repr, texts))}" for name, texts in kernel.rule.choices
    )
    return f"tile::refuse(context, EDGEKERN_MESSAGE({string_literal(', and '.join(rules))}))"
