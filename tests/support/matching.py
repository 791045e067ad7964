"""Random kernel declarations, and the documented rules for choosing one, stated by brute force.

This shares no code with the generator: a pattern is the literal set of calls that it accepts.
"""

import functools
import itertools
import json
from dataclasses import dataclass

ARGUMENTS = ("x", "out")
SCHEMA = "(Tensor x, *, Tensor(a!) out) -> Tensor(a!)"
DECLARED_DTYPES = ("Float", "Half", "Int")
DECLARED_ORDERS = (
    "contiguous",
    "channels_last",
    (),
    (0,),
    (0, 1, 2, 3),
    (0, 2, 3, 1),
    (0, 2, 1, 3),
)
# Each has one more than can be declared, so that "any" is wider than any list.
DTYPES = (*DECLARED_DTYPES, "Long")
ORDERS = (*DECLARED_ORDERS[2:], (0, 2, 3, 4, 1), (0, 1), (1, 0))


@dataclass(frozen=True)
class Tensor:
    dtype: str
    order: tuple
    sizes: tuple = None

    def has_order(self, declared, allow_ties):
        rank = len(self.order)
        if declared == "contiguous":
            declared = tuple(range(rank))
        elif declared == "channels_last":
            declared = {4: (0, 2, 3, 1), 5: (0, 2, 3, 4, 1)}.get(rank)
        if declared is None or len(declared) != rank:
            return False
        return declared == self.order or (
            allow_ties and self.walk(declared) == self.walk(self.order)
        )

    def walk(self, order):
        """The indices of the elements, as they would follow one another in memory."""
        steps = itertools.product(*(range(self.sizes[dim]) for dim in order))
        return [sorted(zip(order, step, strict=True)) for step in steps]


@dataclass(frozen=True)
class Pattern:
    """Each group is the positions of some arguments, and the values that they may share."""

    dtypes: tuple = ()
    orders: tuple = ()

    def takes_dtypes(self, call):
        return all(
            any(all(call[i].dtype == value for i in group) for value in values)
            for group, values in self.dtypes
        )

    def takes(self, call, allow_ties=False):
        return self.takes_dtypes(call) and all(
            any(all(call[i].has_order(value, allow_ties) for i in group) for value in values)
            for group, values in self.orders
        )

    @functools.cached_property
    def calls(self):
        tensors = [Tensor(*pair) for pair in itertools.product(DTYPES, ORDERS)]
        return frozenset(call for call in itertools.product(tensors, repeat=2) if self.takes(call))


def random_pattern(random):
    def groups(values):
        shapes = [[], [(0,)], [(1,)], [(0, 1)], [(0, 1)], [(0,), (1,)]]
        return tuple(
            (group, tuple(random.sample(values, random.randint(1, 2))))
            for group in random.choice(shapes)
        )

    return Pattern(groups(DECLARED_DTYPES), groups(DECLARED_ORDERS))


def random_call(random):
    def tensor():
        order = random.choice(ORDERS + DECLARED_ORDERS[4:] * 2)
        sizes = tuple(random.choice((1, 2)) for _ in order)
        return Tensor(random.choice(DTYPES), order, sizes)

    first = tensor()
    return first, random.choice((first, tensor()))


def are_ambiguous(a, b):
    return bool(a.calls & b.calls) and not (a.calls < b.calls or b.calls < a.calls)


def random_kernels(random, tries=6):
    """Patterns of which no two are ambiguous."""
    patterns = []
    for candidate in (random_pattern(random) for _ in range(tries)):
        if not any(are_ambiguous(candidate, pattern) for pattern in patterns):
            patterns.append(candidate)
    return patterns


def choose(libraries, call):
    """The library and the position of the kernel that serves a call, or None."""
    for number, patterns in enumerate(libraries):
        matching = [pattern for pattern in patterns if pattern.takes(call, allow_ties=True)]
        specific = [a for a in matching if not any(b.calls < a.calls for b in matching)]
        if ranked := [pattern for pattern in specific if pattern.takes(call)] + specific:
            return number, patterns.index(ranked[0])
    return None


def entry(operator, kernels):
    """Operator YAML for `{kernel name: pattern}`."""
    aliases = {"dtypes": {}, "orders": {}}
    items = []
    for name, pattern in kernels.items():
        arg_meta = {argument: ["any", "any"] for argument in ARGUMENTS}
        for slot, (axis, known) in enumerate(aliases.items()):
            for group, values in getattr(pattern, axis):
                alias = f"{axis}{len(known)}"
                known[alias] = values
                for position in group:
                    arg_meta[ARGUMENTS[position]][slot] = alias
        items.append({"kernel_name": name, "arg_meta": arg_meta})
    fields = {"type_alias": aliases["dtypes"], "dim_order_alias": aliases["orders"]}
    return f"- {json.dumps({'func': operator + SCHEMA, **fields, 'kernels': items})}\n"
