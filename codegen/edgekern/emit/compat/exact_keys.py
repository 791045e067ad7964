"""The keys that ExecuTorch's runtime builds for the calls of a specialised kernel.

They list the stack's tensors: an absent optional and a list add nothing, and a returned tensor
comes again at the end. Only a kernel that fixes each one's dtype and literal order has such keys.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

from edgekern.model import FunctionSchema, OptionalType
from edgekern.model._pattern import KeyPattern
from edgekern.model._schema import TENSOR
from edgekern.resolve.routes import Route
from edgekern.resolve.stack_keys import spell_key

# Each key takes an entry of ExecuTorch's registry, which is small and is searched linearly.
MAX_EXACT_KEYS = 64


def exact_keys(route: Route) -> list[str]:
    """Empty if there would be too many."""
    patterns = (b.kernel.pattern for b in route.bindings if not b.kernel.pattern.is_default)
    keys = (key for pattern in patterns for key in _keys(route.function.func, pattern))
    found = list(islice(keys, MAX_EXACT_KEYS + 1))
    return sorted(set(found)) if len(found) <= MAX_EXACT_KEYS else []


def _keys(schema: FunctionSchema, pattern: KeyPattern) -> Iterator[str]:
    tensors = [argument for argument in schema.tensor_arguments if not argument.is_list]
    returned = []
    if [result.type for result in schema.returns] == [TENSOR]:
        if (argument := schema.returned_argument(schema.returns[0])) is None:
            return
        returned = [argument.name]
    presence = [[[a.name], []] if isinstance(a.type, OptionalType) else [[a.name]] for a in tensors]
    for dtypes, orders in pattern.combinations():
        literal = {name: order for name, order in orders.items() if isinstance(order, tuple)}
        if dtypes.keys() == literal.keys() == {argument.name for argument in tensors}:
            for present in product(*presence):
                names = [name for part in (*present, returned) for name in part]
                yield spell_key(tuple((dtypes[name], literal[name]) for name in names))
