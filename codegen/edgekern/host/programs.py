"""Compiles each specialisation of a kernel once."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from edgekern.frontend import Constexpr, compile_kernel
from edgekern.frontend.function import KernelFunction
from edgekern.host.ir import CudaLaunch, Program
from edgekern.host.values import Value
from edgekern.ir.ops import Constant, Module


class ProgramCache:
    def __init__(self) -> None:
        self._programs: dict[Hashable, Program] = {}

    def program(
        self,
        function: KernelFunction,
        arguments: Mapping[str, Value],
        *,
        name: str = "",
        ones: frozenset[int] = frozenset(),
        overlaps: frozenset[tuple[int, int]] = frozenset(),
        cuda: CudaLaunch | None = None,
    ) -> Program:
        """The parameters at the positions `ones` are always 1, so the program does without them.

        The positions in `overlaps` count only those that stay.
        """
        key = (function, _key(tuple(arguments.values())), ones, overlaps, cuda)
        if key not in self._programs:
            module = compile_kernel(function, arguments)
            _fold_ones(module, ones)
            self._programs[key] = Program(name or function.name, module, overlaps, cuda)
        return self._programs[key]


def _key(value: Value) -> Hashable:
    """Keeps apart what Python calls equal, such as 1, 1.0 and True."""
    if isinstance(value, Constexpr):
        return Constexpr, _key(value.value)
    if isinstance(value, tuple | list):
        return type(value), *map(_key, value)
    if isinstance(value, float) or not isinstance(value, Hashable):
        return repr(value)
    return type(value), value


def _fold_ones(module: Module, positions: frozenset[int]) -> None:
    body = module.kernel.body
    body.ops[:0] = [Constant(value=1, results=[body.params[i]]) for i in sorted(positions)]
    body.params = [param for i, param in enumerate(body.params) if i not in positions]
