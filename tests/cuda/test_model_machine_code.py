"""What nvcc makes of layers of real sizes, and what is chosen for them. Nothing runs."""

import pytest
import torch
import torch.nn.functional as F

from edgekern.errors import LoweringException
from edgekern.graph.choices import Choices
from edgekern.graph.gpu.methods import Gemv, Library, Tiled
from support.cuda_steps import FLAGS, Case, Steps, convolution, nodes_of, put
from support.disassembly import machine_code, spilling
from support.gpu import require_nvcc
from support.tools import run
from support.traced import setting_for

HALF = torch.float16
ARCHS = (87, 90)


def causal(x):
    return F.scaled_dot_product_attention(x, x, x, is_causal=True)


def gelu_layer(x, weight):
    return F.gelu(F.linear(x, weight))


CASES = {
    "norm": Case(lambda x, *w: F.layer_norm(x, (4096,), *w), [(8, 4096)], [(4096,)] * 2, HALF),
    "put": Case(put, [(8, 64, 64), torch.tensor([3]), (8, 1, 64)], dtype=HALF),
    "gemv": Case(F.linear, [(1, 1024)], [(512, 1024)], HALF),
    "product": Case(gelu_layer, [(512, 256)], [(1024, 256)]),
    "convolution": Case(convolution(padding=1), [(1, 7, 7, 512)], [(512, 512, 3, 3)]),
    "half_convolution": Case(convolution(padding=1), [(1, 56, 56, 64)], [(64, 64, 3, 3)], HALF),
    "depthwise": Case(convolution(padding=1, groups=96), [(1, 28, 28, 96)], [(96, 1, 3, 3)]),
    "half_attention": Case(causal, [(1, 8, 512, 128)], dtype=HALF),
}


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return Steps(CASES, tmp_path_factory.mktemp("machine_code"))


@pytest.fixture(scope="module")
def binary(steps):
    output = steps.file.with_suffix(".fatbin")
    code = f"-gencode=arch=compute_87,code=[{','.join(f'sm_{arch}' for arch in ARCHS)}]"
    run(require_nvcc(), "-std=c++17", "-fatbin", code, *FLAGS, "-o", output, steps.file)
    return output


@pytest.mark.parametrize("arch", ARCHS)
def test_wide_accesses_tensor_cores_and_no_spills(steps, binary, arch):
    assert not spilling(binary, arch)
    kernels = machine_code(binary, arch)
    for name in CASES:
        (namespace,) = steps.namespaces(name)
        own = [code for kernel, code in kernels.items() if f"{len(namespace)}{namespace}" in kernel]
        opcodes = {opcode for code in own for opcode in code}
        assert any(op.startswith("LDG") and ".128" in op for op in opcodes), name
        assert "STG.E.128" in opcodes or name in ("gemv", "half_attention"), name
        assert any(op.startswith("HMMA") for op in opcodes) == name.startswith("half_"), name


def test_a_small_image_fills_the_device(steps):
    (node,) = nodes_of(steps.methods["convolution"])
    tiled = node.method
    assert -(-49 // tiled.rows) * (512 // tiled.columns) * tiled.splits >= 100


@pytest.mark.parametrize(
    ("function", "rows", "kind"),
    [(F.linear, 4, Gemv), (F.linear, 5, Tiled), (F.linear, 64, Library), (gelu_layer, 64, Tiled)],
)
def test_default_methods(function, rows, kind):
    (node,) = nodes_of(Case(function, [(rows, 512)], [(512, 512)]).method(setting_for("cuda")))
    assert isinstance(node.method, kind)


@pytest.mark.parametrize("name", ["gemv", "product", "half_attention"])
def test_a_profile_chooses_among_the_alternatives(name):
    survey = Choices(is_surveying=True)
    (default,) = nodes_of(CASES[name].method(setting_for("cuda", choices=survey)))
    ((key, question),) = survey.questions.items()
    assert default.kernel.endswith(question.names[0])
    answered = setting_for("cuda", choices=Choices({key: question.names[1]}))
    (node,) = nodes_of(CASES[name].method(answered))
    assert node.kernel.endswith(question.names[1])


def test_too_many_elements_are_refused():
    huge = torch.empty(50_000, 50_000, device="meta")
    with pytest.raises(LoweringException, match="spans 2,500,000,000 elements"):
        Case(lambda x: x.relu(), [huge]).method(setting_for("cuda"))
