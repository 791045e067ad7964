"""What `builtin` declares. Needs no torch."""

import functools
from fnmatch import fnmatchcase
from pathlib import Path

from edgekern._report import Report
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.library import BUILTIN, load_library


@functools.cache
def library():
    """Every operator, by its full name."""
    report = Report()
    operators = load_library(BUILTIN, AtenTable.shipped(), report).operators
    assert not report.error_count, "see `edgekern check builtin`"
    return {str(operator.function.name): operator for operator in operators}


def family(operator):
    """The name of its YAML file."""
    return Path(operator.function.location.path).stem


def operators():
    """Those that this suite tests. The transformer operators have tests of their own."""
    return {name: op for name, op in library().items() if family(op) != "transformer"}


def is_named(name, pattern):
    """A pattern may have wildcards, and may leave out the namespace and the overload."""
    short = name.partition("::")[2]
    return any(fnmatchcase(form, pattern) for form in (name, short, short.partition(".")[0]))


def accepts(operator, dtypes):
    """Whether a kernel takes tensors of these dtypes, given as a set for each argument."""

    def admits(group):
        given = set().union(*(dtypes.get(name, ()) for name in group.arguments))
        return len(given) <= 1 and given.issubset(group.values)

    return any(all(map(admits, kernel.pattern.dtypes)) for kernel in operator.kernels)


def listed_dtypes(operator, argument):
    """The dtypes that the kernels name for an argument."""
    groups = (group for kernel in operator.kernels for group in kernel.pattern.dtypes)
    return {dtype for group in groups if argument in group.arguments for dtype in group.values}
