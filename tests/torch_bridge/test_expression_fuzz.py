"""Any text is refused, or has the value that Python gives it and the type that was checked."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgekern.declarations.expressions import ExpressionError, parse_expression
from edgekern.errors import DeclarationError, Location
from edgekern.model._outputs import Expression
from edgekern.torch._evaluate import evaluate

TYPES = {"x": "Tensor", "n": "int", "ns": "int[]"}
VALUES = {"x": torch.empty(2, 3, 5), "n": 2, "ns": [4, 0, -1]}
PYTHON_TYPES = {"int": int, "float": float | int, "bool": bool, "str": str, "Tensor": torch.Tensor}

FORMS = (
    *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} // {})", "({} % {})", "-{}"),
    *("{}[{}]", "{}[{}:]", "[{}, *{}]", "[{} for n in {}]", "max({}, {})", "sum({})", "len({})"),
    *("x.size({})", "({} if {} < 3 else n)", "({} if {} in ns or not n == 2 else ns)"),
    *("({} is {})", "{} {}", "{}({})", "{}.{}", "(lambda: {})({})"),
)
EXPRESSIONS = st.recursive(
    st.sampled_from(["n", "ns", "1", "0", "3", "0.5", "x", "x.ndim", "[]", "'a'", "None"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=5,
)


def outcome(action, errors):
    try:
        return action()
    except errors:
        return None


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@given(EXPRESSIONS | st.text("n01 .,:+-*/%<=()[]\\\0é", max_size=12).map(str.strip))
def test_the_interpreter_agrees_with_python(text):
    try:
        tree, type_ = parse_expression(text, TYPES)
    except ExpressionError:
        return
    expression = Expression(text, tree, type_, Location("ops.yaml"))
    ours = outcome(lambda: evaluate(expression, VALUES, False), DeclarationError)
    pythons = outcome(lambda: eval(text, dict(VALUES)), (ArithmeticError, IndexError, ValueError))
    assert repr(ours) == repr(list(pythons) if isinstance(pythons, tuple) else pythons)
    assert ours is None or isinstance(ours, PYTHON_TYPES.get(type_, list))
