"""The options that refuse a model whose work depends on its data."""

import pytest
import torch

from edgekern.errors import LoweringException
from support.compiled import Function, compiled
from support.programs import export_program

SCALARS, SIZES = "capture_scalar_outputs", "capture_dynamic_output_shape_ops"


def number_in(count):
    n = count.item()
    torch._check(n >= 0)
    torch._check(n <= 4)
    return n


def branching(x):
    return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x * 3, (x,))


X, ROWS = torch.ones(4, 3), {0: torch.export.Dim("rows", max=8)}
# Each with the operator that each option must name, if it refuses the model.
CASES = {
    "scaled": (lambda x, s: x * s.item(), (X, torch.tensor(2.0)), {SCALARS: "_local_scalar_dense"}),
    "branching": (branching, (X,), {SCALARS: "aten::gt"}),
    "nonzero": (lambda x: x.nonzero() * 2, (X,), {SIZES: "aten::nonzero"}),
    "first_rows": (
        lambda x, count: x[: number_in(count)] * 2,
        (X, torch.tensor(2)),
        {SCALARS: "_local_scalar_dense", SIZES: "aten::slice_copy"},
    ),
    "counting": (
        lambda count: torch.arange(number_in(count)),
        (torch.tensor(2),),
        {SCALARS: "_local_scalar_dense", SIZES: "aten::arange"},
    ),
    "dynamic_input": (lambda x: (x + x.shape[0]).view(-1), (X,), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_option_refuses_its_own_kind_alone(tmp_path, case):
    function, inputs, refusals = CASES[case]
    shapes = ((ROWS,),) if case == "dynamic_input" else None
    methods = {"forward": (Function(function), inputs)}
    path = export_program(tmp_path / "m.pte", methods, dynamic_shapes=shapes)
    for option in (SCALARS, SIZES):
        if option in refusals:
            with pytest.raises(LoweringException, match=f"{option} is off") as raised:
                compiled(path, "generic", f"{option}=off")
            assert refusals[option] in str(raised.value)
            assert "instruction" in str(raised.value)
        else:
            assert compiled(path, "generic", f"{option}=off").files
