"""A Python function as the compiler sees it, and what the decorators make of one."""

from __future__ import annotations

import ast
import builtins
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any

from edgekern.errors import CompilationError, Diagnostic, Location
from edgekern.frontend.source import Source
from edgekern.ir.types import DType, Pointer
from edgekern.language import constexpr, dtype, pointer_type
from edgekern.language._types import to_ir

# How Triton schedules a kernel on a GPU. None changes what the kernel computes.
LAUNCH_OPTIONS = frozenset(
    {
        "debug", "enable_fp_fusion", "enable_reflect_ftz", "extern_libs", "kpack",
        "launch_cooperative_grid", "launch_pdl", "matrix_instr_nonkdim", "maxnreg", "num_ctas",
        "num_stages", "num_warps", "sanitize_overflow", "waves_per_eu",
    }
)  # fmt: skip
ABSENT: Any = object()

Heuristic = Callable[[dict[str, Any]], Any]


class KernelFunction:
    def __init__(self, python_function: Callable[..., Any]) -> None:
        function = inspect.unwrap(python_function)
        if not isinstance(function, FunctionType) or function.__name__ == "<lambda>":
            raise CompilationError(f"a kernel is a function made by `def`, not {function!r}")
        self.python_function = function
        self.name = function.__name__
        self.source = Source(function)
        self.signature = inspect.signature(function)

    def __repr__(self) -> str:
        return f"<kernel {self.name}>"

    @property
    def location(self) -> Location:
        return self.source.locate(self.source.tree)

    @cached_property
    def constexpr_names(self) -> frozenset[str]:
        return frozenset(name for name, note in self._annotations.items() if is_constexpr(note))

    @cached_property
    def declared_dtypes(self) -> dict[str, DType]:
        """Of the parameters with an annotation such as `tl.int64`."""
        scalars = {
            name: to_ir(note)
            for name, note in self._annotations.items()
            if type(note) is dtype and (note.is_int() or note.is_standard_floating())
        }
        return {name: type for name, type in scalars.items() if isinstance(type, DType)}

    @cached_property
    def declared_pointees(self) -> dict[str, DType]:
        """What `p: tl.pointer_type(tl.int8)` points to, whatever the dtype of its argument."""
        notes = self._annotations.items()
        types = {name: to_ir(note) for name, note in notes if isinstance(note, pointer_type)}
        return {name: type.element for name, type in types.items() if isinstance(type, Pointer)}

    @property
    def _annotations(self) -> dict[str, Any]:
        """A string annotation is looked up if it is a dotted name, and is never run."""
        from edgekern.frontend.names import resolve_path
        from edgekern.frontend.real_triton import adopt

        notes = {}
        for name, parameter in self.signature.parameters.items():
            note = adopt(parameter.annotation)
            found = resolve_path(self, note.split(".")) if isinstance(note, str) else ABSENT
            notes[name] = note if found is ABSENT else found
        return notes

    @cached_property
    def outer_paths(self) -> tuple[tuple[str, ...], ...]:
        """Each dotted name in the body that may start outside the function."""
        nodes = (node for statement in self.source.tree.body for node in ast.walk(statement))
        paths = {path for node in nodes if (path := _dotted(node))}
        return tuple(sorted(p for p in paths if p[0] not in self.signature.parameters))

    def outer(self, name: str) -> Any:
        """What a name means around the function, or ABSENT."""
        function = self.python_function
        if name in function.__code__.co_freevars and function.__closure__:
            try:
                return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
            except ValueError:
                return ABSENT
        return function.__globals__.get(name, vars(builtins).get(name, ABSENT))

    def fingerprint(self) -> str:
        """Changes with the text, the place or a global of this function or of any that it names."""
        from edgekern.frontend.fingerprint import fingerprint

        return fingerprint(self)


def is_constexpr(annotation: Any) -> bool:
    if isinstance(annotation, str):
        return re.search(r"\bconstexpr\b", annotation) is not None
    return annotation is constexpr


def _dotted(node: ast.AST) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute) and (head := _dotted(node.value)):
        return (*head, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


class ConstexprFunction:
    """Ordinary Python that a kernel may call on compile-time values."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self.fn = fn
        update_wrapper(self, fn)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        keywords = {name: constexpr(value).value for name, value in kwargs.items()}
        return self.fn(*(constexpr(value).value for value in args), **keywords)


@dataclass
class Config:
    """Values for a kernel's compile-time parameters, and launch options."""

    kwargs: dict[str, Any]
    num_warps: int = 4
    num_stages: int = 3
    num_ctas: int = 1
    maxnreg: int | None = None
    pre_hook: Callable[[dict[str, Any]], Any] | None = None
    _: KW_ONLY
    ir_override: str | None = None

    def all_kwargs(self) -> dict[str, Any]:
        options = ("num_warps", "num_stages", "num_ctas", "maxnreg")
        given = {name: value for name in options if (value := getattr(self, name)) is not None}
        return {**self.kwargs, **given}


@dataclass(frozen=True)
class Tuning:
    """One `@autotune`."""

    configs: Sequence[Config]
    prune: Callable[..., Sequence[Config]] | None = None
    # The arguments whose values may change which configuration is fastest.
    key: Sequence[str] = ()


# Gives the configuration for the arguments so far.
Choose = Callable[[Tuning, dict[str, Any]], Config]


class Decorated:
    """A kernel, with the decorators around it from the outermost in."""

    def __init__(
        self, function: KernelFunction, layers: Sequence[Tuning | Mapping[str, Heuristic]] = ()
    ) -> None:
        self.function = function
        self.layers = tuple(layers)
        update_wrapper(self, function.python_function, updated=())  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return repr(self.function)

    @property
    def heuristics(self) -> dict[str, Heuristic]:
        rules = (layer for layer in self.layers if not isinstance(layer, Tuning))
        return {name: rule for layer in rules for name, rule in layer.items()}

    @property
    def configs(self) -> list[Config]:
        return [c for layer in self.layers if isinstance(layer, Tuning) for c in layer.configs]

    def with_options(
        self, arguments: Mapping[str, object], choose: Choose | None = None
    ) -> dict[str, object]:
        """Adds the defaults, and what the decorators give, launch options too."""
        parameters = self.function.signature.parameters
        defaults = {name: p.default for name, p in parameters.items() if p.default is not p.empty}
        given = dict(arguments)
        for layer in self.layers:
            if isinstance(layer, Tuning):
                config = choose(layer, given) if choose else self.candidates(layer, given)[0]
                given = self._configured(config, given)
            else:
                for name, rule in layer.items():
                    given[name] = rule(defaults | given)
        return defaults | given

    def candidates(self, tuning: Tuning, given: dict[str, Any]) -> list[Config]:
        configs = list(tuning.configs) or [Config({})]
        if tuning.prune and len(configs) > 1:
            configs = list(tuning.prune(configs, given, **self._compile_time(given)))
            if not configs:
                raise self._error("early_config_prune left no configuration")
        return configs

    def _configured(self, config: Config, given: dict[str, Any]) -> dict[str, Any]:
        if twice := sorted(given.keys() & config.kwargs.keys()):
            raise self._error(f"'{twice[0]}' is given by both the call and @autotune")
        if config.pre_hook:
            config.pre_hook(given | config.all_kwargs())
        return config.all_kwargs() | given

    def _compile_time(self, given: dict[str, Any]) -> dict[str, Any]:
        return {name: given[name] for name in self.function.constexpr_names & given.keys()}

    def _error(self, message: str) -> CompilationError:
        return CompilationError(Diagnostic(message, self.function.location))
