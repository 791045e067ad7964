"""Each integer layer is within a step of PyTorch, and every target gives the same integers."""

import os
import re
from functools import cache
from math import inf, nan

import numpy as np
import pytest
import torch

from edgekern._report import Report
from edgekern.deploy.targets import find_target, runs_here
from edgekern.graph.calls import Call
from support.compiled import Program, to_numpy
from support.dsp_layers import DSP
from support.helium_layers import HELIUM
from support.quantized_layers import LARGE, SMALL
from support.recorded import record_program
from support.tools import ROOT, long, require_tool, run, write

LAYERS = {"small": SMALL, "large": LARGE, "dsp": DSP, "helium": HELIUM}
# Its routines are the plain ones.
REFERENCE = "generic"
# Each other target, and the layers that it runs.
TARGETS = {
    "x86-64-v3": ["small", "large"],
    "x86-64-v3-vnni": ["large"],
    "x86-64-v4": ["large"],
    "x86-64-v4-vnni": ["small", "large"],
    "aarch64": ["small"],
    "aarch64-dotprod": ["large"],
    "cortex-m0": ["small"],
    "rv32": ["small"],
    "cortex-m4": ["small", "dsp"],
    "cortex-m4 optimize_for=size": ["dsp"],
    "cortex-m55": ["helium"],
}
CASES = [
    *((target, size) for target, sizes in TARGETS.items() for size in sizes),
    long("cortex-m4", "large"),
    long("cortex-m4 optimize_for=size", "small"),
    long("cortex-m55", "small"),
    long("cortex-m55 optimize_for=size", "helium"),
]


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
    def written(size):
        methods = {name: (layer, layer.random_inputs()) for name, layer in LAYERS[size].items()}
        return record_program(folder / f"{size}.pte", methods)

    return cache(lambda size, target: Program(written(size), *target.split()))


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


@pytest.mark.parametrize(("target", "size"), CASES)
def test_every_target_gives_the_same_integers(results, target, size):
    found = find_target(target.split()[0], Report())
    if not runs_here(found) and not found.emulator:
        pytest.skip(f"this processor does not run {target}")
    outputs = zip(calls(size), results(size, target), results(size, REFERENCE), strict=True)
    assert {name for (name, _), ours, plain in outputs if not np.array_equal(ours, plain)} == set()


@pytest.mark.parametrize(
    ("size", "target"), [("dsp", REFERENCE), ("dsp", "cortex-m4"), ("helium", "cortex-m55")]
)
def test_quantizing_rounds_ties_to_even_and_takes_any_float(build, size, target):
    reals = [0.25, 0.75, -0.25, -1.25, 62.5, -66, 1e38, -1e38, -7e6, inf, -inf, nan, -nan]
    (codes,) = build(size, target).call("quantize", torch.tensor(reals))
    assert codes.tolist() == [3, 5, 3, 1, 127, -128, 127, -128, -128, 127, -128, -128, -128]


@pytest.mark.parametrize("compiler", ["arm-none-eabi-g++", "clang++ --target=arm-none-eabi"])
@pytest.mark.parametrize(("size", "target"), [("dsp", "cortex-m4"), ("helium", "cortex-m55")])
def test_assembly_builds_unoptimised_with_a_frame_pointer(build, size, target, compiler, tmp_path):
    model, (name, *flags) = build(size, target).compiled, compiler.split()
    # Clang has no C library of its own for this core.
    searched = run("arm-none-eabi-g++", *model.job.target.flags, "-v", "-E", "-xc++", os.devnull)
    flags += [f"-idirafter{folder}" for folder in re.findall(r"^ (/\S+)$", searched.stderr, re.M)]
    flags += [*model.job.target.flags, f"-I{ROOT}/kernels", f"-I{ROOT}/runtime/include"]
    flags += ["-std=c++17", "-O0", "-fno-omit-frame-pointer", "-Wall", "-Wextra", "-Werror", "-c"]
    sources = [write(tmp_path / p, text) for p, text in model.files.items() if "_kernels_" in p]
    run(require_tool(name, "clang"), *flags, *sources, cwd=tmp_path)
