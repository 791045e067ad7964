import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgekern.errors import SchemaError
from edgekern.model import (
    Annotation,
    Argument,
    BaseType,
    FunctionSchema,
    ListType,
    NativeFunction,
    OperatorName,
    OptionalType,
    Return,
    SchemaKind,
)


def test_every_part_of_a_schema_is_parsed():
    schema = NativeFunction.parse(
        "my::f.out(Tensor?[] xs, int[2]? size=[1, 2], str s='a, b)', *, Tensor(a!) out) "
        "-> Tensor(a!) y"
    ).func
    tensor, written = BaseType("Tensor"), Annotation(("a",), is_write=True)
    assert schema == FunctionSchema(
        OperatorName("my", "f", "out"),
        (
            Argument("xs", ListType(OptionalType(tensor))),
            Argument("size", OptionalType(ListType(BaseType("int"), 2)), default="[1, 2]"),
            Argument("s", BaseType("str"), default="'a, b)'"),
            Argument("out", tensor, written, keyword_only=True),
        ),
        (Return(tensor, written, "y"),),
    )


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("f() -> ()", SchemaKind.functional),
        ("aten::relu_(Tensor(a!) self) -> Tensor(a!)", SchemaKind.inplace),
        ("__iand__.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)", SchemaKind.inplace),
        ("a::f.out(Tensor(a -> *) x, *, Tensor(b!)[] out) -> ()", SchemaKind.out),
        ("a::f(Tensor(a|b) x, Tensor(c!) y, float e=1e-05) -> (int, bool b)", SchemaKind.mutable),
    ],
)
def test_a_schema_prints_as_it_was_written(text, kind):
    function = NativeFunction.parse(text)
    assert (str(function), function.func.kind()) == (text, kind)


def test_white_space_is_free():
    loose = " my::f (Tensor( a ! ) [ ] x ,\n * ,int n = 3 )->( )\n"
    assert str(NativeFunction.parse(loose)) == "my::f(Tensor(a!)[] x, *, int n=3) -> ()"


def test_the_namespace_is_part_of_the_identity():
    plain, aten, mine = (NativeFunction.parse(f"{n}f() -> ()") for n in ("", "aten::", "my::"))
    assert plain == aten != mine
    with pytest.raises(dataclasses.FrozenInstanceError):
        plain.func = mine.func


@pytest.mark.parametrize(
    ("text", "rest", "words"),
    [
        ("f(Tensr x) -> ()", "Tensr x) -> ()", "did you mean 'Tensor'"),
        ("f(int x, int x) -> ()", "int x) -> ()", "two arguments"),
        ("f(int x int y) -> ()", "int y) -> ()", "expected ','"),
        ("f(int) -> ()", ") -> ()", "argument name"),
        ("f(int x=) -> ()", ") -> ()", "default value"),
        ("f(int x, *) -> ()", ") -> ()", "expected ','"),
        ("f(int x)", "", "expected '->'"),
        ("a::b::f() -> ()", "::f() -> ()", "one namespace"),
        ("f() -> int x y", "y", "end of the schema"),
        ("f(Tensor(!) x) -> ()", "(!) x) -> ()", "alias annotation"),
    ],
)
def test_a_fault_is_located(text, rest, words):
    with pytest.raises(SchemaError, match=words) as raised:
        NativeFunction.parse(text)
    assert text[raised.value.offset :] == rest


names = st.from_regex(r"[A-Za-z_][A-Za-z0-9_]{0,6}", fullmatch=True)
aliases = st.lists(st.sampled_from("abc"), min_size=1, max_size=2).map(tuple)
annotations = st.builds(Annotation, aliases, st.booleans(), st.just(()) | aliases | st.just(("*",)))
defaults = st.sampled_from([None, "None", "-1", "1e-05", "[]", "[0,1]", "'a\\'b'", '"(*, #)"'])


@st.composite
def annotated_types(draw):
    base = draw(st.sampled_from(["Tensor", "int", "SymInt", "float", "str", "Scalar"]))
    type_ = BaseType(base)
    for suffix in draw(st.lists(st.sampled_from(["?", None, 0, 3]), max_size=3)):
        type_ = OptionalType(type_) if suffix == "?" else ListType(type_, suffix)
    return type_, draw(st.none() | annotations) if base == "Tensor" else None


@st.composite
def schemas(draw):
    argument_names = draw(st.lists(names, max_size=5, unique=True))
    positional = draw(st.integers(0, len(argument_names)))
    arguments = [
        Argument(name, *draw(annotated_types()), draw(defaults), i >= positional)
        for i, name in enumerate(argument_names)
    ]
    results = draw(st.lists(annotated_types(), max_size=3))
    returns = [Return(*result, draw(st.none() | names)) for result in results]
    name = OperatorName(draw(names), draw(names), draw(st.just("") | names))
    return FunctionSchema(name, tuple(arguments), tuple(returns))


@given(schemas())
def test_any_schema_survives_printing_and_parsing(schema):
    assert NativeFunction.parse(str(schema)).func == schema


@given(schemas(), st.data())
def test_fuzzed_text_is_refused_or_round_trips(schema, data):
    text = str(schema)
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, min(start + 4, len(text))))
    text = text[:start] + data.draw(st.text("()[]*,?!=->|:. \n'\"\\aT0é", max_size=3)) + text[end:]
    try:
        function = NativeFunction.parse(text)
    except SchemaError as error:
        offset = error.offset
    else:
        offset = 0
        assert NativeFunction.parse(str(function)) == function
    assert 0 <= offset <= len(text)
