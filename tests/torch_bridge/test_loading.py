"""Which forms load_library defines, and the outputs that they have when traced."""

import re
import warnings

import pytest
import torch
import torch.nn.functional as F

from edgekern.errors import DeclarationError
from edgekern.torch import load_library

OUT = "*, Tensor(a!) out) -> Tensor(a!)"


def meta(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="meta")


def channels_last(*shape):
    return meta(*shape).contiguous(memory_format=torch.channels_last)


def described(tensor):
    return list(tensor.shape), tensor.dtype, tensor.stride()


@pytest.mark.parametrize(
    ("overloads", "expected"),
    [
        (["out"], {"out", "default"}),
        (["out", "per_tensor_out", "out_x"], {"default", "per_tensor", "x"}),
        (["values"], {"default"}),
        (["values", "out"], {"values_functional", "default"}),
        ([""], {"default", "functional"}),
    ],
)
def test_names_of_functional_forms(declare, overloads, expected):
    names = [f"f.{overload}".rstrip(".") for overload in overloads]
    ops = declare("".join(f"- func: ns::{n}(Tensor x{i}, {OUT}\n" for i, n in enumerate(names)))
    assert set(ops.f.overloads()) == expected | set(overloads) - {""}


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("x.shape", [2, 3, 5]),
        ("x.size()[::-1] + pair", [5, 3, 2, 4, 7]),
        ("[*x.shape[:n], 1, *x.shape[n + 1:]]", [2, 1, 5]),
        ("[s for s in x.shape if s not in [3, n]]", [2, 5]),
        ("x.numel() // x.size(-1), x.dim() * x.ndim % 4, -(-n)", [6, 1, 1]),
        ("floor(x.size(2) * from_), ceil(x.size(2) / 2)", [7, 3]),
        ("min(pair), max(n, 3, 2), sum(pair), prod(pair), len(xs)", [4, 3, 11, 28, 2]),
        ("broadcast(x, xs[0])", [2, 3, 5]),
        ("broadcast([t.shape for t in xs]) + broadcast([1], [6])", [3, 9, 6]),
        ("[pair[i] for i in range(1, 2)]", [7]),
        ("[1] if absent is not None and absent.dim() > 0 else []", []),
        ("1 if mode == 'same' or not flag else 2", [1]),
    ],
)
def test_shape_expressions(declare, shape, expected):
    ops = declare(f"""
- func: >-
    ns::f.out(Tensor x, Tensor[] xs, Tensor? absent, int n, int[] pair, float from, str mode,
    bool flag, {OUT}
  outputs: {{out: {{shape: "{shape}"}}}}
""")
    result = ops.f(meta(2, 3, 5), [meta(3, 1), meta(9)], None, 1, [4, 7], 1.5, "same", True)
    assert list(result.shape) == expected


@pytest.mark.parametrize(
    ("output", "arg_meta", "expected"),
    [
        ("x", "null", channels_last(2, 3, 4, 5)),
        ("y", "null", meta(6, dtype=torch.int8)),
        ("{shape: x.shape}", "null", meta(2, 3, 4, 5)),
        ("{like: x, shape: [1, 7, 2, 2]}", "null", channels_last(1, 7, 2, 2)),
        ("{shape: [1, 7, 2, 2], dim_order: x, dtype: y}", "null", channels_last(1, 7, 2, 2).char()),
        ("{like: x, dtype: torch.int64, dim_order: contiguous}", "null", meta(2, 3, 4, 5).long()),
        ("{shape: [2, 3], dim_order: [1, 0]}", "null", meta(3, 2).t()),
        ("{like: y, dtype: dtype}", "null", meta(6).char()),
        ("{like: y, dtype: Bool if y.dim() == 1 else x.dtype}", "null", meta(6).bool()),
        ("x", "{out: [Short, contiguous]}", meta(2, 3, 4, 5).short()),
        ("y", "{out: [[Short, Char]]}", meta(6).char()),
        ("{shape: [1]}", "{y: T, out: T}", meta(1).char()),
    ],
)
def test_dtypes_and_orders(declare, output, arg_meta, expected):
    ops = declare(f"""
- func: ns::f.out(Tensor x, Tensor y, ScalarType? dtype=None, {OUT}
  outputs: {{out: {output}}}
  type_alias: {{T: [Int, Char]}}
  kernels: [{{kernel_name: my::f, arg_meta: {arg_meta}}}]
""")
    result = ops.f(channels_last(2, 3, 4, 5), meta(6, dtype=torch.int8))
    assert described(result) == described(expected)


def test_the_kernel_that_takes_the_inputs_gives_the_dtype(declare):
    ops = declare(f"""
- func: ns::f.out(Tensor x, {OUT}
  outputs: {{out: x}}
  kernels:
    - {{kernel_name: my::any}}
    - {{kernel_name: my::quantize, arg_meta: {{x: Float, out: Byte}}}}
    - {{kernel_name: my::dequantize, arg_meta: {{x: Byte, out: Float}}}}
""")
    pairs = {torch.float32: torch.uint8, torch.uint8: torch.float32, torch.half: torch.half}
    assert {dtype: ops.f(meta(2, dtype=dtype)).dtype for dtype in pairs} == pairs


def test_the_default_shape_warns_once_at_the_entry(declare, tmp_path):
    ops = declare("\n- func: ns::f.out(int n, Tensor[] xs, *, Tensor(a!)[] out) -> ()")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert [t.shape for t in ops.f(1, [meta(2), meta(3, 4)])] == [(2,), (3, 4)]
    (warning,) = caught
    assert (warning.filename, warning.lineno) == (str(tmp_path / "ops.yaml"), 2)
    assert "state it under 'outputs'" in str(warning.message)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("{shape: x.size(4)}", "ops.yaml:2:26: error: cannot work out .*out of range"),
        ("{shape: 1 // n}", "division"),
        ("{shape: n - 1}", "negative size"),
        ("absent", "'absent' is None"),
        ("{shape: 'broadcast(x.shape, [5])'}", "cannot work out"),
        ("{like: x, dim_order: channels_last}", "has 2 dimensions"),
        ("{shape: sum(range(9999999999))}", "limit of 1,000,000 steps"),
        ("{shape: 9999999999 * 9999999999}", "64 bits"),
    ],
)
def test_faults_of_one_call(declare, output, message):
    ops = declare(
        f"- func: ns::f.out(Tensor x, int n, Tensor? absent, {OUT}\n  outputs: {{out: {output}}}"
    )
    with pytest.raises(DeclarationError, match=message):
        ops.f(meta(2, 3), 0, None)


def test_python_functions_give_outputs(declare):
    text = f"""
- func: ns::f.out(Tensor x, Tensor y, int n=3, {OUT}
- func: ns::g.out(Tensor x, *, bool keep=True, Tensor(a!) a, Tensor(b!) b) -> ()
"""
    functions = {"f": lambda x, y, n: (n, *y.shape), "g.out": lambda x, keep: x.max(0, keep)}
    ops = declare(text, functions)
    assert described(ops.f(meta(1).half(), meta(2))) == described(meta(3, 2).half())
    assert [described(t) for t in ops.g(meta(4, 2))] == [
        described(t) for t in meta(4, 2).max(0, True)
    ]
    with pytest.raises(DeclarationError, match=r"did you mean '\w+::g.out'"):
        declare(text, {"g.otu": len})
    with pytest.raises(DeclarationError, match="must give tensors or shapes"):
        declare(text, {"f": lambda x, y, n: None}).f(meta(1), meta(1))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("stride", "padding"), [([2], [1]), ([3, 2], [0, 2])])
def test_builtin_shapes_are_pytorchs(transposed, stride, padding):
    load_library("builtin")
    x, weight = channels_last(2, 4, 9, 11), meta(*((4, 3) if transposed else (6, 2)), 3, 2)
    arguments = (x, weight, None, stride, padding, [2], transposed, [int(transposed)], 2)
    result = torch.ops.edgekern.convolution_act(*arguments, "relu")
    assert described(result) == described(channels_last(*torch.convolution(*arguments).shape))
    result = torch.ops.edgekern.linear_act(x, meta(7, 11), None, "relu")
    assert result.shape == F.linear(x, meta(7, 11)).shape


def test_a_clash_defines_nothing(declare):
    ops = declare(f"- func: ns::f.out(Tensor x, int n=1, {OUT}")
    with pytest.raises(DeclarationError) as caught:
        declare(f"- func: ns::g.out(Tensor x, {OUT}\n- func: ns::f.out(Tensor x, int n=2, {OUT}")
    assert re.search(r"ops.yaml:2:9: error: PyTorch already has .*ops.yaml:1:9", str(caught.value))
    assert "n=1" in str(caught.value)
    assert not hasattr(ops, "g")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"- func: ns::f.default(Tensor x, {OUT}", "PyTorch cannot define"),
        (f"- func: prim::f.out(Tensor x, {OUT}", "reserved namespace"),
        (f"- func: ns::f.out(Tensr x, {OUT}", "did you mean 'Tensor'"),
        (f"- func: ns::f(Tensor y) -> Tensor\n- func: ns::f.out(Tensor x, {OUT}", "cannot pair"),
    ],
)
def test_refusals(declare, text, message):
    with pytest.raises(DeclarationError, match=message):
        declare(text)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("ns::f(Tensor x, Tensor(a!) state) -> ()", "only out variants"),
        ("ns::f_(Tensor(a!) x, Tensor(b!) y) -> ()", "only to its first argument"),
        ("ns::f.out(Tensor x, *, Tensor(a!) a, Tensor(b!)[] b) -> ()", "the only output"),
        ("ns::f.out(Tensor x, *, Tensor(a!) out, int n) -> Tensor(a!)", "cannot follow"),
        (f"ns::f.out(Tensor x, {OUT}\n- func: ns::f.b_out(Tensor x, {OUT}", "another has the same"),
        (f"not_in_aten.out(Tensor x, {OUT}", "give it a namespace"),
    ],
)
def test_what_cannot_be_exported_is_said_at_once(declare, schema, message):
    with pytest.warns(UserWarning, match=message):
        declare(f"- func: {schema}")


def test_outputs_follow_the_kernels_of_the_inputs_device(declare):
    ops = declare("""
    - func: ns::both.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
      outputs: {out: x}
      kernels:
        - {arg_meta: {x: Float, out: Char}, kernel_name: my::on_cpu}
        - {arg_meta: {x: Float, out: Half}, kernel_name: my::on_gpu, device: CUDA}
    - func: ns::gpu_only.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
      outputs: {out: x}
      kernels: [{arg_meta: {x: Float, out: Half}, kernel_name: my::on_gpu, device: CUDA}]
    """)
    with torch._subclasses.FakeTensorMode():
        on_cpu, on_gpu = torch.empty(3), torch.empty(3, device="cuda")
        results = ops.both(on_cpu), ops.both(on_gpu), ops.gpu_only(on_cpu)
    assert [(result.dtype, result.device.type) for result in results] == [
        (torch.int8, "cpu"),
        (torch.float16, "cuda"),
        (torch.float16, "cpu"),
    ]
