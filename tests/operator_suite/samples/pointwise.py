"""Operators that work on each element by itself."""

from operator_suite.samples import samples


@samples("relu.out")
def unary(draw):
    return [draw.tensor(*draw.sizes(draw.randint(0, 5)), special=True)]
