"""Each integer layer is within a step of PyTorch, and every target gives the same integers."""

from functools import cache

import numpy as np
import pytest
import torch

from edgekern.graph.calls import Call
from support.compiled import Program, to_numpy
from support.programs import export_program
from support.quantized_layers import LARGE, SMALL

LAYERS = {"small": SMALL, "large": LARGE}
# Its routines are the plain ones.
REFERENCE = "generic"
# Each other target, and the layers that it runs.
TARGETS = {
    "cortex-m0": ["small"],
    "rv32": ["small"],
    "cortex-m4": ["small", "large"],
    "cortex-m55": ["small", "large"],
}


@cache
def calls(size):
    torch.manual_seed(1)
    return [
        (name, inputs)
        for name, layer in LAYERS[size].items()
        for inputs in (layer.random_inputs(), layer.extreme_inputs())
    ]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("integer")

    @cache
    def exported(size):
        methods = {name: (layer, layer.random_inputs()) for name, layer in LAYERS[size].items()}
        return export_program(folder / f"{size}.pte", methods)

    return cache(lambda size, target: Program(exported(size), target))


@pytest.fixture(scope="module")
def results(build):
    @cache
    def run(size, target):
        program = build(size, target)
        threads = 1 if program.compiled.job.target.board else 3
        return [output for (output,) in program.calls(calls(size), threads=threads)]

    return run


@pytest.mark.parametrize(("size", "name"), [(s, name) for s in LAYERS for name in LAYERS[s]])
def test_a_layer_is_within_one_step_of_pytorch(build, results, size, name):
    assert not any(isinstance(node, Call) for node in build(size, REFERENCE).nodes(name))
    for (called, inputs), ours in zip(calls(size), results(size, REFERENCE), strict=True):
        if called == name:
            theirs = to_numpy(LAYERS[size][name](*inputs))
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            steps = np.abs(ours.astype(int) - theirs)
            assert steps.max() <= 1
            assert steps.mean() <= 0.1


@pytest.mark.parametrize(("target", "size"), [(t, size) for t in TARGETS for size in TARGETS[t]])
def test_every_target_gives_the_same_integers(results, target, size):
    outputs = zip(calls(size), results(size, target), results(size, REFERENCE), strict=True)
    assert {name for (name, _), ours, plain in outputs if not np.array_equal(ours, plain)} == set()
