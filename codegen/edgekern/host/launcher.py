"""Compiles calls: of the launcher itself, of the functions that it uses, and of kernels."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from types import FunctionType

from edgekern.errors import CompilationError, Diagnostic
from edgekern.frontend import Constexpr
from edgekern.frontend.function import (
    LAUNCH_OPTIONS,
    Config,
    Decorated,
    Heuristic,
    KernelFunction,
    Tuning,
)
from edgekern.host import ir, numbers, sequences
from edgekern.host.arguments import Parameters
from edgekern.host.builder import Builder, widen
from edgekern.host.functions import Closure
from edgekern.host.ir import Kind
from edgekern.host.library import lowering_of
from edgekern.host.programs import ProgramCache
from edgekern.host.statements import Statements
from edgekern.host.values import Method, Refusal, Value, describe, is_static, kind_of, lift
from edgekern.ir.types import Pointer, Tile
from edgekern.model import Device

_MAX_CALL_DEPTH = 16
_MAX_CHOICES = 64
_LARGEST_GRID = 2**31 - 1
# The launch options that mean something on CUDA, and the values that each may have.
_CUDA_OPTIONS = {"num_warps": (1, 2, 4, 8, 16, 32), "num_stages": tuple(range(17))}

# The ways that the run-time branches may have gone, given the constants chosen so far.
_Paths = frozenset[ir.Path]
_Layer = Tuning | Mapping[str, Heuristic]
# Gives the one to use, of the configurations that an `@autotune` has left after pruning.
Configure = Callable[[KernelFunction, Sequence[Config]], Config]


class Launcher:
    def __init__(
        self,
        builder: Builder,
        programs: ProgramCache,
        device: Device,
        configure: Configure | None = None,
    ) -> None:
        self.builder = builder
        self._programs = programs
        self._device = device
        self._configure = configure
        self._depth = 0

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        if isinstance(function, Method):
            return function.call(*args, **kwargs)
        if isinstance(function, Closure):
            return self.inline(function, args, kwargs)
        if isinstance(function, Decorated):
            raise Refusal("a kernel needs a grid", "launch it as kernel[grid](...)")
        if not is_static(function) or not callable(function):
            raise Refusal(f"cannot call {describe(function)}")
        if is_static((args, kwargs)):
            try:
                return function(*args, **kwargs)
            except (AssertionError, ValueError, TypeError, RuntimeError):
                # A check in a helper fails the call, and not the build.
                if not isinstance(function, FunctionType):
                    raise
        if lowering := lowering_of(function):
            return lowering(self.builder, *args, **kwargs)
        if isinstance(function, FunctionType):
            return self.inline(Closure.of(function), args, kwargs)
        name = getattr(function, "__name__", "this function")
        raise Refusal(f"{name}() can take only values that are known at build time")

    def inline(self, closure: Closure, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
        if self._depth == _MAX_CALL_DEPTH:
            raise Refusal(f"calls nest more than {_MAX_CALL_DEPTH} deep", "is this recursion?")
        scope = closure.enter(args, kwargs)
        scope.variables = {n: self.builder.bind(v, n) for n, v in scope.variables.items()}
        self._depth += 1
        try:
            return Statements(self, scope).function(closure.node)
        except CompilationError as error:
            raise self._noted(error, f"{closure.name} is called here") from error.__cause__
        finally:
            self._depth -= 1

    def _noted(self, error: CompilationError, text: str) -> CompilationError:
        if self.builder.location is None:
            return error
        note = Diagnostic(text, self.builder.location, severity="note")
        return type(error)([*error.diagnostics, note])

    def launch(self, kernel: Decorated, grid: Value, /, *args: Value, **kwargs: Value) -> None:
        function = kernel.function
        names = list(function.signature.parameters)
        if len(args) > len(names):
            raise Refusal(f"{function.name} has {len(names)} parameters, but gets {len(args)}")
        if twice := kwargs.keys() & names[: len(args)]:
            raise Refusal(f"'{min(twice)}' is given twice")
        given = dict(zip(names, args, strict=False)) | kwargs
        inlined = Decorated(function, [*map(self._inlined, kernel.layers)])
        given = inlined.with_options(given, partial(self._configuration, inlined))
        ignored = LAUNCH_OPTIONS.difference(names)
        try:
            bound = function.signature.bind(**{n: v for n, v in given.items() if n not in ignored})
        except TypeError as error:
            raise Refusal(f"in the launch of {function.name}: {error}") from None
        bound.apply_defaults()
        options = {name: given[name] for name in self._option_names() if name in given}
        arguments = {n: self.builder.bind(v, n) for n, v in (bound.arguments | options).items()}
        self._choose(function, grid, arguments, frozenset([frozenset()]), 1)

    def _option_names(self) -> Collection[str]:
        return _CUDA_OPTIONS if self._device is Device.CUDA else ()

    def _inlined(self, layer: _Layer) -> _Layer:
        """A kernel's decorator, with functions that can take run-time values."""
        if not isinstance(layer, Tuning):
            return {name: partial(self.call, rule) for name, rule in layer.items()}
        if any(config.pre_hook for config in layer.configs):
            raise Refusal("a configuration's pre_hook cannot run on the device")
        return Tuning(layer.configs, layer.prune and partial(self.call, layer.prune))

    def _configuration(self, kernel: Decorated, layer: Tuning, given: dict[str, Value]) -> Config:
        configs = kernel.candidates(layer, given)
        return self._configure(kernel.function, configs) if self._configure else configs[0]

    def _choose(
        self,
        function: KernelFunction,
        grid: Value,
        arguments: dict[str, Value],
        paths: _Paths,
        count: int,
    ) -> None:
        """Branches until every constexpr is a constant, and launches in each arm."""
        needed = function.constexpr_names.union(self._option_names())
        constexprs = (name for name in arguments if name in needed)
        name = next((name for name in constexprs if not is_static(arguments[name])), None)
        if name is None:
            return self._add_launch(function, grid, arguments)
        value = arguments[name]
        choices = _choices(name, value, paths)
        count *= len(choices)
        if count > _MAX_CHOICES:
            raise Refusal(f"the launch is over the limit of {_MAX_CHOICES} choices of constexprs")

        def choose_among(left: list[tuple[object, _Paths]]) -> None:
            constant, its_paths = left[0]
            fixed = arguments | {name: constant}
            launch = partial(self._choose, function, grid, fixed, its_paths, count)
            is_it = len(left) == 1 or sequences.equal(value, constant)
            self.builder.branch(is_it, launch, partial(choose_among, left[1:]))

        choose_among(choices)

    def _add_launch(
        self, function: KernelFunction, grid: Value, arguments: dict[str, Value]
    ) -> None:
        sizes = self._grid(grid, arguments)
        parameters = Parameters(self.builder)
        declared = {
            name: Constexpr(value)
            if name in function.constexpr_names
            else parameters.declare(name, value, function.declared_dtypes.get(name))
            for name, value in arguments.items()
            if name in function.signature.parameters
        }
        for name, pointee in function.declared_pointees.items():
            if isinstance(arguments[name], ir.Tensor):
                declared[name] = Tile(Pointer(pointee))
        try:
            program = self._programs.program(
                function,
                declared,
                ones=frozenset(parameters.ones),
                overlaps=parameters.overlaps(),
                cuda=_cuda_launch(arguments) if self._device is Device.CUDA else None,
            )
        except CompilationError as error:
            raise self._noted(error, f"{function.name} is launched here") from None
        self.builder.add(ir.Launch(program, sizes, (*parameters.passed,), self.builder.location))

    def _grid(self, grid: Value, arguments: dict[str, Value]) -> tuple[ir.Expression, ...]:
        if isinstance(grid, Closure) or callable(grid):
            grid = self.call(grid, arguments)
        if not isinstance(grid, tuple | list) or not 1 <= len(grid) <= 3:
            raise Refusal("a grid is a tuple of one to three integers, such as (n,)")
        sizes = [self.builder.bind(widen(size, Kind.INT), "grid") for size in (*grid, 1, 1)[:3]]
        for size in sizes:
            fits = numbers.is_within(size, 0, _LARGEST_GRID)
            self.builder.check(fits, "the grid is negative or too large")
        return tuple(map(lift, sizes))


def _cuda_launch(arguments: Mapping[str, Value]) -> ir.CudaLaunch:
    for name, allowed in _CUDA_OPTIONS.items():
        if (value := arguments.get(name)) is not None and value not in allowed:
            raise Refusal(f"{name} is {value!r}", f"it may be {', '.join(map(str, allowed))}")
    return ir.CudaLaunch(**{name: arguments.get(name) for name in _CUDA_OPTIONS})


def _choices(name: str, value: Value, paths: _Paths) -> list[tuple[object, _Paths]]:
    """Each constant that the value can still have, with the paths that lead to it."""
    choices = value.choices if isinstance(value, ir.Variable) else ()
    if not choices and kind_of(value) is Kind.BOOL:
        choices = tuple((flag, frozenset({(value, flag)})) for flag in (True, False))
    if not choices:
        hint = "loop over blocks of a fixed size, or choose among constants: 64 if n <= 64 else 128"
        raise Refusal(f"the constexpr '{name}' gets a value that is known only at run time", hint)
    found: dict[object, _Paths] = {}
    for (constant, own), path in itertools.product(choices, paths):
        if not any((condition, not outcome) in path for condition, outcome in own):
            found[constant] = found.get(constant, frozenset()) | {path | own}
    return list(found.items())
