"""Notices when a name that a kernel takes from around it is rebound, as happens in a notebook."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from types import ModuleType

from edgekern.frontend.fingerprint import reachable_functions
from edgekern.frontend.function import ABSENT, KernelFunction
from edgekern.frontend.real_triton import is_tritons

LookUp = Callable[[str], object]


class Watch:
    """Compares identities, since a fingerprint would cost many times the rest of a launch."""

    def __init__(self, roots: Iterable[object]) -> None:
        """`roots` are the kernel and its compile-time arguments."""
        places = (place for each in reachable_functions(list(roots)) for place in _places(each))
        self._bindings = [(look_up, name, look_up(name)) for look_up, name in dict.fromkeys(places)]

    def changed(self) -> bool:
        for look_up, name, value in self._bindings:  # noqa: SIM110 (a generator is slower)
            if look_up(name) is not value:
                return True
        return False


def _places(function: KernelFunction) -> Iterator[tuple[LookUp, str]]:
    code = function.python_function.__code__
    for path in function.outer_paths:
        if path[0] in (*code.co_varnames, *code.co_cellvars):
            continue
        is_enclosed = path[0] in code.co_freevars
        look_up: LookUp = (
            function.outer if is_enclosed else function.python_function.__globals__.get
        )
        for name in path:
            value = look_up(name)
            if not isinstance(value, ModuleType):
                if value is not None and value is not ABSENT:
                    yield look_up, name
                break
            if value.__name__.partition(".")[0] == "edgekern" or is_tritons(value.__name__):
                break
            look_up = vars(value).get
