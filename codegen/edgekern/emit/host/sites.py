"""Lets a model's calls of one launcher have their own `@autotune` configurations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from edgekern.emit.views import parameter_names
from edgekern.frontend.fingerprint import reachable_functions
from edgekern.frontend.function import Config, KernelFunction
from edgekern.graph.calls import Call
from edgekern.graph.choices import SEPARATOR, Choices
from edgekern.graph.values import Shape, Tensor
from edgekern.model import Device, OptionalType
from edgekern.resolve.routes import Binding


@dataclass(frozen=True)
class Site:
    """The calls of one kernel entry whose inputs have the same shapes."""

    binding: Binding
    # By argument, of those that are fixed.
    shapes: Mapping[str, Shape]
    choices: Choices
    calls: list[Call] = field(default_factory=list)

    def configure(self, function: KernelFunction, configs: Sequence[Config]) -> Config:
        named: dict[str, Config] = {}
        for config in configs:
            named.setdefault(self._name(config), config)
        # A kernel that has changed asks another question.
        sources = "".join(each.source.text for each in reachable_functions([function]))
        version = sha256(sources.encode(errors="backslashreplace")).hexdigest()[:8]
        inputs = ", ".join(f"{name}={list(shape)}" for name, shape in self.shapes.items())
        key = (
            f"autotune {' '.join(configs[0].kwargs)} of {function.name} {version} "
            f"in {self.binding.function.name}({inputs})"
        )
        return self.choices.pick(key, self.calls, configs[0], lambda: named)

    def _name(self, config: Config) -> str:
        """Launch options mean nothing to a CPU."""
        values = dict(config.kwargs)
        if self.binding.kernel.device is Device.CUDA:
            values |= {"num_warps": config.num_warps, "num_stages": config.num_stages}
        return SEPARATOR.join(
            f"{n}={getattr(value, '__name__', value)}" for n, value in values.items()
        )

    def tests(self) -> Iterator[str]:
        """In C++, of whether a call is one of these."""
        schema = self.binding.function.func
        for argument, name in zip(schema.arguments, parameter_names(schema), strict=True):
            if (shape := self.shapes.get(argument.name)) is not None:
                is_optional = isinstance(argument.type, OptionalType)
                yield from [name] * is_optional
                tensor = f"{name}{'->' if is_optional else '.'}"
                yield f"{tensor}dim() == {len(shape)}"
                yield from (f"{tensor}size({dim}) == {size}" for dim, size in enumerate(shape))


def sites_of(binding: Binding, calls: Sequence[Call], choices: Choices) -> list[Site]:
    """Those that say the most of their inputs come first."""
    sites: dict[object, Site] = {}
    for call in calls:
        own = call.binding
        if own and (own.function.name, own.number) == (binding.function.name, binding.number):
            shapes = {
                name: value.shape
                for name, value in call.arguments.items()
                if isinstance(value, Tensor) and not value.is_dynamic
            }
            sites.setdefault((*shapes.items(),), Site(binding, shapes, choices)).calls.append(call)
    return sorted(sites.values(), key=lambda site: -len(site.shapes))
