"""The alternatives that the passes offer give PyTorch's results."""

import pytest
import torch
import torch.nn.functional as F

from edgekern.deploy.guidance import Guidance
from edgekern.graph.choices import Choices
from support.compiled import Program, assert_close, compiled, to_numpy
from support.quantized_layers import conv, depthwise, linear
from support.recorded import record_program


def float_layers():
    torch.manual_seed(0)
    dense, point, each = (torch.randn(s) for s in [(24, 32, 3, 3), (16, 24, 1, 1), (24, 1, 3, 3)])
    matrix = torch.randn(300, 40)

    def attention(q, k, v):
        return torch.bmm(torch.softmax(torch.bmm(q, k.transpose(1, 2)), -1), v)

    def separable(x):
        return F.conv2d(F.conv2d(x, each, padding=1, groups=24), point)

    return {
        "dense": (lambda x: F.conv2d(x, dense, padding=1), (torch.randn(1, 32, 9, 10),)),
        "separable": (separable, (torch.randn(1, 24, 12, 7),)),
        "product": (lambda x: x @ matrix, (torch.randn(21, 300),)),
        "attention": (attention, tuple(torch.randn(2, 37, 12) for _ in "qkv")),
    }


def integer_layers():
    torch.manual_seed(0)
    layers = {
        "dense": conv((1, 8, 6, 5), 20, 3, 1, 1),
        "depthwise": depthwise((1, 8, 6, 5), 3, 1, 1),
        "linear": linear((5, 24), 10),
    }
    return {name: (layer, layer.random_inputs()) for name, layer in layers.items()}


def farthest_answers(path, target, threads):
    """For each choice, the alternative that has the least in common with the default."""
    choices = Choices(is_surveying=True, threads=threads)
    compiled(path, target, guidance=Guidance(choices))
    answers = {}
    for key, question in choices.questions.items():
        default, *others = question.names
        shared = set(default.split(", "))
        answers[key] = min(others, key=lambda name: len(shared.intersection(name.split(", "))))
    return answers


def kernels(model):
    return {function.source.text for function in model.functions.values()}


def test_float_layers(tmp_path):
    layers = float_layers()
    path = record_program(tmp_path / "floats.pte", layers)
    answers = farthest_answers(path, "host", 2)
    assert {key.split()[0] for key in answers} >= {"convolution", "matmul", "attention"}
    assert any(" of layers " in key for key in answers)
    program = Program(path, guidance=Guidance(Choices(answers, threads=2)))
    new = kernels(program.compiled) - kernels(compiled(path))
    assert len(new) >= len(layers)
    for name, (function, inputs) in layers.items():
        assert_close(program.call(name, *inputs, threads=2), function(*inputs), 1e-5)


@pytest.mark.parametrize("target", ["host", "cortex-m4", "cortex-m55"])
def test_integer_layers(tmp_path, target):
    layers = integer_layers()
    path = record_program(tmp_path / "integers.pte", layers)
    answers = farthest_answers(path, target, 1)
    program = Program(path, target, guidance=Guidance(Choices(answers)))
    assert len(kernels(program.compiled) - kernels(compiled(path, target))) == len(layers)
    for name, (layer, inputs) in layers.items():
        (ours,) = program.call(name, *inputs)
        assert abs(ours.astype(int) - to_numpy(layer(*inputs))).max() <= 1


@pytest.mark.parametrize("target", ["x86-64-v4", "aarch64", "generic", "cortex-m55"])
def test_the_first_alternative_is_the_default(tmp_path, target):
    layers = {**float_layers(), **{f"int_{k}": v for k, v in integer_layers().items()}}
    path, survey = record_program(tmp_path / "all.pte", layers), Choices(is_surveying=True)
    files = compiled(path, target, guidance=Guidance(survey)).files
    firsts = {key: question.names[0] for key, question in survey.questions.items()}
    assert compiled(path, target, guidance=Guidance(Choices(firsts))).files == files
    assert compiled(path, target).files == files
