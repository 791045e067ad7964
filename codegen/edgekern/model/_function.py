"""An operator's declaration, apart from its kernels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from edgekern.errors import Location
from edgekern.model._schema import FunctionSchema, OperatorName
from edgekern.model._schema_parser import parse_schema


@dataclass(frozen=True, slots=True)
class NativeFunction:
    """An operator's schema, and the options of its YAML entry that shape its signature."""

    func: FunctionSchema
    variants: frozenset[str] = frozenset({"function"})
    tags: frozenset[str] = frozenset()
    use_const_ref_for_mutable_tensors: bool = False
    location: Location | None = field(default=None, compare=False)

    @classmethod
    def parse(cls, schema: str) -> NativeFunction:
        """Raises `edgekern.errors.SchemaError` if the text is not a schema."""
        return cls(parse_schema(schema))

    @classmethod
    def from_torchgen(cls, function: Any) -> NativeFunction:
        """Converts a `torchgen.model.NativeFunction`."""
        return cls(
            parse_schema(f"{function.namespace}::{function.func}"),
            frozenset(variant.name for variant in function.variants),
            frozenset(function.tags),
            function.use_const_ref_for_mutable_tensors,
        )

    def to_torchgen(self) -> Any:
        """Converts to a `torchgen.model.NativeFunction`. Needs torch."""
        from torchgen import model

        entry = {
            "func": str(self.func),
            # torchgen demands these two of some operators. They mean nothing to us.
            "device_check": "NoCheck",
            "dispatch": {"CompositeExplicitAutograd": "kernel"},
            "variants": ", ".join(sorted(self.variants)),
            "tags": sorted(self.tags - {"out", "inplace"}),  # torchgen derives these two.
        }
        place = self.location or Location("<edgekern>")
        valid_tags = {*self.tags, "out", "inplace"}
        location = model.Location(place.path, place.line)
        function = model.NativeFunction.from_yaml(entry, location, valid_tags)[0]
        # Set afterwards, as torchgen does for its generated out variants: YAML may not say it.
        const = self.use_const_ref_for_mutable_tensors
        return replace(function, use_const_ref_for_mutable_tensors=const)

    @property
    def name(self) -> OperatorName:
        return self.func.name

    @property
    def namespace(self) -> str:
        return self.func.name.namespace

    def __str__(self) -> str:
        return str(self.func)
