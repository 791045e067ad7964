"""What the generator decides about pointwise kernels: promotion, and which programs to build."""

import itertools
import re

import pytest
import torch

from edgekern.model import ScalarType
from edgekern.model._promotion import NO_COMMON_DTYPE, DtypeClass, ResultType, can_cast, class_of
from support.programs import call, tensor, write_program
from support.tools import edgekern

TORCH_DTYPES = {
    ScalarType.parse(name): getattr(torch, name)
    for name in (
        *("bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "uint32", "uint64"),
        *("float16", "bfloat16", "float32", "float64", "complex32", "complex64", "complex128"),
    )
}


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_promotion_is_pytorchs():
    assert set(TORCH_DTYPES) == {d for d in ScalarType if class_of(d) is not DtypeClass.OTHER}
    operands = [*itertools.product(TORCH_DTYPES, (0, 1)), True, 1, 1.0]
    for pair in itertools.product(operands[:-3], operands):
        ours, given = ResultType(), []
        for each in pair:
            is_tensor = isinstance(each, tuple)
            ours = ours.with_tensor(*each) if is_tensor else ours.with_scalar(type(each))
            given.append(
                torch.empty([1] * each[1], dtype=TORCH_DTYPES[each[0]]) if is_tensor else each
            )
        try:
            expected = ScalarType.parse(str(torch.result_type(*given)))
        except RuntimeError:
            continue
        assert ours.dtype is expected is not NO_COMMON_DTYPE, pair
    for a, b in itertools.product(TORCH_DTYPES, repeat=2):
        assert can_cast(a, b) == torch.can_cast(TORCH_DTYPES[a], TORCH_DTYPES[b])


FLOAT, HALF, LONG, BOOL = map(tensor, ("Float", "Half", "Long", "Bool"))


@pytest.mark.parametrize(
    ("arguments", "compute_types", "converts"),
    [
        (("relu.out", FLOAT, FLOAT), ["Float"], False),
        (("add.Scalar_out", LONG, 1, 1, LONG), ["Long"], False),
        (("where.self_out", BOOL, FLOAT, FLOAT, FLOAT), ["Float"], False),
        (("gelu.out", HALF, "none", HALF), ["Float", "Float"], True),
        (("sin.out", LONG, FLOAT), ["Float"], True),
        (("div.out_mode", BOOL, BOOL, None, FLOAT), ["Float"], True),
        # Selection knows neither a Scalar's kind nor a tensor's rank.
        (("lt.Scalar_out", LONG, 0.5, BOOL), ["Long", "Float"], True),
        (("mul.out", HALF, tensor("Double", ()), HALF), ["Float", "Double"], True),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_model_gets_only_what_it_may_need(tmp_path, arguments, compute_types, converts):
    name, *values = arguments
    model = write_program(tmp_path / "m.pte", [call(f"aten::{name}", *values)])
    edgekern("gen", "builtin", "--model", model, "-o", tmp_path / "out")
    (text,) = (path.read_text() for path in tmp_path.rglob("launchers.cpp"))
    assert re.findall(r"LineProgram \w+{\s+ScalarType::(\w+)", text) == compute_types
    assert ("kMixedDtypes" in text) == converts
