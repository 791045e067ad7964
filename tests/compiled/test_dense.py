"""Compiled products and attention, against eager PyTorch."""

from functools import cache

import pytest
import torch

from edgekern._report import Report
from edgekern.deploy.targets import find_target, runs_here
from edgekern.graph.attention import Attention
from edgekern.graph.calls import Call
from edgekern.graph.matmul import Matmul, Panels, Prefetch
from support import dense_cases
from support.compiled import Program, assert_close, compiled
from support.programs import export_program
from support.tools import long, require_tool, write


@pytest.fixture(scope="module")
def cases():
    torch.manual_seed(0)
    return {**dense_cases.products(), **dense_cases.attention(), **dense_cases.not_attention()}


@pytest.fixture(scope="module")
def model(cases, tmp_path_factory):
    return export_program(tmp_path_factory.mktemp("dense") / "dense.pte", cases)


def cramped(folder, base):
    """A target that is quick to build for, with caches so small that these sizes need blocks."""
    text = f"base: {base}\nl1_bytes: 4k\nl2_bytes: 16k\nflags: [-O1, -Wall, -Wextra, -Werror]\n"
    return str(write(folder / "cramped.yaml", text))


@cache
def nodes_by_method(model, target="x86-64-v4"):
    methods = compiled(model, target).model.methods
    return {m.name: [node for graph in m.graphs() for node in graph.nodes] for m in methods}


def check(program, cases):
    calls = [(name, inputs) for name, (_, inputs) in cases.items()]
    for threads in (1, 2, 3):
        for (name, inputs), outputs in zip(calls, program.calls(calls, threads), strict=True):
            print(f"{name} on {threads} threads")
            assert_close(outputs, cases[name][0](*inputs), 2e-6)


def test_results_are_eager_pytorchs(cases, model):
    check(Program(model), cases)


@pytest.mark.parametrize("base", [long("generic"), "aarch64"])
def test_results_on_other_targets_in_blocks(cases, model, base, tmp_path):
    if base == "aarch64":
        require_tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
        require_tool("qemu-aarch64", "qemu-user")
    check(Program(model, cramped(tmp_path, base)), cases)


def test_blocks_stay_within_their_memory(cases, model, tmp_path, monkeypatch):
    # Watching scopes would keep every tile in memory, and take minutes to compile.
    monkeypatch.setenv("CXXFLAGS", "-fsanitize=address -fno-sanitize-address-use-after-scope")
    has_avx2 = runs_here(find_target("x86-64-v3", Report()))
    check(Program(model, cramped(tmp_path, "x86-64-v3" if has_avx2 else "host")), cases)


def test_the_cases_reach_every_kernel(model, tmp_path):
    methods = nodes_by_method(model, cramped(tmp_path, "x86-64-v3"))
    nodes = [node for own in methods.values() for node in own]
    products = [node for node in nodes if isinstance(node, Matmul)]
    assert {node.blocking.panels for node in products} == set(Panels)
    assert any(node.blocking.depth < node.depth for node in products)
    assert any(node.blocking.strips * node.blocking.tile_rows < node.rows for node in products)
    assert {node.blocking.prefetch for node in products} == set(Prefetch)
    heads = [node for node in nodes if isinstance(node, Attention)]
    assert {node.blocking.queries == 1 for node in heads} == {False, True}
    assert any(node.blocking.key_block < node.keys.shape[-2] for node in heads)
    assert not any(isinstance(node, Call) for node in nodes)


def test_only_attention_is_fused(model):
    methods = nodes_by_method(model)
    fused = {name for name, nodes in methods.items() if Attention in map(type, nodes)}
    assert fused == set(dense_cases.attention())
    assert not any(Matmul in map(type, methods[name]) for name in fused)


@pytest.mark.parametrize(
    "name", ["one_row", "residual", "broadcast", "grouped_causal", "long_causal"]
)
def test_one_kernel_does_it_all_without_copies(model, name):
    kernels = [node.kernel for node in nodes_by_method(model)[name] if node.kernel != "view"]
    assert len(kernels) == 1, kernels
